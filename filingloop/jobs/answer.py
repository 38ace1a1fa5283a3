"""The answer stage: works out a bundle of cells, and stores them."""

from collections.abc import Sequence
from functools import lru_cache, partial

import msgspec
from sqlmodel import col, select

from filingloop.answering.answerer import Answerer
from filingloop.jobs.ingest import load_document
from filingloop.jobs.models import at_hand
from filingloop.jobs.status import find_batch
from filingloop.jobs.submit import answered
from filingloop.models.device import has_cuda
from filingloop.schemas.answer import AnswerType, Question
from filingloop.schemas.model import ModelSet
from filingloop.store.database import insert_missing, to_json
from filingloop.store.tables import BatchQuestion, StoredAnswer, Unit
from filingloop.store.units import Lease, Units
from filingloop.store.workspace import Workspace


def bundle_questions() -> int:
    """A GPU needs many cells to fill its batches. On the CPU, small bundles share out more evenly."""
    return 1_000 if has_cuda() else 30


@lru_cache(maxsize=2)  # batches from before and after a promotion take turns
def _answerer(workspace: Workspace, models: str, threads: int) -> Answerer:
    return Answerer(msgspec.json.decode(models, type=ModelSet).with_each(partial(at_hand, workspace)), threads)


def answer(workspace: Workspace, units: Sequence[Unit], lease: Lease, threads: int) -> None:
    batch = find_batch(workspace, units[0].owner)
    positions = {position for unit in units for position in unit.questions}
    with workspace.database.reading() as session:
        query = select(BatchQuestion).where(
            BatchQuestion.batch_id == batch.id, col(BatchQuestion.position).in_(positions)
        )
        rows = {row.position: row for row in session.exec(query)}
        done = answered(session, [unit.content for unit in units])  # meanwhile, for a batch that overlaps this one
    missing = [
        (unit, [rows[at] for at in unit.questions if (unit.content, rows[at].key) not in done]) for unit in units
    ]
    units = [unit for unit, own in missing if own]
    asked = [{row.key: _question(row) for row in own} for _, own in missing if own]
    work = [
        (load_document(workspace, unit.content), list(questions.values()))
        for unit, questions in zip(units, asked, strict=True)
    ]
    results = _answerer(workspace, batch.models, threads).predict(work)
    stored = [
        {
            "content": unit.content,
            "question_key": key,
            "answer": to_json(result.best),
            "route": result.route or "",
            "chance": result.chance,
            "rival": result.rival,
            "leads": to_json(result.leads),
        }
        for unit, questions, answers in zip(units, asked, results, strict=True)
        for key, result in zip(questions, answers, strict=True)
    ]
    with Units(workspace.database).finishing(lease) as session:
        insert_missing(session, StoredAnswer, stored)


def _question(row: BatchQuestion) -> Question:
    return Question(id=row.question_id, text=row.text, type=AnswerType.stated(row.type), concept=row.concept)
