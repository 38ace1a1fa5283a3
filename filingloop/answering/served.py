"""A model as it is served: its runtime, and what it has learned about particular questions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from filingloop.answering.ask import Ask
from filingloop.answering.confidence import Thresholds
from filingloop.answering.findings import Finding
from filingloop.answering.timing import without_time
from filingloop.documents.text import fold
from filingloop.models.catalog import read_lessons
from filingloop.models.encoder import load_encoder
from filingloop.models.ranker import Ranker
from filingloop.models.reader import Reader
from filingloop.models.table.model import TableModel, load_weights
from filingloop.models.tokenizer import Tokenizer
from filingloop.retrieval.terms import by_glossary, find_terms, use_glossary
from filingloop.schemas.answer import Trial
from filingloop.schemas.lessons import Lesson
from filingloop.schemas.model import ANSWERING, Language, ModelSet, ModelVersion, Subject, Task

_SHORTEST_WINDOW = 64  # tokens that a question must leave for the passage
_SHORT_QUESTION = 180  # bytes, each of which is a token at worst
_MOST_REMEMBERED = 20_000
# Words that searches leave out
_TELLING = re.compile(r"\b(?:who|whom|whose|when|where|why|which|to|from|by|against)\b|谁|哪")
_FILER = re.compile(r"\b(?:company|registrant|issuer|filer)(?:'s)?\b|公司的?")


@by_glossary
def topic(question: str) -> object:
    """Questions share a lesson only if they differ in nothing but their period, small words and usual synonyms."""
    words = _FILER.sub(" ", without_time(fold(question)))
    return (terms, *_TELLING.findall(words)) if (terms := find_terms(words)) else fold(question)


class Served:
    def __init__(self, version: ModelVersion, task: Task, threads: int) -> None:
        self.version, self._task, self._threads = version, task, threads
        self.lessons = read_lessons(version)
        self._by_topic = {topic(lesson.question): lesson for lesson in self.lessons.questions}
        self._results: dict[Any, Any] = {}  # row labels and boilerplate recur from one filing to the next

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.version, self._task)

    @cached_property
    def model(self) -> Any:
        if self._task is Task.TABLE:
            return TableModel(load_weights(self.version))
        kind = Ranker if self._task is Task.RANK else Reader
        return kind(self.tokenizer, load_encoder(self.version, self._task, self._threads))

    @cached_property
    def _fallback(self) -> Served:
        return Served(self.lessons.fallback, self._task, self._threads) if self.lessons.fallback else self

    def of(self, ask: Ask) -> tuple[Served, Lesson | None]:
        """The model that answers a question, and what it was taught about it."""
        if lesson := self._by_topic.get(topic(ask.question)):
            return self, lesson if lesson.cues or lesson.rows or lesson.form else None
        return self._fallback, None

    def run(self, items: Sequence[Any]) -> list[Any]:
        """Scores for a ranker's pairs, spans for a reader's readings, or derivations for a table model's inputs."""
        if self._task is Task.TABLE:
            return list(map(self.model.derive, items))
        if len(self._results) > _MOST_REMEMBERED:
            self._results.clear()
        if new := [each for each in dict.fromkeys(items) if each not in self._results]:
            found = self.model.score(new) if self._task is Task.RANK else self.model.read(new)
            self._results.update(zip(new, found, strict=True))
        return [self._results[each] for each in items]

    def sign(self, finding: Finding) -> Finding:
        return replace(finding, source=str(self.version))


class Lineup(NamedTuple):
    """The models for filings in one language."""

    reader: Served
    ranker: Served
    table: Served


class Models:
    def __init__(self, models: ModelSet, threads: int = 1) -> None:
        self.glossary = models.glossary
        use_glossary(self.glossary)
        self.served = {subject: Served(models.of(subject), subject.task, threads) for subject in ANSWERING}

    def lineup(self, language: Language) -> Lineup:
        return Lineup(*(self.served[Subject.of(task, "", language)] for task in (Task.READ, Task.RANK, Task.TABLE)))

    @property
    def tokenizer(self) -> Tokenizer:
        """The one that cuts an English filing's windows."""
        return self.served[Subject(Task.RANK)].tokenizer

    @property
    def thresholds(self) -> Thresholds:
        """At the default precision, and without the workspace's labels."""
        return _thresholds(tuple(trial for each in self.served.values() for trial in each.lessons.trials))


@lru_cache(maxsize=8)
def _thresholds(trials: tuple[Trial, ...]) -> Thresholds:
    return Thresholds(trials=trials)


@dataclass
class Request:
    model: Served
    items: Sequence[Any]


def is_short(question: str) -> bool:
    """Any model can hold it, so no tokenizer need be loaded to find out."""
    return len(question.encode(errors="replace")) <= _SHORT_QUESTION


def fits(tokenizer: Tokenizer, question: str) -> bool:
    return len(tokenizer.encode(question).ids) <= tokenizer.capacity - _SHORTEST_WINDOW
