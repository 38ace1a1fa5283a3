"""What a trained version has learned beside its weights. It is stored with the version, as `lessons.json`."""

from msgspec import Struct

from filingloop.schemas.answer import Trial
from filingloop.schemas.model import Language, ModelVersion

Weights = tuple[tuple[float, ...], ...]


class Lesson(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where one question's answers stand, and what they look like. With few labels it holds only the question."""

    question: str
    # For a ranker
    rows: tuple[str, ...] = ()  # the names of the table rows that reviewers chose, the commonest first
    passed_over: tuple[str, ...] = ()  # and of likely rows that they never chose
    # For a table model
    form: str = ""  # the arithmetic that gave the labels' values
    operands: tuple[tuple[str, int], ...] = ()  # the name of each one's row, and how many years back it is
    # For a reader
    cues: dict[str, float] = {}  # what each term or position adds to the log-odds that a window holds the answer
    window: int = 0  # tokens
    longest: int = 0  # tokens of an answer
    answered: float = 0.5  # the share of filings that have an answer
    units: tuple[str, ...] = ()  # of those answers that are figures
    in_tables: bool = False  # some of its answers stand in tables


class Lessons(Struct, frozen=True, kw_only=True, omit_defaults=True):
    language: Language | None = None  # of the filings that it was trained for
    questions: tuple[Lesson, ...] = ()
    # Training on a few questions shows nothing about the others, so they stay with the model that had them.
    fallback: ModelVersion | None = None
    calibration: Weights = ()  # from a taught answer's clues to its chances
    trials: tuple[Trial, ...] = ()  # its calibration labels, which its thresholds are fitted to
