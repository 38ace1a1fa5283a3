"""Reads one table: each figure with its row, period, unit and scale."""

import re
from itertools import pairwise

from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import INSTANT, UNDATED, Dating, days_in, has_swappable_date
from filingloop.documents.notation import AMBIGUOUS_DATE, AMBIGUOUS_NUMBER, Notation, is_ambiguous_number
from filingloop.documents.tables.columns import Column
from filingloop.documents.tables.draft import Draft, Place
from filingloop.documents.tables.periods import RollForward, cell_period, is_balance, row_dating
from filingloop.documents.tables.units import TableUnits
from filingloop.documents.text import has_chinese
from filingloop.schemas.document import Cell, DateOrder, Period, Row, Slot, Table

_FLOW_STATEMENT = re.compile(
    r"(?:income|cash flows?) statement|statements? of (?:operations|income|earnings|profit|cash)"
    r"|(?:利[润潤]|分配|[损損]益|流量)表(?!.*(?:[负負][债債]|指[标標]))",
    re.IGNORECASE,
)


def read_table(draft: Draft, calendar: FiscalCalendar, dollar: str, notation: Notation) -> Table:
    """`dollar` is the currency that "$" stands for in this filing."""
    periods, units = _TablePeriods(draft, calendar), TableUnits(draft, dollar)
    rows = []
    for number, place in enumerate(draft.places):
        cells = []
        for entry in place.line.values:
            if entry.figure:
                column = draft.column(place.stack, entry)
                value, unit = units.read(entry.figure, entry.left, place, column)
                period = periods.read(number, place, column)
                ambiguity = ""
                if notation.is_ambiguous and is_ambiguous_number(entry.text, unit):
                    ambiguity = AMBIGUOUS_NUMBER
                elif notation.date_order is DateOrder.UNKNOWN and _has_ambiguous_period(draft, place, column):
                    ambiguity = AMBIGUOUS_DATE
                end = entry.start + len(entry.text)
                cells.append(Cell(entry.start, end, value, unit, period, column.heading, ambiguity))
        if cells:
            rows.append(Row(place.line.start, place.line.end, place.line.label, place.group, tuple(cells)))
    lines = tuple(
        tuple([Slot(each.start, each.start + len(each.text), each.left, each.right) for each in line.entries])
        for line in draft.lines
    )
    return Table(draft.lines[0].start, draft.lines[-1].end, draft.title, tuple(rows), lines)


def _has_ambiguous_period(draft: Draft, place: Place, column: Column) -> bool:
    title = "" if column.dating.month else draft.title
    return has_swappable_date(f"{column.heading} {place.line.label} {place.group} {title}")


class _TablePeriods:
    def __init__(self, draft: Draft, calendar: FiscalCalendar) -> None:
        self._dating, self._calendar = draft.dating, calendar
        self._known: dict[tuple[Dating, Dating], Dating] = {}
        self._movements = RollForward()
        labels = [place.line.label for place in draft.places]
        balances = [number for number, label in enumerate(labels) if row_dating(label).days == INSTANT]
        for number in balances:
            if period := cell_period(labels[number], "", UNDATED, calendar, instant=True):
                self._movements.add(number, period)
        self._has_movements = len(balances) > 1 or any("eginning" in label for label in labels)
        self._of_flows = self._has_movements or bool(_FLOW_STATEMENT.search(draft.title))
        months = sorted({column.month for column in draft.columns_dated() if column.month and column.days is None})
        self._by_quarter = len(months) > 2 and all(later - earlier in (2, 3, 4) for earlier, later in pairwise(months))
        self._two_years = len({dating.year for dating in draft.datings()} - {None}) < 3 and not calendar.is_interim

    def read(self, row: int, place: Place, column: Column) -> Period | None:
        label = place.line.label
        is_movement = not column.dating.names_year and row_dating(label).days != INSTANT
        if is_movement and (between := self._movements.between(row)):
            return between
        key = column.dating, place.dating
        if key not in self._known:
            around = column.dating.over(place.dating).over(self._dating)
            self._known[key] = around._replace(days=None) if self._has_movements and around.days == INSTANT else around
        around = self._known[key]
        if around.quarter and not around.names_year and "季" in column.heading:
            around = around._replace(years_back=0)  # an annual report's own quarters
        if self._by_quarter and column.dating.days is None and not is_balance(label):
            around = around._replace(days=days_in(3))  # columns that are dated a quarter apart
        instant = not self._of_flows and (bool(around.month) or self._seems_balance(place))
        if has_chinese(label) and not self._of_flows and (is_held := is_balance(label)) is not None:
            # Chinese summaries put balances and flows under the same headings.
            instant, is_at_odds = is_held, around.days is not None and is_held != (around.days == INSTANT)
            if is_at_odds:
                is_year = around.year and not (around.month or around.quarter)
                around = around._replace(days=None, quarter=4 if is_year else around.quarter)
        return cell_period(label, column.heading, around, self._calendar, instant)

    def _seems_balance(self, place: Place) -> bool:
        """Under bare years. Balances are usually shown for two years, and flows for three."""
        label, caption = is_balance(place.line.label), is_balance(place.group)
        if self._two_years:
            return (caption if label is None else label) is not False
        return bool(label) and caption is not False
