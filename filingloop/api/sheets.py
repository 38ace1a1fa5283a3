"""Batches and their sheets."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from filingloop.api.options import (
    Filings,
    PathLike,
    Watcher,
    as_list,
    as_path,
    check_not_an_input,
    open_workspace,
    settings_for,
)
from filingloop.documents.questions import Listed, list_questions
from filingloop.documents.sources import find_local_files
from filingloop.jobs import status as statuses
from filingloop.jobs import submit as submission
from filingloop.jobs.evaluation.sheets import Scores
from filingloop.jobs.export import answer_sheet
from filingloop.reports.sheet import Sheet, check_sheet_path, write_sheet
from filingloop.schemas.errors import BadInput
from filingloop.schemas.settings import Settings
from filingloop.schemas.status import BatchStatus
from filingloop.store.tables import Stage
from filingloop.store.workspace import Workspace

# A file; or the questions themselves, by id or in a list; or rows with the columns of such a file.
Questions = PathLike | Mapping[str, str | Mapping[str, object]] | Iterable[str | Mapping[str, object]] | pl.DataFrame


@dataclass(frozen=True)
class Result:
    stored: Sheet  # on disk, for as long as this lives
    status: BatchStatus

    @cached_property
    def sheet(self) -> pl.DataFrame:
        """It takes memory only once it is asked for."""
        return self.stored.whole()

    def _repr_html_(self) -> str:
        return self.sheet._repr_html_()


def run(
    filings: Filings,
    questions: Questions,
    output: PathLike | None = None,
    *,
    report: PathLike | None = None,
    reader: str | None = None,
    ranker: str | None = None,
    precision: float | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Answers every question of every filing, and writes the sheet to `output` if given. Called again, it resumes."""
    settings, watcher, sources = settings_for(workspace), watcher or Watcher(), as_list(filings)
    request = _request(sources, questions, reader, ranker, precision, settings)
    if output is not None:
        check_sheet_path(as_path(output))
        files = [as_path(questions)] if isinstance(questions, str | os.PathLike) else []
        filing_paths = find_local_files(sources, [settings.workspace])
        check_not_an_input(as_path(output), chain(files, filing_paths), workspace)
    if report is not None:
        from filingloop.jobs import report as page

        page.check_report_path(as_path(report))
    opened = Workspace(settings.workspace, create=True)
    batch = submission.submit(opened, request)
    if statuses.cells_left(opened, batch):
        from filingloop.models.conversion import prepare
        from filingloop.worker.runner import work_through

        if not settings.has_cluster:
            prepare(request.models, watcher.say, sorted(request.languages))
        work_through(opened, settings, batch, watcher.advance, watcher.say)
    result = collect(opened, batch, output)
    if report is not None:
        page.report(opened, [batch], as_path(report), None, lambda done, cells: None)
    return result


