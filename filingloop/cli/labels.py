"""The commands for labelling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from filingloop.cli.options import SOME_FAILED, AsJson, Detach, Token, Url, Workspace, command_group
from filingloop.schemas.selection import RANDOM_SHARE, SetAside, StrategyName

label = command_group("Run a local Label Studio, and move tasks and labels.")

Model = Annotated[
    str | None, typer.Option("--model", "--name", help="The classifier, scorer or tagger that the labels are for.")
]


@label.command()
def start(
    port: Annotated[int | None, typer.Option(min=1, max=65_535, help="[default: 8080, or any that is free]")] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Start Label Studio on this machine, and show how to log in. The first use installs it."""
    from filingloop import api
    from filingloop.cli import terminal

    login = api.start_label_studio(port=port, workspace=workspace, watcher=api.Watcher(terminal.say))
    terminal.report(
        {"url": login.url, "username": login.username, "password": login.password},
        f"Label Studio is running at {login.url}\n  Email:    {login.username}\n  Password: {login.password}\n"
        "`filingloop label push` gives it tasks, and `filingloop label stop` stops it.",
        as_json,
    )


@label.command()
def stop(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Stop the Label Studio that `label start` started. Its tasks and labels are kept."""
    from filingloop import api
    from filingloop.cli import terminal

    stopped = api.stop_label_studio(workspace=workspace)
    terminal.report({"stopped": stopped}, "Stopped." if stopped else "It was not running.", as_json)


@label.command()
def push(
    batch: Annotated[str | None, typer.Argument(help="Choose from this batch only.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", help="How many cells or texts to send.")] = 100,
    task: Annotated[
        str | None,
        typer.Option(
            help="read marks answers; rank judges passages; classify, score or tag.  [default: read, or the model's]"
        ),
    ] = None,
    model: Model = None,
    classes: Annotated[str, typer.Option(help="Classes or tags to offer, parted by commas.", show_default=False)] = "",
    multi_label: Annotated[bool, typer.Option("--multi-label", help="A text may have several classes.")] = False,
    texts: Annotated[list[str] | None, typer.Option(help="More filings, or a table of texts, to choose from.")] = None,
    by: Annotated[
        str | None, typer.Option(help="A text of those is a filing, paragraph or sentence.  [default: paragraph]")
    ] = None,
    queries: Annotated[Path | None, typer.Option(help="Send each one's hits in the collection, to be ranked.")] = None,
    strategy: Annotated[str, typer.Option(help=f"One of {', '.join(StrategyName)}.")] = StrategyName.DEFAULT.value,
    random_share: Annotated[float, typer.Option(help="Drawn at random, for calibration and the gate.")] = RANDOM_SHARE,
    uncertain: Annotated[
        bool, typer.Option("--uncertain", help="Send every uncertain cell of the batch instead.")
    ] = False,
    seed: int = 0,
    url: Url = None,
    token: Token = None,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Choose the cells or texts that teach the most, and send them to Label Studio."""
    from filingloop import api
    from filingloop.cli import terminal

    pushed = api.push(
        batch,
        task=task,
        model=model,
        classes=classes.split(",") if classes else (),
        multi_label=multi_label,
        texts=texts or (),
        by=by,
        queries=queries,
        count=count,
        strategy=strategy,
        random_share=random_share,
        uncertain=uncertain,
        seed=seed,
        url=url,
        token=token,
        detach=detach,
        workspace=workspace,
    )
    if isinstance(pushed, str):
        return terminal.report({"job": pushed}, pushed, as_json)
    sent = f"Sent {pushed.sent:,} tasks" + f", {pushed.random:,} of them drawn at random" * (not uncertain)
    if pushed.sent < (1 if uncertain else count):
        sent += "; the others have been sent, have a label, or " + (
            "are not uncertain" if uncertain else "repeat one that has"
        )
    terminal.report(pushed, f"{sent}. {pushed.waiting:,} wait at {pushed.url}", as_json)


@label.command()
def pull(
    url: Url = None, token: Token = None, detach: Detach = False, workspace: Workspace = None, as_json: AsJson = False
) -> None:
    """Fetch what reviewers have changed."""
    from filingloop import api
    from filingloop.cli import terminal

    pulled = api.pull(url=url, token=token, detach=detach, workspace=workspace)
    if isinstance(pulled, str):
        return terminal.report({"job": pulled}, pulled, as_json)
    text = (
        f"{pulled.changed:,} labels changed. In all: {pulled.labels:,} labels, {len(pulled.conflicts):,} conflicts,"
        f" {len(pulled.invalid):,} invalid, {pulled.skipped:,} skipped, {pulled.waiting:,} waiting."
    )
    if pulled.agreement is not None:
        text += f"\nReviewers agree on {pulled.agreement:.0%} of the {pulled.reviewed_twice:,} tasks that several did."
    terminal.report(pulled, text, as_json)
    for gone in pulled.gone:
        terminal.say(
            f"The server has no project for {gone}. The labels that were pulled are kept, and"
            f" `filingloop label push --task {gone.replace(' ', ' --model ')}` makes a new one with the open tasks."
        )
    if not as_json:
        _show("Conflict", pulled.conflicts)
        _show("Set aside", pulled.invalid)


@label.command("import")
def import_labels(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="SQuAD or TAT-QA JSON, CSV, XLSX, JSON Lines, CoNLL, a Label Studio export, a corrected sheet, "
            "or filings with inline XBRL."
        ),
    ],
    model: Model = None,
    task: Annotated[str | None, typer.Option(help="score, if a table's labels are numbers for a new scorer.")] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Take labels from files, or from the tags in filings."""
    from filingloop import api
    from filingloop.cli import terminal

    result = api.import_labels(files, model=model, task=task, workspace=workspace)
    text = f"Imported {result.imported:,} labels; {result.unchanged:,} known, {len(result.invalid):,} set aside."
    if result.models:
        unnamed = "the next new model that is trained; --model gives them to another"
        text += f" They are for {' and '.join(name or unnamed for name in result.models)}."
    terminal.report(result, text, as_json)
    if result.invalid:
        _show("Set aside", [] if as_json else result.invalid)
        raise typer.Exit(SOME_FAILED if result.imported or result.unchanged else 2)


@label.command("export")
def export_labels(
    output: Annotated[Path, typer.Option("--output", "-o", help=".json (SQuAD 2), .csv, .jsonl or .conll.")],
    format_name: Annotated[
        str | None, typer.Option("--format", help="squad, csv, jsonl, conll or label-studio.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="Only the labels for read, rank, classify, score or tag.")] = None,
    model: Model = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Write the workspace's labels to a file."""
    from filingloop import api
    from filingloop.cli import terminal

    result = api.export_labels(output, format=format_name, task=task, model=model, workspace=workspace)
    left_out = f" The format cannot hold {result.left_out:,} others; CSV and JSON Lines hold all." * bool(
        result.left_out
    )
    terminal.report(result, f"Wrote {result.exported:,} labels to {output}.{left_out}", as_json)


