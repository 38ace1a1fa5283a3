"""What one training teaches: which questions, with which lessons and examples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

from filingloop.annotation.parts import Part, part_of
from filingloop.answering.answerer import Answerer
from filingloop.answering.ask import read_question
from filingloop.answering.served import fits, topic
from filingloop.answering.teaching import ranker, reader
from filingloop.answering.teaching.cases import Case
from filingloop.jobs.material import Material
from filingloop.models.device import has_cuda
from filingloop.models.gate import LEAST_LABELS
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training.examples import NO_ANSWER, Example, Examples, unanswerable
from filingloop.schemas.answer import Question
from filingloop.schemas.errors import NothingToLearn
from filingloop.schemas.model import Task
from filingloop.schemas.training import TrainingRequest

GENERAL_FROM = 20  # questions with too few labels for a lesson, from which a model is trusted with any question
_NO_ANSWER_SHARE = 0.1  # of a reader's examples, at least
_MOST_VALIDATION = 400  # examples
_LEAST_UNLABELLED = 40
_STUDENT_CELLS = {False: 2_000, True: 20_000}  # by whether there is a GPU


class Curriculum:
    def __init__(self, request: TrainingRequest, material: Material, serving: Answerer, counts: Counter[str]) -> None:
        self._request, self._material, self._counts = request, material, counts
        self._reader = serving.lineup(request.language).reader
        self._teaching = reader if request.task is Task.READ else ranker
        self.tokenizer = Tokenizer.of_any(request.base)
        self._obstacle = ""
        lessons = self._teaching.lessons(partial(self._cases, Part.TRAINING), self.tokenizer)
        full = {key: lesson for key, lesson in lessons.items() if lesson.cues or lesson.rows}
        self.is_general = len(lessons) - len(full) >= GENERAL_FROM
        self.lessons, self._full = full if self.is_general else lessons, full

    def examples(self, cells: Sequence[tuple[str, Question]]) -> Examples:
        """`cells` are the unlabelled ones to draw from."""
        random, training = Random(self._request.seed), self._labelled(Part.TRAINING, self._counts)
        if not any(example.target not in ((), NO_ANSWER) for example in training):
            raise NothingToLearn(f"there is nothing to learn: {self._obstacle or self._lack()}")
        if self._request.task is Task.READ:
            training += unanswerable(training, _NO_ANSWER_SHARE, random)
        validation = self._labelled(Part.CALIBRATION, Counter())
        # An unlabelled example costs three times as much as a labelled one, which only a GPU makes light of.
        most = 2 * len(training) if has_cuda() else max(len(training) // 3, _LEAST_UNLABELLED)
        most = _STUDENT_CELLS[has_cuda()] if self._request.distilling else most * self._request.semi_supervised
        unlabelled = list(self._unlabelled(cells, most))
        return Examples(training, random.sample(validation, min(len(validation), _MOST_VALIDATION)), unlabelled)

    def _cases(self, part: Part) -> Iterator[Case]:
        for case in self._material.cases(part):
            # A question that the reader was taught has its own search, and its prose never meets the ranker.
            if self._request.task is Task.RANK and not case.cells and self._reader.of(case.ask)[1]:
                self._obstacle = "the reader has its own search for these questions"
            elif fits(self.tokenizer, case.ask.question):
                yield case

    def _labelled(self, part: Part, counts: Counter[str]) -> list[Example]:
        return [
            example
            for case in self._cases(part)
            if self.is_general or case.topic in self.lessons
            for example in self._teaching.examples(case, self._full.get(case.topic), self.tokenizer, counts)
        ]

    def _unlabelled(self, cells: Sequence[tuple[str, Question]], most: int) -> Iterator[Example]:
        usable = [
            (content, question)
            for content, question in cells
            if part_of(content) is Part.TRAINING and (self.is_general or topic(question.text) in self.lessons)
        ]
        for filing, questions in self._material.filings_of(usable[:most], to_train_on=True):
            for question in (each for each in questions if fits(self.tokenizer, each.text)):
                ask, lesson = read_question(question.text, question.type)[0], self._full.get(topic(question.text))
                yield from self._teaching.unlabelled(filing, ask, lesson, self.tokenizer)

    def _lack(self) -> str:
        trainable, gate = (len(self._material.parts[part]) for part in (Part.TRAINING, Part.GATE))
        if not trainable:
            needed = f", and the gate needs {LEAST_LABELS - gate} more" * (gate < LEAST_LABELS)
            return f"all the labels are in held-out filings{needed}; label more filings"
        if self._request.task is Task.READ:
            return f"none of the {trainable} training labels marks an answer in prose; `train rank` learns from tables"
        return f"none of the {trainable} training labels marks an answer or a relevant passage"
