"""Gathers what a batch's report shows."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import msgspec

from filingloop.answering.working import cited_places
from filingloop.documents.writing import REPORT_ENDINGS, check_writable, is_report
from filingloop.jobs.export import BatchCell, answer_sheet, batch_cells
from filingloop.jobs.fingerprints import parser_version
from filingloop.jobs.ingest import parsed_earlier, stored_document
from filingloop.jobs.models import list_versions
from filingloop.jobs.status import check_finished, find_batch
from filingloop.reports import page
from filingloop.reports.changes import COMPARED, Changes, compare
from filingloop.reports.citations import Citation, Citations
from filingloop.schemas.answer import Answer
from filingloop.schemas.document import Document, Range
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import ModelSet
from filingloop.schemas.status import Reported
from filingloop.store.tables import Batch, BatchFiling, Stage
from filingloop.store.workspace import Workspace

MOST_CELLS = 500_000  # a browser's tab holds no more


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in REPORT_ENDINGS:
        raise BadInput(f"the report's name must end in .html; {path.name!r} does not")
    check_writable(path, "report")
    if path.exists() and path.stat().st_size and not is_report(path):
        raise BadInput(f"{path} is there already and is not a report, so it may be a filing; choose another name")


def report(
    workspace: Workspace, names: Sequence[str], path: Path, precision: float | None, advance: Callable[[int, int], None]
) -> Reported:
    """`names` are of one batch, or of two in any order."""
    check_report_path(path)
    *earlier, batch = sorted((_finished(workspace, name) for name in names), key=lambda each: each.submitted)
    if (largest := max(each.cells for each in (batch, *earlier))) > MOST_CELLS:
        raise BadInput(f"a report holds {MOST_CELLS:,} cells and this batch has {largest:,}; `export` has no limit")
    summary = {
        "batch": batch.id,
        "submitted": datetime.fromtimestamp(round(batch.submitted), UTC),
        "precision": batch.precision if precision is None else precision,
        "used": list(map(str, msgspec.json.decode(batch.models, type=ModelSet).versions)),
        "versions": [
            msgspec.structs.asdict(each) | {"record": {"against": each.record.against, "gate": each.record.gate}}
            for each in list_versions(workspace)
        ],
    }
    written = Reported(batch=batch.id, cells=batch.cells)
    if earlier:
        cells, shared = changes(workspace, earlier[0].id, batch.id, precision)
        rows = cells.select(
            "document", "question_id", "answer", "period", *(f"{name}_before" for name in COMPARED)
        ).rows()
        summary["changes"] = {"batch": earlier[0].id, "shared": shared, "cells": earlier[0].cells, "rows": rows}
        written = msgspec.structs.replace(written, earlier=earlier[0].id, changed=len(cells))
    page.write_page(path, summary, _filings(workspace, batch, precision, advance))
    return written


def changes(workspace: Workspace, earlier: str, later: str, precision: float | None) -> Changes:
    return compare(
        *(answer_sheet(workspace, _finished(workspace, each), precision).whole() for each in (earlier, later))
    )


def _finished(workspace: Workspace, name: str) -> Batch:
    if (batch := find_batch(workspace, name)).stage != Stage.ANSWER:
        raise BadInput(f"batch {name} asked no questions; a report is of a batch of `run` or `submit`")
    check_finished(workspace, batch)
    return batch


def _filings(
    workspace: Workspace, batch: Batch, precision: float | None, advance: Callable[[int, int], None]
) -> Iterator[page.Filing]:
    done = 0
    with workspace.database.reading() as session:
        for _, own in groupby(batch_cells(workspace, session, batch, precision), lambda cell: cell.filing.position):
            yield _filing(workspace, batch, cells := list(own))
            advance(done := done + len(cells), batch.cells)


def _filing(workspace: Workspace, batch: Batch, cells: list[BatchCell]) -> page.Filing:
    filing, profile = cells[0].filing, cells[0].profile
    answers = [cell.in_sheet for cell in cells]
    document = _as_parsed(workspace, batch, filing) if any(each.start is not None for each in answers) else None
    citations = Citations(document) if document else None
    shown = [
        page.Cell(cell.question.question_id, cell.question.text, answer, _cited(document, citations, answer))
        for cell, answer in zip(cells, answers, strict=True)
    ]
    about = (profile.company, profile.form, str(profile.period_end or "")) if profile else ("", "", "")
    return page.Filing((filing.path, *about), shown, citations.grids if citations else [])


def _as_parsed(workspace: Workspace, batch: Batch, filing: BatchFiling) -> Document | None:
    """Another parser's text would put the marks in the wrong places."""
    if batch.parser == parser_version():
        return stored_document(workspace, filing.content)
    return parsed_earlier(workspace, filing.content, batch.parser)


def _cited(document: Document | None, citations: Citations | None, answer: Answer) -> list[Citation]:
    """None, unless each place holds words of the evidence: a reviewer's mark may be from another parser's text."""
    if not document or not citations or answer.start is None or answer.end is None:
        return []
    places = cited_places(answer.formula) or [("", Range(answer.start, answer.end))]
    if not all(place.start < place.end and document.slice(place) in answer.evidence for _, place in places):
        return []
    return [citations.cite(place, label) for label, place in places]