def ask(
    filings: Filings,
    questions: Questions,
    *,
    precision: float | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> pl.DataFrame:
    """The sheet of answers, with a row for each filing and question. `run` has the other options."""
    return run(filings, questions, precision=precision, workspace=workspace, watcher=watcher).sheet


def submit(
    filings: Filings,
    questions: Questions,
    *,
    reader: str | None = None,
    ranker: str | None = None,
    precision: float | None = None,
    workspace: PathLike | None = None,
) -> str:
    """Queues a batch for `serve`'s workers, and returns its id."""
    from filingloop.worker.runner import announce

    settings = settings_for(workspace)
    request = _request(filings, questions, reader, ranker, precision, settings)
    opened = Workspace(settings.workspace, create=True)
    batch = submission.submit(opened, request)
    announce(opened, settings, batch)
    return batch


def export(
    batch: str, output: PathLike | None = None, *, precision: float | None = None, workspace: PathLike | None = None
) -> Result:
    """The sheet of a finished batch, also written to `output` if given. Another precision costs no new work."""
    if output is not None:
        check_sheet_path(as_path(output))
        check_not_an_input(as_path(output), workspace=workspace)
    return collect(open_workspace(workspace), batch, output, precision)


def inspect(file: PathLike, *, ranker: str | None = None, workspace: PathLike | None = None) -> dict[str, Any]:
    """What is read from one filing: its profile, text, pages, sections, tables, windows and tagged facts."""
    from filingloop.jobs.inspect import inspect as read
    from filingloop.reports.inspection import describe

    return describe(*read(os.fspath(file), ranker, settings_for(workspace).workspace))


def evaluate(sheet: PathLike | pl.DataFrame, gold: PathLike) -> Scores:
    """Scores a sheet against a gold table, a .json file in SQuAD's or TAT-QA's format, or a file of labels.

    A TREC run is scored against relevance judgements.
    """
    from filingloop.documents import trec
    from filingloop.jobs.evaluation import public, sheets, texts
    from filingloop.jobs.evaluation.gold import score_against_gold
    from filingloop.jobs.evaluation.runs import score_run

    if not isinstance(sheet, pl.DataFrame) and trec.is_run(as_path(sheet)):
        return score_run(trec.read_run(as_path(sheet)), trec.read_judgements(as_path(gold)))
    rows = sheets.text_rows(sheet) if isinstance(sheet, pl.DataFrame) else sheets.read_sheet(as_path(sheet))
    if texts.is_of_texts(rows):
        return texts.score_sheet(rows, as_path(gold))
    if public.is_public_set(as_path(gold)):
        return public.score_set(rows, public.read_set(as_path(gold)))
    return score_against_gold(rows, as_path(gold))


def evaluate_set(
    file: PathLike,
    *,
    reader: str | None = None,
    precision: float | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Scores:
    """Runs a SQuAD or TAT-QA file's questions, with each context as a filing, and scores the answers."""
    from filingloop.jobs.evaluation import public, sheets

    if not public.is_public_set(as_path(file)):
        raise BadInput(
            f"{file} is not a SQuAD or TAT-QA .json file; to score a sheet, give its right answers with --gold"
        )
    questions = public.read_set(as_path(file))
    with tempfile.TemporaryDirectory() as folder:
        filings, listed = public.write_batch(questions, Path(folder))
        sheet = run(filings, listed, reader=reader, precision=precision, workspace=workspace, watcher=watcher).sheet
    return public.score_set(sheets.text_rows(sheet), questions)


def _request(
    filings: Filings,
    questions: Questions,
    reader: str | None,
    ranker: str | None,
    precision: float | None,
    settings: Settings,
) -> submission.Request:
    wanted = settings.precision if precision is None else precision
    return submission.check_request(as_list(filings), _asked(questions), reader, ranker, wanted, settings.workspace)


def _asked(questions: Questions) -> Path | list[Listed]:
    if isinstance(questions, str) and questions.rstrip().endswith(("?", "？")):
        return list_questions([questions])
    if isinstance(questions, str | os.PathLike):
        return as_path(questions)
    if isinstance(questions, Mapping):
        if "question" in questions:
            return list_questions([questions])
        rows = ((name, each if isinstance(each, Mapping) else {"question": each}) for name, each in questions.items())
        return list_questions({"id": name, **row} for name, row in rows)
    if not isinstance(questions, pl.DataFrame) and (
        hasattr(questions, "columns") or not isinstance(questions, Iterable)
    ):
        raise BadInput(
            "the questions must be a file, a list, a dict or a polars frame; pandas has `to_dict('records')`"
        )
    return list_questions(questions.iter_rows(named=True) if isinstance(questions, pl.DataFrame) else questions)


def collect(workspace: Workspace, batch: str, output: PathLike | None, precision: float | None = None) -> Result:
    if (found := statuses.find_batch(workspace, batch)).stage == Stage.INDEX:
        raise BadInput(
            f"batch {batch} added filings to the collection, and has no sheet; `filingloop search` searches it"
        )
    if found.stage == Stage.PREDICT:
        from filingloop.jobs.predicted_sheet import predicted_sheet

        sheet = predicted_sheet(workspace, found)
    else:
        sheet = answer_sheet(workspace, found, precision)
    if output is not None:
        write_sheet(sheet, as_path(output))
    return Result(sheet, statuses.batch_status(workspace, batch))
