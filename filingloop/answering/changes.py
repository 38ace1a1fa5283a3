"""Differences and percentage changes between two periods of one row, in decimal arithmetic."""

import re
from dataclasses import replace

from filingloop.answering.ask import Ask, Change
from filingloop.answering.composing.comparisons import names_loss
from filingloop.answering.evidence import Candidate
from filingloop.answering.findings import Finding
from filingloop.answering.naming import naming_terms
from filingloop.answering.signs import signed
from filingloop.answering.timing import Wanted, place
from filingloop.answering.working import Operand, computed
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import INSTANT, days_in
from filingloop.documents.numbers import PERCENT
from filingloop.documents.text import fold
from filingloop.models.table.expression import Expression, growth
from filingloop.schemas.document import Cell, Document, Period

_EXPRESSIONS: dict[Change | None, Expression] = {
    Change.DIFFERENCE: ("-", 0, 1),
    Change.PERCENT: growth(0, 1),
    Change.BASIS_POINTS: ("*", ("-", 0, 1), "100"),
}
_FALL = re.compile(r"\b(?:decreased?|declined?|fall|fell|drop(?:ped)?|shr[iau]nk|go down|lower)\b|下降|下滑|减少|降低")
_RISE = re.compile(r"\b(?:increased?|rise|rose|grow|up|higher)\b|增[长加]|上[升涨]|提[高升]")
_RELATIVE = re.compile(r"\brelative (?:terms|change|increase|decrease)\b")
_NOT_A_FALL = "it asks how far the figure fell, but its value rose"
_CHANGE_IN_LOSS = 'a loss is negative, so a smaller loss is a positive change; ask for its "change" to get that'
_POINTS_OR_PERCENT = 'a percentage may change by points or by percent; say "percentage points" or "in relative terms"'


def as_change(document: Document, ask: Ask, wanted: Wanted | None, later: Candidate, level: Finding) -> Finding | None:
    """Turns the figure that was found for the later period into its change. None if the earlier one is not covered."""
    period = later.cell.period
    since = _earlier_period(ask, wanted, period, FiscalCalendar(document.profile)) if wanted and period else None
    earlier = cell_beside(later, since) if since else None
    new, old = level.value, signed(ask, later._replace(cell=earlier)) if earlier else None
    if earlier is None or new is None or old is None or (ask.change is Change.PERCENT and not old):
        cells = (cell for table in document.tables for row in table.rows for cell in row.cells)
        is_covered = since is None or any(since.fits(cell.period) for cell in cells)
        return replace(level, text="", value=None, confidence=min(level.confidence, 0.5)) if is_covered else None
    operands = [
        Operand(value, later.cell.unit, cell.period, cell, later.row)
        for value, cell in ((new, later.cell), (old, earlier))
    ]
    change = computed(document, _EXPRESSIONS[ask.change], operands)
    if not change:
        return None
    finding = replace(level, text=change.text, value=change.value, unit=change.unit, formula=change.formula)
    note = check_change(ask.question, finding, ask.change is Change.PERCENT, later.cell.unit)
    return replace(finding, is_doubted=True, note=note) if note else finding


def check_change(question: str, change: Finding, is_relative: bool, item_unit: str) -> str:
    """Returns why `change` would mislead as the answer to `question`, or "". `item_unit` is the changing item's."""
    text = fold(question)
    if is_relative and item_unit == PERCENT and not _RELATIVE.search(text):
        return _POINTS_OR_PERCENT
    if names_loss(text) and bool(_FALL.search(text)) != bool(_RISE.search(text)):
        return _CHANGE_IN_LOSS
    if (change.value or 0) > 0 and _FALL.search(text) and not _RISE.search(text):
        return _NOT_A_FALL
    return ""


def _earlier_period(ask: Ask, wanted: Wanted, later: Period, calendar: FiscalCalendar) -> Wanted | None:
    """The period that a change is measured from. It is as long as the later one."""
    since = ask.since
    earlier: Wanted | None
    if since is None and not later.start and ask.when.dating.days == days_in(3):
        earlier = wanted.moved(-3)  # a balance's change "in the quarter"
    elif since is None and not later.start and calendar.is_interim and calendar.year_end:
        earlier = replace(wanted, end=calendar.year_end)  # an interim balance sheet compares with the year's end
    elif since is None or (since.years_back and ask.when.dating.names_year):
        earlier = wanted.moved(-12 * (since.years_back if since else 1))
    elif since.quarters_back:
        earlier = wanted.moved(-3)
    else:
        length = since.dating.days if since.dating.days not in (None, INSTANT) else ask.when.dating.days
        if later.start and not since.dating.year:
            length = ask.when.dating.days  # "from the prior fiscal year" of a quarter means the same quarter
        earlier = place(replace(since, dating=since.dating._replace(days=length)), calendar)
    return earlier and replace(earlier, months=(later.months,))


def cell_beside(later: Candidate, wanted: Wanted) -> Cell | None:
    """The cell of the same row, and under the same heading but for its period."""
    heading = naming_terms(later.cell.heading)
    cells = (cell for cell in later.row.cells if wanted.fits(cell.period) and cell is not later.cell)
    return next(
        (cell for cell in cells if cell.unit == later.cell.unit and naming_terms(cell.heading) == heading), None
    )
