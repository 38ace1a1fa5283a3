"""The commands for training, the schedule and the registry."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from filingloop.cli.options import INTERRUPTED, AsJson, Detach, Token, Url, Workspace, command_group
from filingloop.schemas.model import NAMED_TASKS, Task
from filingloop.schemas.selection import Schedule
from filingloop.schemas.training import Tuning, VersionInfo

models = command_group("List, inspect, promote, roll back and export trained models, and fetch the public ones.")

Name = Annotated[str, typer.Argument(help="A model's name, or a version such as clauses@3.")]
_USUAL = Schedule()


def train(
    task: Annotated[
        str,
        typer.Argument(
            help="read finds answers in prose; rank orders passages and table rows; table works answers out;"
            " classify, score and tag give a text classes, a number or entities."
        ),
    ],
    name: Annotated[str | None, typer.Option(help="[default: the serving model's, or else one after the task]")] = None,
    labels: Annotated[Path | None, typer.Option(help="A file of labels, in place of the workspace's.")] = None,
    unlabelled: Annotated[
        list[str] | None, typer.Option(help="More filings, or a table of texts, to learn from.")
    ] = None,
    supervised: Annotated[bool, typer.Option("--supervised", help="Learn from the labels alone.")] = False,
    language: Annotated[
        str | None, typer.Option(help="en or zh: the filings that a reader or ranker is for.  [default: by the labels]")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="The encoder to start from: a pre-trained one, a Hugging Face name or a folder.")
    ] = None,
    tuning: Annotated[str | None, typer.Option(help="head, lora or full.  [default: by labels and hardware]")] = None,
    epochs: Annotated[int | None, typer.Option(help="At most.  [default: by labels]")] = None,
    rank_loss: Annotated[str, typer.Option(help="pointwise, pairwise or both.")] = "both",
    decoder: Annotated[
        str, typer.Option(help="A table model's: steps, or tree for heads with an expression tree.")
    ] = "steps",
    annealing: Annotated[
        str | None, typer.Option(help="A classifier's: log, linear, exp or none.  [default: by the share of labels]")
    ] = None,
    seed: int = 0,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on labels, and promote it if it beats the one that serves. Run again, it resumes."""
    from filingloop import api

    training = partial(
        api.train,
        task,
        name,
        labels=labels,
        unlabelled=unlabelled or (),
        semi_supervised=not supervised,
        language=language,
        base=base,
        tuning=tuning,
        epochs=epochs,
        rank_loss=rank_loss,
        decoder=decoder,
        annealing=annealing,
        seed=seed,
        detach=detach,
        workspace=workspace,
    )
    follow_training(training, as_json)


def follow_training(training: Callable[..., VersionInfo | str], as_json: bool) -> None:
    from filingloop import api
    from filingloop.cli import terminal

    try:
        trained = training(watcher=api.Watcher(terminal.say))
    except KeyboardInterrupt:
        terminal.say("Stopped. Run the same command to resume from the last checkpoint.")
        raise typer.Exit(INTERRUPTED) from None
    if isinstance(trained, str):
        return terminal.report({"job": trained}, trained, as_json)
    _show(trained, as_json, in_full=False)


def scheduler(
    pull_seconds: Annotated[float, typer.Option(help="Between pulls.")] = _USUAL.pull_seconds,
    queue_size: Annotated[int, typer.Option(help="Keep this many tasks waiting in Label Studio.")] = _USUAL.queue_size,
    cron: Annotated[str, typer.Option(help="When to retrain.")] = _USUAL.cron,
    timezone: Annotated[str, typer.Option(help="Of --cron.  [default: this machine's]", show_default=False)] = "",
    min_labels: Annotated[int, typer.Option(help="The new labels that a retraining waits for.")] = _USUAL.min_labels,
    pretrain_filings: Annotated[
        int,
        typer.Option(
            help="Also pre-train the encoder, once this many new filings have come.  [default: never]",
            show_default=False,
        ),
    ] = _USUAL.pretrain_filings,
    url: Url = None,
    token: Token = None,
    workspace: Workspace = None,
) -> None:
    """Pull labels, top up Label Studio and retrain on a schedule, until stopped."""
    from filingloop import api
    from filingloop.cli import terminal

    try:
        api.keep_schedule(
            pull_seconds=pull_seconds,
            queue_size=queue_size,
            cron=cron,
            timezone=timezone,
            min_labels=min_labels,
            pretrain_filings=pretrain_filings,
            url=url,
            token=token,
            workspace=workspace,
            watcher=api.Watcher(terminal.say_unless_logging),
        )
    except KeyboardInterrupt:
        terminal.say_unless_logging("Stopped.")


