"""The collection, and searching it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from filingloop.api.options import (
    Filings,
    PathLike,
    Watcher,
    as_list,
    as_path,
    check_not_an_input,
    one_of,
    open_workspace,
    settings_for,
)
from filingloop.api.rows import Rows
from filingloop.jobs import status as statuses
from filingloop.retrieval import lucene
from filingloop.schemas.collection import Collected, Filters, Hit, Ingested, Step
from filingloop.schemas.errors import BadInput

if TYPE_CHECKING:
    from filingloop.jobs.search import Search

Names = str | Iterable[str]


def ingest(
    filings: Filings = (),
    *,
    dense: bool | None = None,
    rebuild: bool = False,
    detach: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Ingested | str:
    """Adds filings, or a corpus of passages, to the collection. Called again, it resumes.

    With `detach`, returns the id of the batch that will.
    """
    from filingloop.jobs import index
    from filingloop.worker.runner import announce, work_through

    lucene.check_installed()
    if not (sources := as_list(filings)) and not rebuild and not dense:
        raise BadInput("name at least one filing")
    opened, settings, watcher = (
        open_workspace(workspace, create=bool(sources)),
        settings_for(workspace),
        watcher or Watcher(),
    )
    batch = index.submit(opened, sources, dense, rebuild=rebuild)
    if detach:
        announce(opened, settings, batch)
        return batch
    work_through(opened, settings, batch, watcher.advance, watcher.say)
    held = collection(workspace=workspace)
    return Ingested(
        batch=batch,
        filings=len({each.document for each in held}),
        passages=sum(each.passages for each in held),
        is_dense=bool(held) and all(each.is_dense for each in held),
        failures=statuses.batch_status(opened, batch).failures,
    )


def collection(*, workspace: PathLike | None = None) -> Rows[Collected]:
    """What is searched, by path."""
    from filingloop.jobs.collection import collected

    return Rows(Collected, collected(open_workspace(workspace)))


def remove_filings(filings: Filings, *, workspace: PathLike | None = None) -> list[str]:
    """Takes them out of the collection, and returns their paths."""
    from filingloop.jobs import collection as job

    return job.remove_filings(open_workspace(workspace), as_list(filings))


def search(
    question: str,
    *,
    top: int = 5,
    company: Names = (),
    form: Names = (),
    year: int | Iterable[int] = (),
    everywhere: bool = False,
    without: Names = (),
    reader: str | None = None,
    ranker: str | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Rows[Hit]:
    """The best passages, with the answer where there is one."""
    watcher = watcher or Watcher()
    with _searching(workspace, reader, ranker, watcher) as own:
        found = own.find(question, _filters(company, form, year, everywhere), top, _steps(without))
        if found.scope.named:
            count = len(found.scope.filings)
            watcher.say(f"Searched the {count:,} filing{'s' * (count != 1)} of {', '.join(found.scope.named)}.")
        return Rows(Hit, own.hits(found))


def search_queries(
    queries: PathLike,
    output: PathLike,
    *,
    top: int = 100,
    by_position: bool = False,
    company: Names = (),
    form: Names = (),
    year: int | Iterable[int] = (),
    everywhere: bool = False,
    without: Names = (),
    ranker: str | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> int:
    """Searches for each query of a file, and writes a TREC run. Returns how many there were."""
    from filingloop.documents import trec
    from filingloop.documents.writing import check_writable

    listed, watcher = trec.read_queries(as_path(queries), by_position=by_position), watcher or Watcher()
    check_writable(as_path(output), "run")
    check_not_an_input(as_path(output), [as_path(queries)], workspace)
    with _searching(workspace, None, ranker, watcher) as own:
        run = own.run(listed, _filters(company, form, year, everywhere), top, _steps(without), watcher.advance)
    trec.write_run(as_path(output), run)
    return len(run)


def label_queries(
    queries: PathLike,
    judgements: PathLike,
    output: PathLike,
    *,
    by_position: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> int:
    """Writes the first stage's best hits, judged, as a CSV file for `train rank`. Returns how many queries it has."""
    import polars as pl

    from filingloop.documents import trec
    from filingloop.documents.writing import check_writable, replacing, write_csv

    listed, watcher = trec.read_queries(as_path(queries), by_position=by_position), watcher or Watcher()
    grades = trec.read_judgements(as_path(judgements))
    check_writable(as_path(output), "labels")
    check_not_an_input(as_path(output), map(as_path, (queries, judgements)), workspace)
    judged = [
        (text, grades[name])
        for name, text in zip(map(trec.run_name, listed), listed.values(), strict=True)
        if name in grades
    ]
    rows = []
    with _searching(workspace, None, None, watcher) as own:
        for done, (question, own_grades) in enumerate(judged, 1):
            rows += own.judged(question, own_grades)
            watcher.advance(done, len(judged))
    if not rows:
        raise BadInput("no query found a passage that is judged relevant; do the ids in the files differ?")
    with replacing(as_path(output)) as partial:
        write_csv([pl.DataFrame(rows, ["question", "passage", "relevant"], orient="row")], partial)
    return len({question for question, _, _ in rows})


def _steps(without: Names) -> set[Step]:
    return set(Step) - {one_of(Step, name, "step") for each in as_list(without) for name in each.split(",")}


def _filters(company: Names, form: Names, year: int | Iterable[int], everywhere: bool) -> Filters:
    years = (year,) if isinstance(year, int) else tuple(year)
    return Filters(companies=tuple(as_list(company)), forms=tuple(as_list(form)), years=years, is_literal=everywhere)


def _searching(
    workspace: PathLike | None, reader: str | None, ranker: str | None, watcher: Watcher
) -> AbstractContextManager[Search]:
    lucene.check_installed()
    opened = open_workspace(workspace)
    with lucene.warming_up(opened.indexes.glob("*/terms")):
        from filingloop.jobs.models import choose_models
        from filingloop.jobs.search import searching

        models = choose_models(opened.folder, reader, ranker)
    return searching(opened, models, settings_for(workspace).cores, watcher.say)
