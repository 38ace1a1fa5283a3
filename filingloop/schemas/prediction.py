"""Texts, and what classifiers, scorers and taggers make of them."""

from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.model import ModelVersion, Subject, Task

CLASS_SEPARATOR = "|"


class Split(StrEnum):
    """What of a filing is one text."""

    FILING = "filing"
    PARAGRAPH = "paragraph"
    SENTENCE = "sentence"


class Text(Struct, frozen=True, array_like=True):
    text: str
    id: str = ""  # a table's row has one
    page: int | None = None  # a part of a filing has these
    start: int | None = None
    key: str = ""  # of its label, where `text` is only its opening


class Entity(Struct, frozen=True, array_like=True):
    start: int
    end: int
    tag: str
    confidence: float = 1


class Reading(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a model, or a reviewer, says of one text."""

    classes: tuple[str, ...] = ()
    chances: dict[str, float] = {}  # of the likeliest classes
    words: tuple[str, ...] = ()  # that decided the classes
    score: float | None = None
    interval: tuple[float, float] | None = None
    entities: tuple[Entity, ...] = ()
    confidence: float | None = None  # None where there is no reading, and `note` says why
    note: str = ""


class PredictionRequest(Struct, frozen=True, kw_only=True):
    task: Task
    name: str  # that its labels are kept under
    model: ModelVersion
    split: Split
    explain: bool = False

    @property
    def subject(self) -> Subject:
        return Subject(self.task, self.name)


class Description(Struct, frozen=True, kw_only=True):
    """What a trained model of texts needs beside its weights."""

    task: Task
    name: str
    classes: tuple[str, ...] = ()  # or tags
    is_multi_label: bool = False
    languages: tuple[str, ...] = ()  # of its labels
    encoder: ModelVersion | None = None  # the model of which its own encoder is an unchanged copy
    # The rest calibrates it.
    trust: tuple[float, float] = (1, 0)  # the slope and the offset of a confidence's log-odds
    tolerance: float = 0  # how near to the truth a score counts as right
    bounds: tuple[float, float] = (0, 0)  # of the scores that it was taught
    spread: tuple[float, ...] = ()  # the weights of the clues to a score's error
    errors: tuple[float, ...] = ()  # each percentile of that error, as a multiple of what the clues foretold
