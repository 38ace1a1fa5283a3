"""A filing as one immutable text. Everything else is a range of code points in it."""

from bisect import bisect_right
from datetime import date
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

DAYS_A_MONTH = 365.25 / 12


class Record(Struct, frozen=True, array_like=True, gc=False):
    """A long filing holds tens of thousands of these, so they are compact and not tracked by the collector."""


class DateOrder(StrEnum):
    """The order of day and month in a numeric date such as 05/04/2025."""

    MONTH_FIRST = "month_first"
    DAY_FIRST = "day_first"
    UNKNOWN = "unknown"


class Range(Record, frozen=True):
    start: int
    end: int


class Period(Record, frozen=True):
    """The days from `start` to `end`, both included; without a start, the close of that one day."""

    end: date
    start: date | None = None

    @property
    def months(self) -> int:
        return round(((self.end - self.start).days + 1) / DAYS_A_MONTH) if self.start else 0

    def __str__(self) -> str:
        return f"{self.start}/{self.end}" if self.start else str(self.end)


class Cell(Range, frozen=True):
    """A figure in a table."""

    value: Decimal  # in full, with its sign and scale
    unit: str  # an ISO currency, "USD/share", "shares", "%", or empty where the table does not say
    period: Period | None
    heading: str  # the headings above it, from the top down
    ambiguity: str = ""  # why `value` or `period` may be misread; such a cell is never `answered`


class Row(Range, frozen=True):
    label: str
    group: str  # the caption that the row stands under, such as "Current assets"
    cells: tuple[Cell, ...]


class Slot(Range, frozen=True):
    """Any text in a table, and the columns that it is printed across."""

    left: int
    right: int  # the first column past it


class Table(Range, frozen=True):
    title: str
    rows: tuple[Row, ...]  # only those that hold figures
    lines: tuple[tuple[Slot, ...], ...]


class Section(Range, frozen=True):
    path: tuple[str, ...]  # ("PART II", "Item 7. Management's Discussion and Analysis")


class Fact(Range, frozen=True):
    """Text that the filer tagged in inline XBRL."""

    concept: str
    value: Decimal | None  # None for a fact that is not a number
    unit: str
    period: Period | None
    dimensions: tuple[str, ...]  # members that narrow it to a segment, a class of stock and so on
    text: str = ""  # the value of a fact that is not a number: transformed, with continuations and without exclusions


class Profile(Record, frozen=True):
    """What a filing says of itself. Whatever it does not state is empty."""

    company: str = ""
    cik: str = ""
    form: str = ""
    period_end: date | None = None
    fiscal_year_end: date | None = None  # the latest one on or before `figures_end`
    fiscal_year: int | None = None  # the filer's name for that year: a retailer's 2024 ends in February 2025
    figures_end: date | None = None  # where its latest figures end: `period_end`, or else what its tables show
    is_transition: bool = False  # it covers the months from `fiscal_year_end` to a new year end, `figures_end`


class Document(Record, frozen=True):
    text: str
    profile: Profile
    page_starts: tuple[int, ...]
    sections: tuple[Section, ...]
    paragraphs: tuple[Range, ...]  # the text outside tables, and rows that hold words as well as figures
    tables: tuple[Table, ...]
    facts: tuple[Fact, ...]
    note: str = ""  # what could not be read; every row of the sheet repeats it
    dollar: str = "USD"  # the currency that a plain "$" stands for
    decimal_comma: bool = False  # its figures are printed as 1.234,5
    has_ambiguous_decimal_mark: bool = False  # nothing shows whether "1.234" in its prose is a decimal or an integer
    date_order: DateOrder = DateOrder.MONTH_FIRST

    def slice(self, place: Range) -> str:
        return self.text[place.start : place.end]

    def page_at(self, offset: int) -> int:
        """The page that an offset lies on, counted from 1."""
        return bisect_right(self.page_starts, offset)

    def section_at(self, offset: int) -> tuple[str, ...]:
        index = bisect_right(self.sections, offset, key=lambda section: section.start)
        return self.sections[index - 1].path if index else ()