def simulate(
    labels: Annotated[Path, typer.Argument(help="A table with the columns `text` and `label`.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The plot: .png, .svg or .pdf; or its points: .csv.")
    ] = Path("curves.png"),
    test: Annotated[Path | None, typer.Option(help="A table to score on.  [default: a fifth of LABELS]")] = None,
    strategies: Annotated[str, typer.Option(help="Parted by commas.")] = ",".join(StrategyName),
    budget: Annotated[int, typer.Option(help="The labels at which to stop.")] = 2_000,
    step: Annotated[int, typer.Option(help="The labels in each round.")] = 100,
    seeds: int = 5,
    encoder: Annotated[
        str | None, typer.Option(help="A Hugging Face name or a folder.  [default: by language]")
    ] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Replay active learning on a labelled set, and plot each strategy against random."""
    from filingloop import api
    from filingloop.cli import terminal
    from filingloop.reports.curves import summarise

    curves = api.simulate(
        labels,
        output,
        test=test,
        strategies=strategies.split(","),
        budget=budget,
        step=step,
        seeds=seeds,
        encoder=encoder,
        workspace=workspace,
        watcher=api.Watcher(terminal.say),
    )
    summary = summarise(curves)
    if as_json:
        return terminal.print_json({"summary": summary.to_dicts(), "curves": curves.to_dicts()})
    terminal.show_table(
        ["strategy", f"macro-F1 at {curves['labels'][-1]:,}", "mean of the curve", "labels to match random"],
        summary.rows(),
    )
    terminal.say(f"Wrote {output}.")


def _show(what: str, faults: Sequence[SetAside]) -> None:
    from filingloop.cli import terminal

    terminal.show_some([f"{what}: {fault.place}: {fault.reason}" for fault in faults], "--json lists them all")
