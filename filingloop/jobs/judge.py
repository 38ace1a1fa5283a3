"""Answers held-out labels as a batch would: to calibrate a candidate, and to hold it against the incumbent."""

from collections.abc import Callable, Collection, Iterator, Sequence

import msgspec

from filingloop.annotation.parts import Part
from filingloop.answering import taught
from filingloop.answering.answerer import Answerer
from filingloop.answering.ask import read_question
from filingloop.answering.grading import as_trial, grade, grade_ranking
from filingloop.answering.served import topic
from filingloop.jobs.material import Material
from filingloop.models import gate
from filingloop.models.calibration import ABSENT, RIGHT, WRONG, fit_chances
from filingloop.schemas.answer import Answer, Prediction, Question, Route, Status
from filingloop.schemas.document import Document
from filingloop.schemas.label import Label, Verdict
from filingloop.schemas.lessons import Lessons
from filingloop.schemas.model import Subject, Task
from filingloop.schemas.training import Decision

_WITNESSES = 200

Pause = Callable[[], None]  # called between filings


def calibrate(material: Material, candidate: Answerer, subject: Subject, lessons: Lessons, pause: Pause) -> Lessons:
    """The lessons with their calibration and trials, from the cells that the candidate itself answers."""
    model = candidate.served[subject]
    labels = [
        label
        for label in _settling(material.parts[Part.CALIBRATION])
        if model.of(read_question(label.question, label.type)[0])[0] is model
    ]
    if subject.task is Task.READ and lessons.questions:
        clues, outcomes = [], []
        for document, label, prediction in _predicted(material, candidate, labels, pause):
            if prediction.route is Route.TAUGHT and prediction.guess:
                guess = Answer(status=Status.UNCERTAIN, candidate=document.slice(prediction.guess))
                is_absent = label.verdict is Verdict.NOT_IN_FILING
                outcomes.append(ABSENT if is_absent else RIGHT if grade(guess, label).is_right else WRONG)
                clues.append(prediction.clues)
        lessons = model.lessons = msgspec.structs.replace(
            lessons, calibration=fit_chances(taught.PRIOR, clues, outcomes)
        )
    trials = [
        as_trial(each.best, each.route, each.absent, label)
        for _, label, each in _predicted(material, candidate, labels, pause)
        if each.best.source == str(model.version)
    ]
    lessons = model.lessons = msgspec.structs.replace(lessons, trials=tuple(trials))
    return lessons


def judge(
    material: Material,
    rivals: tuple[Answerer, Answerer],
    renewed: Collection[object],
    unlabelled: Sequence[tuple[str, Question]],
    pause: Pause,
    allowance: float | None = None,
) -> Decision:
    """`rivals` are the incumbent and the candidate, and `renewed` the topics that had new labels.

    `unlabelled` has cells of questions that no label covers, and that the candidate would take over.
    """
    labels = material.parts[Part.GATE]
    before, after = (list(_grades(material, each, labels, pause)) for each in rivals)
    pairs = [
        gate.Pair(old, new, topic(label.question) in renewed, label.content or label.question)
        for (label, old), (_, new) in zip(before, after, strict=True)
    ]
    witnesses = []
    for filing, questions in material.filings_of(unlabelled[:_WITNESSES], to_train_on=False):
        pause()
        for old, new in zip(*(each.predict([(filing.document, questions)])[0] for each in rivals), strict=True):
            if old.answer.status in (Status.ANSWERED, Status.NO_ANSWER):
                verdict = Verdict.GIVEN if old.answer.answer else Verdict.NOT_IN_FILING
                said = Label(task=Task.READ, verdict=verdict, row=old.answer)
                witnesses.append(gate.Pair(grade(old.answer, said), grade(new.answer, said)))
    return gate.decide(pairs, witnesses, allowance)


def _grades(
    material: Material, answerer: Answerer, labels: Sequence[Label], pause: Pause
) -> Iterator[tuple[Label, gate.Grade]]:
    for _, label, prediction in _predicted(material, answerer, _settling(labels), pause):
        yield label, grade(prediction.answer, label, prediction.best)
    for label in labels:
        if {passage.relevant for passage in label.passages} == {True, False}:
            ask = read_question(label.question, label.type)[0]
            pairs = [(ask.subject if each.is_row else ask.question, each.text) for each in label.passages]
            yield label, grade_ranking(answerer.lineup(material.subject.language).ranker.of(ask)[0].run(pairs), label)


def _settling(labels: Sequence[Label]) -> list[Label]:
    """Those that say what the sheet should hold."""
    return [label for label in labels if label.row]


def _predicted(
    material: Material, answerer: Answerer, labels: Sequence[Label], pause: Pause
) -> Iterator[tuple[Document, Label, Prediction]]:
    for document, own in material.documents(labels):
        pause()
        (found,) = answerer.predict([(document, [Question(id="", text=each.question, type=each.type) for each in own])])
        yield from ((document, label, prediction) for label, prediction in zip(own, found, strict=True))