@models.command("list")
def list_models(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """List the trained versions."""
    from filingloop import api
    from filingloop.cli import terminal

    versions = api.models(workspace=workspace)
    if as_json or not versions:
        return terminal.report(versions, "There are no trained models in this workspace; the defaults serve.", as_json)
    rows = (
        (
            each.version,
            each.task,
            each.state,
            f"{each.created.astimezone():%Y-%m-%d %H:%M}",
            each.record.counts.get("training labels"),
            headline := next(iter(each.record.gate.candidate)),
            each.record.gate.incumbent.get(headline),
            each.record.gate.candidate[headline],
        )
        for each in versions
    )
    terminal.show_table(["version", "task", "state", "trained", "labels", "figure", "incumbent's", "its own"], rows)


@models.command()
def show(name: Name, workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Show what a version was trained on, how, and what the gate found."""
    from filingloop import api

    _show(api.model(name, workspace=workspace), as_json, in_full=True)


@models.command()
def promote(name: Name, workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Make a version serve new batches, whatever the gate said."""
    from filingloop import api
    from filingloop.cli import terminal

    version = api.promote(name, workspace=workspace)
    terminal.report(
        version, f"{version.version} serves new batches. `filingloop models rollback` undoes this.", as_json
    )


@models.command()
def rollback(
    name: Annotated[
        str | None, typer.Argument(help="A model, or read, rank or table.  [default: the latest promoted]")
    ] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Go back to the version that served before."""
    from filingloop import api
    from filingloop.cli import terminal

    task, serving = api.roll_back(name, workspace=workspace)
    terminal.report({"task": task, "serving": serving}, f"{serving} serves new batches.", as_json)


@models.command()
def export(
    name: Name,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")],
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Write a version as a folder that transformers loads, and as ONNX."""
    from filingloop import api
    from filingloop.cli import terminal

    version = api.export_model(name, output, workspace=workspace)
    terminal.report({"version": version, "folder": str(output)}, f"Wrote {version} to {output}.", as_json)


@models.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(help="Hugging Face names, beside the defaults.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also copy them into this folder, for another machine.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="en or zh.  [default: both]")] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Download the default models now, so that no later command needs a network."""
    from filingloop import api
    from filingloop.cli import terminal

    fetched = api.fetch_models(names or (), output, language=language, watcher=api.Watcher(terminal.say))
    how = f" Copy {output} to the other machine, and set HF_HUB_CACHE there to its path." * bool(output)
    terminal.report(fetched, f"{len(fetched)} models are on this machine.{how}", as_json)


def _show(version: VersionInfo, as_json: bool, *, in_full: bool) -> None:
    from filingloop.cli import terminal

    record, gate = version.record, version.record.gate
    verdict = f"The gate {'passed' if gate.passed else 'refused'} it: {'; '.join(gate.reasons)}."
    terminal.report(version, f"{version.version} is {version.state}. {verdict}", as_json)
    if as_json:
        return
    figures = ((name, gate.incumbent.get(name), value) for name, value in gate.candidate.items() if value is not None)
    terminal.show_table(["held out", record.against, version.version], figures)
    if in_full:
        recipe, is_of_texts = record.recipe, version.task in NAMED_TASKS
        by_steps = version.task not in (Task.CLASSIFY, Task.SCORE) or recipe.tuning is not Tuning.HEAD
        facts = {
            "base": record.request.base,
            "tuning": f"{recipe.tuning}"
            + f", rate {recipe.learning_rate:g}, at most {recipe.epochs} epochs" * by_steps,
            **({"objectives": ", ".join(plan.exercises)} if (plan := record.request.pretraining) else {}),
            **({"student": f"{own.layers} layers of {own.teacher}"} if (own := record.request.distilling) else {}),
            "seed": recipe.seed,
            "labels": f"stored-labels/{record.labels[:2]}/{record.labels}",
            **record.counts,
            **{
                f"{stage} validation": " ".join(f"{each:.3f}" for each in scores)
                for stage, scores in record.validation.items()
            },
            "kept the unlabelled stage": "yes" if record.used_unlabelled else "no",
            **record.thresholds,
            **({"annealing": recipe.annealing} if version.task is Task.CLASSIFY else {}),
            "taught": "\n".join(record.questions or record.classes),
            **({} if is_of_texts else {"answers other questions": "yes" if record.is_general else "no"}),
        }
        terminal.show_table(["", ""], facts.items())
