"""The commands for the collection."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from filingloop.cli.options import SOME_FAILED, AsJson, Detach, Ranker, Reader, Workspace
from filingloop.schemas.errors import BadInput

if TYPE_CHECKING:
    from filingloop.schemas.collection import Hit

_SHOWN_LINES, _SHOWN_CHARACTERS = 12, 700  # of a passage


def ingest(
    filings: Annotated[
        list[str] | None, typer.Argument(help="Files, folders, globs, archives, URLs, or a corpus of passages.")
    ] = None,
    dense: Annotated[
        bool | None, typer.Option(help="Also make vectors.  [default: on a GPU, or for a small corpus]")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take these out of the collection instead.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Index all that the collection holds again.")] = False,
    show: Annotated[bool, typer.Option("--list", help="Only list what it holds.")] = False,
    detach: Detach = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Add filings to the collection that `search` searches. Run again, it resumes."""
    from filingloop import api
    from filingloop.cli import terminal

    if show:
        held = api.collection(workspace=workspace)
        rows = ((each.document, each.company, each.form, each.year, each.passages) for each in held)
        headings = ["document", "company", "form", "year", "passages"]
        return terminal.print_json(held) if as_json else terminal.show_table(headings, rows)
    if remove:
        removed = api.remove_filings(filings or (), workspace=workspace)
        return terminal.report({"removed": removed}, f"Removed {len(removed):,} from the collection.", as_json)
    with terminal.resumable(), terminal.watching("files") as watcher:
        done = api.ingest(
            filings or (), dense=dense, rebuild=rebuild, detach=detach, workspace=workspace, watcher=watcher
        )
    if isinstance(done, str):
        return terminal.report({"batch": done}, done, as_json)
    vectors = ", with vectors" * done.is_dense
    terminal.report(done, f"The collection has {done.passages:,} passages of {done.filings:,} files{vectors}.", as_json)
    for failure in done.failures[: terminal.SHOWN_FAULTS]:
        terminal.say(f"Failed: {failure.document}: {failure.cause}")
    if done.failures:
        raise typer.Exit(SOME_FAILED)


def search(
    question: Annotated[str | None, typer.Argument(help="Asked of the whole collection.")] = None,
    top: Annotated[int | None, typer.Option(help="How many hits.  [default: 5, or 100 for --queries]")] = None,
    company: Annotated[list[str] | None, typer.Option(help="Only this company's filings.")] = None,
    form: Annotated[list[str] | None, typer.Option(help="Only filings of this form, such as 10-K.")] = None,
    year: Annotated[list[int] | None, typer.Option(help="Only filings of this fiscal year.")] = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Do not narrow it to what the question names.")
    ] = False,
    without: Annotated[list[str] | None, typer.Option(help="Leave out feedback, dense or rerank.")] = None,
    queries: Annotated[Path | None, typer.Option(help="A file of queries, in place of QUESTION.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The TREC run of --queries.")] = None,
    by_position: Annotated[bool, typer.Option("--by-position", help="Number the queries from 1.")] = False,
    judged: Annotated[
        Path | None, typer.Option(help="Their relevance judgements. The output is then labels for `train rank`.")
    ] = None,
    reader: Reader = None,
    ranker: Ranker = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Find the passages that answer a question, in all that has been ingested."""
    from filingloop import api
    from filingloop.cli import terminal

    if (question is None) == (queries is None) or (queries is None) != (output is None) or (judged and not queries):
        raise BadInput("give a question, or else a file of --queries and an --output")
    options: dict[str, Any] = {
        "company": company or (),
        "form": form or (),
        "year": year or (),
        "everywhere": everywhere,
    }
    options |= {"without": without or (), "ranker": ranker, "workspace": workspace} | (
        {} if top is None else {"top": top}
    )
    if not queries or not output:
        hits = api.search(question or "", reader=reader, watcher=api.Watcher(terminal.say), **options)
        return terminal.print_json(hits) if as_json else _show(hits)
    with terminal.watching("queries") as watcher:
        if judged:
            count = api.label_queries(
                queries, judged, output, by_position=by_position, workspace=workspace, watcher=watcher
            )
        else:
            count = api.search_queries(queries, output, by_position=by_position, watcher=watcher, **options)
    terminal.report({"queries": count}, f"Wrote {count:,} queries to {output}.", as_json)


def _show(hits: list[Hit]) -> None:
    from filingloop.cli.terminal import out, plain

    for rank, hit in enumerate(hits, 1):
        where = (hit.document, hit.page and f"page {hit.page}", hit.company, hit.form, hit.year)
        out.print(plain(f"{rank}. {' · '.join(str(each) for each in where if each)}  ({hit.score:.2f})"), style="bold")
        if hit.answer:
            value = f" = {hit.value:,f} {hit.unit}".rstrip() if hit.value is not None else ""
            out.print(plain(f"Answer: {hit.answer}{value}{f', {hit.period}' * bool(hit.period)}"), style="green")
        elif hit.candidate:
            out.print(plain(f"Perhaps: {hit.candidate} ({hit.confidence or 0:.0%} sure)"), style="yellow")
        shown = "\n".join(hit.text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
        title = "" if hit.text.startswith(hit.title) else f"{hit.title}\n"
        out.print(plain(f"{title}{shown}{'…' * (shown != hit.text)}\n"))
    if not hits:
        out.print("No passage has any of its words.")
