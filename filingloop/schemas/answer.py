"""A question, and what one filing answers to it."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.document import Range

XBRL = "xbrl"  # the source of an answer that is the filer's own tag
SHEET_MARK = "filingloop answer sheet"  # in an exported workbook's properties
REPORT_MARK = "filingloop report"  # in a report's head


class AnswerType(StrEnum):
    NUMBER = "number"
    PERCENT = "percent"
    DATE = "date"
    TEXT = "text"

    @classmethod
    def stated(cls, name: str) -> AnswerType | None:
        """An empty name leaves the type to the wording."""
        return cls(name) if name else None


class Question(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    type: AnswerType | None = None  # None leaves it to the wording
    concept: str = ""  # an XBRL name
    document: str = ""  # the one filing to ask; empty asks them all


class Status(StrEnum):
    ANSWERED = "answered"
    NO_ANSWER = "no_answer"
    UNCERTAIN = "uncertain"
    FAILED = "failed"


class Route(StrEnum):
    """How an answer was reached. Each has its own calibration and thresholds."""

    TAG = "tag"  # the filer's XBRL tag
    COVER = "cover"
    FIGURE = "figure"  # one cell of a table
    SCHEDULE = "schedule"  # a row of a table of future years
    FORMULA = "formula"  # arithmetic on such cells, as the question words it
    TABLE = "table"  # the table-and-text model
    AMOUNT = "amount"  # a figure in a sentence
    FIRM = "firm"  # one of those that a passage names
    NAME = "name"  # an officer, or the parties
    PROSE = "prose"
    SHORT = "short"  # a text that is read whole
    TAUGHT = "taught"
    NOTHING = "nothing"  # no passage was even worth reading


class Answer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The columns of the sheet that depend on both the filing and the question."""

    status: Status
    answer: str = ""
    value: Decimal | None = None
    unit: str = ""
    period: str = ""
    candidate: str = ""
    confidence: float | None = None
    page: int | None = None
    start: int | None = None
    end: int | None = None
    evidence: str = ""
    formula: str = ""
    source: str = ""
    note: str = ""


class Prediction(Struct, frozen=True):
    """An answer, with what selection, review and calibration need to know of how it was reached."""

    answer: Answer  # at the default precision
    best: Answer  # the best guess in full, before any threshold. It is `uncertain` if none can make it `answered`.
    chance: float | None = None  # of the best guess; None where the cell failed
    rival: float = 0  # the chance of another answer. What is left is the chance of none.
    route: Route | None = None
    leads: tuple[Range, ...] = ()  # rows and windows that might hold the answer, the likeliest first
    clues: tuple[float, ...] = ()  # that its chances were worked out from
    guess: Range | None = None  # where the best guess stands, however unlikely

    @property
    def absent(self) -> float:
        return max(1 - (self.chance or 0) - self.rival, 0)


class Trial(Struct, frozen=True, array_like=True):
    """A prediction beside its label. Thresholds are fitted to these."""

    route: Route
    chance: float
    is_right: bool | None  # None where no threshold would make it `answered`
    absent: float  # the chance that there is no answer
    is_absent: bool
