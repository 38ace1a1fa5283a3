"""A batch's thresholds. They are fitted when its sheet is asked for, so new labels count at once."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from sqlmodel import Session, col, select

from filingloop.annotation.parts import Part, part_of
from filingloop.answering.confidence import Thresholds
from filingloop.jobs.cell_labels import CellLabels, identify_question
from filingloop.models.catalog import read_lessons
from filingloop.schemas.answer import Answer, Route, Trial
from filingloop.schemas.errors import BadInput, ModelUnavailable
from filingloop.schemas.model import ModelSet
from filingloop.store.database import in_parts
from filingloop.store.model_files import fetched
from filingloop.store.tables import Batch, BatchQuestion, StoredAnswer, StoredLabel
from filingloop.store.workspace import Workspace

GUESS = col(StoredAnswer.answer), col(StoredAnswer.route), col(StoredAnswer.chance), col(StoredAnswer.rival)


class Guess(NamedTuple):
    """A stored answer, before any threshold is applied."""

    best: Answer
    route: Route | None
    absent: float

    @classmethod
    def of(cls, answer: str, route: str, chance: float | None, rival: float | None) -> Guess:
        absent = max(1 - (chance or 0) - (rival or 0), 0)
        return cls(msgspec.json.decode(answer, type=Answer), Route(route) if route else None, absent)


def check_precision(precision: float) -> float:
    if not 0 <= precision < 1:
        raise BadInput(f"the precision must be at least 0 and below 1, such as 0.97; {precision:g} is not")
    return precision


def batch_thresholds(
    workspace: Workspace, session: Session, batch: Batch, precision: float | None = None
) -> Thresholds:
    """From the labelled cells that its models have answered; or, for a route with more of those, a version's own."""
    models = msgspec.json.decode(batch.models, type=ModelSet)
    trials = list(_labelled(session, batch, is_trained=any(each.lessons for each in models.versions)))
    for version in models.versions:
        try:
            own = read_lessons(fetched(workspace, version)).trials
        except ModelUnavailable:
            continue  # a finished batch can be exported without its models
        for route in {each.route for each in own}:
            kept, others = (
                [each for each in trials if each.route is route],
                [each for each in trials if each.route is not route],
            )
            trials = others + max(kept, [each for each in own if each.route is route], key=len)
    return Thresholds(batch.precision if precision is None else check_precision(precision), trials)


def _labelled(session: Session, batch: Batch, *, is_trained: bool) -> Iterator[Trial]:
    """Cells that were chosen for their doubt, or that a model was trained on, say nothing fair about the rest."""
    asked = select(BatchQuestion).join(Batch).where(Batch.models == batch.models).order_by(col(Batch.submitted))
    contents = session.exec(select(StoredLabel.content).distinct()).all()
    contents = [each for each in contents if not is_trained or part_of(each) is not Part.TRAINING]
    newest = {identify_question(question): question for question in (session.exec(asked) if contents else ())}
    questions = {question.key: question for question in newest.values()}
    for part in in_parts(contents):
        from filingloop.answering.grading import as_trial  # it loads every route, which a sheet alone does not need

        labels = CellLabels(session, part, questions.values())
        for row in session.exec(select(StoredAnswer).where(col(StoredAnswer.content).in_(labels.contents))):
            question = questions.get(row.question_key)
            label = labels.find_label(row.content, question) if question else None
            if label and not label.is_chosen and row.route:
                yield as_trial(*Guess.of(row.answer, row.route, row.chance, row.rival), label)
