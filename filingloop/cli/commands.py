"""The commands. Each imports the API when it runs, so that `--help` does not wait for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filingloop.cli import adapting, labels, operations, searching, training
from filingloop.cli.options import SOME_FAILED, AsJson, Detach, Ranker, Reader, Workspace, command_group
from filingloop.schemas.errors import BadInput

if TYPE_CHECKING:
    from filingloop.api import Result

app = command_group("Ask the same questions of many financial filings, and get a sheet of cited answers.")

Filings = Annotated[list[str], typer.Argument(help="Files, folders, globs, archives or URLs.", show_default=False)]
Questions = Annotated[Path, typer.Option("--questions", "-q", help="A CSV, TSV, XLSX, YAML, JSON Lines or plain list.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The sheet: .csv, .xlsx, .parquet or .jsonl.")]
Precision = Annotated[
    float | None,
    typer.Option(help="The share of `answered` cells that must be right.  [default: 0.97, or the batch's]"),
]
Batch = Annotated[str, typer.Argument(help="The id that `submit` printed.")]


@app.command()
def run(
    filings: Filings,
    questions: Questions,
    output: Output,
    reader: Reader = None,
    ranker: Ranker = None,
    precision: Precision = None,
    page: Annotated[Path | None, typer.Option("--report", help="Also write the report, as an .html file.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Only queue the batch, as `submit` does.")] = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Answer every question of every filing, and write the sheet. Run again, it resumes."""
    from filingloop.cli import terminal

    if detach and page:
        raise BadInput(
            "--report needs a finished batch, and --detach only queues one; leave out --detach,"
            " or run `filingloop report BATCH -o PAGE` once the batch is done"
        )
    if detach:
        submit(filings, questions, reader, ranker, precision, workspace, as_json)
        return terminal.say(f"Queued. Once it is done, `filingloop export BATCH -o {output}` writes the sheet.")
    with terminal.resumable():
        from filingloop import api

        with terminal.watching() as watcher:
            result = api.run(
                filings,
                questions,
                output,
                report=page,
                reader=reader,
                ranker=ranker,
                precision=precision,
                workspace=workspace,
                watcher=watcher,
            )
    _report(result, output, as_json)


@app.command()
def submit(
    filings: Filings,
    questions: Questions,
    reader: Reader = None,
    ranker: Ranker = None,
    precision: Precision = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Queue a batch for `worker`, and print its id."""
    from filingloop import api
    from filingloop.cli import terminal

    batch = api.submit(filings, questions, reader=reader, ranker=ranker, precision=precision, workspace=workspace)
    if as_json:
        terminal.print_json(api.status(batch, workspace=workspace))
    else:
        print(batch)


@app.command()
def predict(
    inputs: Annotated[list[str], typer.Argument(help="Filings, or tables with a `text` column.", show_default=False)],
    model: Annotated[str, typer.Option(help="A classifier, scorer or tagger: its name, a version or a folder.")],
    output: Output,
    by: Annotated[
        str | None, typer.Option(help="A text is a filing, paragraph or sentence.  [default: filing; paragraph to tag]")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Give the words that decided each class.")] = False,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Classify, score or tag every text, and write the sheet. Run again, it resumes."""
    from filingloop.cli import terminal

    with terminal.resumable():
        from filingloop import api

        with terminal.watching() as watcher:
            result = api.predict(
                inputs, model, output, by=by, explain=explain, detach=detach, workspace=workspace, watcher=watcher
            )
    if isinstance(result, str):
        return terminal.report({"batch": result}, result, as_json)
    _report(result, output, as_json)


@app.command()
def export(
    batch: Batch, output: Output, precision: Precision = None, workspace: Workspace = None, as_json: AsJson = False
) -> None:
    """Write the sheet of a finished batch."""
    from filingloop import api

    _report(api.export(batch, output, precision=precision, workspace=workspace), output, as_json)


@app.command()
def report(
    batch: Batch,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page: an .html file.")],
    other: Annotated[str | None, typer.Argument(help="A second batch, to list the answers that changed.")] = None,
    precision: Precision = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Write a batch as one web page, which shows where each answer stands and needs no network."""
    from filingloop import api
    from filingloop.cli import terminal

    with terminal.watching() as watcher:
        written = api.report(batch, output, other=other, precision=precision, workspace=workspace, watcher=watcher)
    changed = f" Since batch {written.earlier}, {written.changed:,} changed." if written.earlier else ""
    terminal.report(
        written, f"Wrote the {written.cells:,} cells of batch {written.batch} to {output}.{changed}", as_json
    )


@app.command()
def inspect(
    file: Annotated[str, typer.Argument(help="One filing.")],
    text: Annotated[
        bool, typer.Option("--text", help="Print only the text, which `start` and `end` count in.")
    ] = False,
    page: Annotated[int | None, typer.Option(min=1, help="Show this page's text, figures and windows.")] = None,
    ranker: Annotated[str | None, typer.Option(help="The cross-encoder whose tokens cut the windows.")] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Show what is read from a filing: its text, pages, tables and windows."""
    from filingloop import api
    from filingloop.cli import inspection, terminal

    found = api.inspect(file, ranker=ranker, workspace=workspace)
    if as_json:
        terminal.print_json(found)
    elif text:
        terminal.print_exactly(found["text"])
    elif page:
        inspection.show_page(found, page)
    else:
        inspection.show_overview(found)


@app.command()
def evaluate(
    file: Annotated[
        Path,
        typer.Argument(
            help="A sheet or a TREC run; or a SQuAD or TAT-QA .json file, whose questions are then run; or labels."
        ),
    ],
    gold: Annotated[
        Path | None, typer.Option(help="The right answers: a gold table, such a file, labels, or a run's judgements.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A classifier, scorer or tagger, to score on FILE's labels.")
    ] = None,
    reader: Reader = None,
    precision: Precision = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Score a sheet against right answers, or the models on a SQuAD or TAT-QA file or on labels."""
    from filingloop import api
    from filingloop.cli import terminal

    with terminal.watching() as watcher:
        if gold:
            scores = api.evaluate(file, gold)
        elif model:
            scores = api.evaluate_model(file, model, workspace=workspace, watcher=watcher)
        else:
            scores = api.evaluate_set(file, reader=reader, precision=precision, workspace=workspace, watcher=watcher)
    (terminal.print_json if as_json else terminal.show_scores)(scores)


for command in (
    operations.worker,
    operations.status,
    operations.cancel,
    operations.retry,
    operations.remove,
    operations.health,
    operations.doctor,
):
    app.command()(command)
app.command()(searching.ingest)
app.command()(searching.search)
app.add_typer(labels.label, name="label")
app.command()(labels.simulate)
app.command()(training.train)
app.command()(adapting.pretrain)
app.command()(adapting.distill)
app.command()(training.scheduler)
app.add_typer(training.models, name="models")


def _report(result: Result, output: Path, as_json: bool) -> None:
    from filingloop.cli import terminal

    if as_json:
        terminal.print_json(terminal.summary(result, output))
    else:
        terminal.show_sheet(result, output)
    if result.status.failed or result.status.cancelled or result.stored.tally["failed"]:
        raise typer.Exit(SOME_FAILED)
