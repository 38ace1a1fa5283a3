"""Gathers a batch's answers into the rows of its sheet."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from sqlmodel import Session, col, select

from filingloop.jobs.cell_labels import CellLabels
from filingloop.jobs.status import FAILED, check_finished
from filingloop.jobs.submit import asked_of
from filingloop.jobs.thresholds import GUESS, Guess, batch_thresholds
from filingloop.reports.sheet import PART_ROWS, Sheet, SheetRow, to_frame
from filingloop.schemas.answer import Answer, Status
from filingloop.store.database import in_parts
from filingloop.store.tables import Batch, BatchFiling, BatchQuestion, FilingProfile, State, StoredAnswer, Unit
from filingloop.store.workspace import Workspace


class BatchCell(NamedTuple):
    filing: BatchFiling
    question: BatchQuestion
    profile: FilingProfile | None
    guess: Guess
    answer: Answer  # the model's
    reviewed: Answer | None

    @property
    def in_sheet(self) -> Answer:
        answer, unread = self.reviewed or self.answer, self.profile and self.profile.note
        return (
            msgspec.structs.replace(answer, note="; ".join(filter(None, (answer.note, unread)))) if unread else answer
        )


def answer_sheet(workspace: Workspace, batch: Batch, precision: float | None = None) -> Sheet:
    check_finished(workspace, batch)
    with workspace.database.reading() as session:
        return Sheet(map(to_frame, in_parts(map(_row, batch_cells(workspace, session, batch, precision)), PART_ROWS)))


def filings_in_parts(session: Session, batch: Batch, size: int) -> Iterator[list[tuple[BatchFiling, str]]]:
    """Each with why it would lack a result."""
    in_batch = select(BatchFiling).where(BatchFiling.batch_id == batch.id).order_by(col(BatchFiling.position))
    failed = select(Unit.content, Unit.error).where(Unit.owner == batch.id, col(Unit.state).in_(FAILED))
    errors, first = dict(session.exec(failed).all()), 0
    cancelled = select(Unit.error).where(Unit.owner == batch.id, Unit.state == State.CANCELLED)
    otherwise = session.exec(cancelled.limit(1)).first() or ""
    while part := session.exec(in_batch.where(BatchFiling.position >= first).limit(size)).all():
        yield [(filing, filing.error or errors.get(filing.content, otherwise)) for filing in part]
        first = part[-1].position + 1


def batch_cells(
    workspace: Workspace, session: Session, batch: Batch, precision: float | None = None
) -> Iterator[BatchCell]:
    """At the batch's own precision, unless another is given."""
    thresholds = batch_thresholds(workspace, session, batch, precision)
    questions = session.exec(select(BatchQuestion).where(BatchQuestion.batch_id == batch.id)).all()
    asked, of_all = asked_of(questions), sum(question.filing is None for question in questions)
    for part in filings_in_parts(session, batch, min(PART_ROWS // (of_all + 1) + 1, 500)):
        contents = {filing.content for filing, _ in part}
        parsed = select(FilingProfile).where(
            col(FilingProfile.content).in_(contents), FilingProfile.parser == batch.parser
        )
        profiles = {profile.content: profile for profile in session.exec(parsed)}
        stored = select(StoredAnswer.content, StoredAnswer.question_key).add_columns(*GUESS)
        rows = session.connection().execute(stored.where(col(StoredAnswer.content).in_(contents)))
        answers = {(content, key): guess for content, key, *guess in rows}
        labels = CellLabels(session, contents, questions)
        for filing, cause in part:
            failure = Answer(status=Status.FAILED, note=cause)
            for question in asked(filing.position):
                found = answers.get((filing.content, question.key))
                guess = Guess.of(*found) if found else Guess(failure, None, 0)
                label = labels.find_label(filing.content, question)
                profile = profiles.get(filing.content)
                yield BatchCell(
                    filing, question, profile, guess, thresholds.decide(*guess), label.row if label else None
                )


def _row(cell: BatchCell) -> SheetRow:
    question, profile = cell.question, cell.profile
    row: SheetRow = {"document": cell.filing.path, "question_id": question.question_id, "question": question.text}
    row |= msgspec.structs.asdict(cell.in_sheet)
    if profile:
        row |= {"company": profile.company, "cik": profile.cik, "form": profile.form, "period_end": profile.period_end}
    return row
