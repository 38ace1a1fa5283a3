"""Stub periods: the predecessor's and the successor's parts of a year, a first period, or a transition period."""

import re
from dataclasses import replace

from filingloop.answering.ask import Ask
from filingloop.answering.evidence import Candidate, is_statement
from filingloop.answering.findings import Finding
from filingloop.answering.naming import naming_terms
from filingloop.answering.signs import signed
from filingloop.answering.timing import Wanted
from filingloop.answering.working import Operand, computed
from filingloop.documents.calendar import DAY, SLACK_DAYS, FiscalCalendar, add_months, same_close
from filingloop.documents.numbers import PERCENT, SHARES
from filingloop.documents.text import fold
from filingloop.models.table.expression import Expression
from filingloop.schemas.document import Cell, Document, Period, Row, Table

_STUB_WORDS = re.compile(
    r"\b(?:successor|predecessor|inception|incorporation|transition|period from|through)\b", re.IGNORECASE
)
_SUCCESSION = re.compile(r"\b(?:successor|predecessor|transition)(?: company)?\b")
_NON_ADDITIVE = re.compile(r"\b(?:average|per|rate|ratio|margin|number of)\b", re.IGNORECASE)


def find_stub_cells(table: Table, row: Row, target: Wanted, calendar: FiscalCalendar) -> list[Cell]:
    """The cells that stand in for `target` in a row that has none for it. They are never its value unchanged."""
    if not target.months:
        return []
    is_annual_statement = 12 in target.months and not calendar.is_interim and is_statement(table.title)
    flows = [(cell, cell.period) for cell in row.cells if cell.period and cell.period.start]
    stubs = [
        cell
        for cell, period in flows
        if same_close(period.end, target.end)
        and (is_annual_statement or (_STUB_WORDS.search(cell.heading) and period.months <= max(target.months)))
    ]
    if stubs or not is_annual_statement:
        return stubs
    # Before a change of year end, a fiscal year of the same name ended in another month.
    return [
        cell
        for cell, period in flows
        if period.months == 12 and period.end.year == target.year and abs((period.end - target.end).days) < 335
    ]


def is_stub(cell: Cell, target: Wanted) -> bool:
    """Whether the cell is a flow over other days than those of `target`."""
    period = cell.period
    if not period or not period.start or not target.months:
        return False
    if not target.fits(period):
        return True
    # Eleven and a half months round to twelve, but are not a year.
    is_whole = same_close(period.start - DAY, add_months(period.end, -period.months))
    is_asked_length = target.days is not None and abs((period.end - period.start).days + 1 - target.days) <= 1
    return bool(_STUB_WORDS.search(cell.heading)) and not is_whole and not is_asked_length


def is_partial_period(cell: Cell, target: Wanted) -> bool:
    """Whether the cell's heading marks it as a stub, and it lies within `target` without covering it."""
    period = cell.period
    if not period or not period.start or not target.months or not _STUB_WORDS.search(cell.heading):
        return False
    opening = add_months(target.end, -target.months[0])
    is_within = (opening - period.start).days < SLACK_DAYS and (period.end - target.end).days <= SLACK_DAYS
    return is_within and is_stub(cell, target)


def complete_period(document: Document, ask: Ask, target: Wanted, candidate: Candidate, finding: Finding) -> Finding:
    """The sum of the row's consecutive stub periods if they cover `target`; otherwise `finding`, doubted."""
    _, row, cell = candidate
    parts = _find_consecutive_parts(row, cell, target)
    values = [signed(ask, candidate._replace(cell=part)) for part in parts]
    is_additive = cell.unit not in (PERCENT, SHARES) and "/" not in cell.unit and not _NON_ADDITIVE.search(row.label)
    if len(parts) > 1 and is_additive and None not in values and not ask.change:
        operands = [
            Operand(value, part.unit, part.period, part, row) for value, part in zip(values, parts, strict=True)
        ]
        total = add_operands(document, operands)
        if total and cell.period and parts[-1].period:
            period = Period(cell.period.end, parts[-1].period.start)
            return replace(finding, text=total.text, value=total.value, period=period, formula=total.formula)
    return replace(finding, is_doubted=True, note=describe_stub(cell))


def describe_stub(cell: Cell) -> str:
    return f"the figure is for {cell.period}, which is not the period asked for"


def add_operands(document: Document, operands: list[Operand]) -> Finding | None:
    """Their sum, with a formula that cites each."""
    expression: Expression = 0
    for index in range(1, len(operands)):
        expression = ("+", expression, index)
    return computed(document, expression, operands)


def find_transition_doubt(document: Document, ask: Ask, cell: Cell) -> str:
    """Why the period of `cell` may not be the one that `ask` means, around a change of year end."""
    profile, question = document.profile, fold(ask.question)
    if "transition period" in question and not profile.is_transition and "transition" not in cell.heading.lower():
        return "the filing does not mark the figure as that of a transition period"
    dating = ask.when.dating
    is_bare_year = dating.year and not (dating.month or dating.quarter or re.search("fiscal|fy|transition", question))
    if profile.is_transition and is_bare_year and profile.figures_end and dating.year == profile.figures_end.year:
        return f"the year end changed, so two periods end in {dating.year}; give the end date in the question"
    return ""


def _find_consecutive_parts(row: Row, last: Cell, target: Wanted) -> list[Cell]:
    """From `last` backwards to the start of `target`. Empty if there is a gap."""
    opening = add_months(target.end, -target.months[0])
    if not last.period or not same_close(last.period.end, target.end):
        return []
    parts = [last]
    while (period := parts[-1].period) and period.start and not same_close(period.start - DAY, opening):
        preceding = [
            cell
            for cell in row.cells
            if cell.period
            and cell.period.start
            and cell.period.end == period.start - DAY
            and (cell.period.start - opening).days > -SLACK_DAYS
            and (cell.unit, _get_heading_terms(cell)) == (last.unit, _get_heading_terms(last))
        ]
        if not preceding:
            return []
        parts.append(min(preceding, key=lambda cell: str(cell.period)))
    return parts


def _get_heading_terms(cell: Cell) -> frozenset[str]:
    return naming_terms(_SUCCESSION.sub(" ", fold(cell.heading)))
