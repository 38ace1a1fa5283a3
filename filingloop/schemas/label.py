"""What a person says is right. A label keeps its own passages, so it outlives a new parser or window size."""

from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.answer import Answer, AnswerType
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Entity, Reading

REVIEWED = "reviewed"


class Verdict(StrEnum):
    GIVEN = "given"  # an answer, a relevance, classes, a score or tags
    NOT_IN_FILING = "not_in_filing"
    NOT_IN_PASSAGES = "not_in_passages"  # the filing may still have it


class Mark(Struct, frozen=True, omit_defaults=True):
    """Code points of a passage."""

    start: int
    end: int
    tag: str = ""


class Passage(Struct, frozen=True, omit_defaults=True):
    text: str
    start: int = 0  # where it stood in the filing's text
    marks: tuple[Mark, ...] = ()
    relevant: bool | None = None
    is_row: bool = False  # of a table, as the ranker sees one


class Label(Struct, frozen=True, kw_only=True, omit_defaults=True):
    task: Task
    verdict: Verdict = Verdict.GIVEN
    question: str = ""
    type: AnswerType | None = None
    concept: str = ""  # the question's XBRL concept
    content: str = ""  # the filing's key in the file store
    document: str = ""  # its path, for people
    passages: tuple[Passage, ...] = ()
    typed: str = ""  # an answer that is not marked: a computed value, or words from elsewhere in the filing
    classes: tuple[str, ...] = ()
    score: float | None = None
    model: str = ""  # the name of the classifier, scorer or tagger that it teaches
    row: Answer | None = None  # what the sheet shows in place of the model's answer
    guess: Answer | None = None  # the prediction that a reviewer corrected and left in part; `settled` consumes it
    is_from_file: bool = False  # and not from a labelling page
    is_chosen: bool = False  # picked for being doubtful or wrong, so it cannot judge a model fairly

    @property
    def marked(self) -> list[str]:
        return [passage.text[mark.start : mark.end] for passage in self.passages for mark in passage.marks]

    @property
    def text(self) -> str:
        """That a classifier, scorer or tagger is to read."""
        return self.passages[0].text

    @property
    def names(self) -> set[str]:
        """Its classes or tags."""
        return {*self.classes, *(mark.tag for passage in self.passages for mark in passage.marks)}

    @property
    def reading(self) -> Reading:
        entities = tuple(Entity(mark.start, mark.end, mark.tag) for mark in self.passages[0].marks)
        return Reading(classes=self.classes, score=self.score, entities=entities, confidence=1)


class InvalidLabel(Exception):
    """One label is set aside, with this as the reason. The others are taken."""
