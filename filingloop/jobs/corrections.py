"""Finds the corrections in an exported sheet, by holding each row against what was exported."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlmodel import col, select

from filingloop.annotation.formats.corrections import correction
from filingloop.annotation.formats.entry import Entry
from filingloop.annotation.formats.table import Row, has_decimal_commas, read_value
from filingloop.answering.confidence import every_status
from filingloop.jobs.export import batch_cells
from filingloop.reports.workbook import LONG, WIDE, read_wide, shows
from filingloop.schemas.answer import Answer, AnswerType, Status
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.model import Task
from filingloop.store.database import in_parts
from filingloop.store.labels import plain_question, superseded_rows
from filingloop.store.tables import Batch, BatchFiling, Stage
from filingloop.store.workspace import Workspace

# A figure that is typed there could be as printed or in full.
_IN_WIDE = f"its cell was changed only in the worksheet {WIDE!r}; make the correction in this row of {LONG!r}"


class _Exported(NamedTuple):
    blank: Label
    answer: Answer
    question_id: str
    best: Answer  # the model's guess in full


def corrected_entries(workspace: Workspace, path: Path, entries: list[Entry]) -> list[Entry]:
    rows = [entry.sheet_row or {} for entry in entries]
    exported = _exported(workspace, {row.get("document", "") for row in rows})
    if not exported:
        raise BadInput(
            "this is an answer sheet, and none of its documents is in this workspace's batches;"
            " import it into the workspace that it came from"
        )
    decimal_comma, wide = has_decimal_commas(rows), read_wide(path) if path.suffix.lower() == ".xlsx" else {}
    return [
        corrected
        for entry, row in zip(entries, rows, strict=True)
        for corrected in _corrected(
            entry.place, row, wide.get((row.get("document"), row.get("question_id"))), exported, decimal_comma
        )
    ]


def _corrected(
    place: str, row: Row, in_wide: object, exported: dict[tuple[str, str], list[_Exported]], decimal_comma: bool
) -> Iterator[Entry]:
    # Excel makes the id "007" into 7, so the question's words are tried first.
    names = plain_question(row.get("question", "")), f"#{row.get('question_id')}"
    versions = next(filter(None, (exported.get((row.get("document", ""), name)) for name in names)), None)
    if not versions:
        if row.get("document", "") or row.get("question_id"):  # and not a sum or a note under the table
            yield Entry(place, None, "no batch asked this question of this document")
        return
    versions = [each for each in versions if each.question_id == row.get("question_id")] or versions
    # The cell may have been exported from several batches, at several precisions, or before and after a review.
    fits = [_fit(row, each.answer) for each in versions]
    likeliest = [each for each, fit in zip(versions, fits, strict=True) if fit == max(fits)]
    outcomes: list[Entry | None] = []
    for blank, was, _, best in likeliest:
        try:
            label = correction(row, was, best, blank, decimal_comma)
            outcomes.append(Entry(place, label) if label else None)
        except InvalidLabel as error:
            outcomes.append(Entry(place, None, str(error)))
    if None not in outcomes and outcomes[0]:
        yield outcomes[0]
    elif in_wide is not None and not any(shows(in_wide, each.answer) for each in versions):
        yield Entry(place, None, _IN_WIDE)


def _fit(row: Row, answer: Answer) -> tuple[int, bool]:
    """By the columns that people leave alone; and then by whether the guess stood as a candidate."""
    same = [row.get("source") == answer.source, row.get("evidence", "").split() == answer.evidence.split()]
    same.append(row.get("start", "").removesuffix(".0") == ("" if answer.start is None else str(answer.start)))
    with suppress(InvalidLabel):
        confidence = read_value(row.get("confidence", ""), "," in row.get("confidence", ""))
        same.append(confidence is not None and float(confidence) == answer.confidence)
    # If `candidate` was deleted or cleared, an uncertain row must not look like an answered one that was emptied.
    is_candidate = bool(row.get("candidate")) or (row.get("status") == Status.UNCERTAIN and not row.get("answer"))
    return sum(same), is_candidate == bool(answer.candidate)


def _exported(workspace: Workspace, paths: set[str]) -> dict[tuple[str, str], list[_Exported]]:
    """By path, and by plain question or "#" and its id. The newest batch comes first."""
    found: dict[tuple[str, str], list[_Exported]] = defaultdict(list)
    with workspace.database.reading() as session:
        superseded = superseded_rows(session)
        holding = select(BatchFiling.batch_id).distinct()
        ids = {
            each for part in in_parts(paths) for each in session.exec(holding.where(col(BatchFiling.path).in_(part)))
        }
        for batch in session.exec(
            select(Batch).where(Batch.stage == Stage.ANSWER).order_by(col(Batch.submitted).desc())
        ).all():
            for cell in batch_cells(workspace, session, batch) if batch.id in ids else ():
                filing, question = cell.filing, cell.question
                if filing.path in paths and filing.content:
                    blank = Label(
                        task=Task.READ,
                        question=question.text,
                        type=AnswerType.stated(question.type),
                        concept=question.concept,
                        content=filing.content,
                        document=filing.path,
                        is_chosen=True,
                    )
                    earlier = superseded.get((filing.content, plain_question(question.text)), [])
                    for name in (plain_question(question.text), f"#{question.question_id}"):
                        found[filing.path, name] += [
                            _Exported(blank, each, question.question_id, cell.guess.best)
                            for each in dict.fromkeys(
                                (cell.reviewed, *earlier, cell.answer, *every_status(*cell.guess))
                            )
                            if each
                        ]
    return found
