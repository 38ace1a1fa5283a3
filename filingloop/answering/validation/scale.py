"""Checks that an amount has a scale where the filing's statements have one."""

from collections import Counter

from filingloop.answering.ask import Ask
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.documents.numbers import find_figures
from filingloop.schemas.document import Document, Range

# From this value on, an amount is plausible without a scale.
_MIN_PLAUSIBLE_AMOUNT = 10**7


def check_scale(filing: Filing, ask: Ask, finding: Finding) -> str:
    """Return a cause if `finding` is a small amount with no scale in a filing that reports in thousands or millions.

    Such a filing often states its scale once, for all its notes and prose.
    """
    is_amount = finding.unit.isupper() and not ask.is_per_share
    if not is_amount or not finding.value or abs(finding.value) >= _MIN_PLAUSIBLE_AMOUNT:
        return ""
    document = filing.document
    if not _is_unscaled(document, finding.place, abs(finding.value)):
        return ""
    statements = (table for table in document.tables if filing.judge.is_in_statement(table))
    cells = (row.cells[0] for table in statements for row in table.rows if row.cells and row.cells[0].unit.isupper())
    votes = Counter(_is_unscaled(document, cell, abs(cell.value)) for cell in cells if cell.value)
    return "the amount has no scale, though the statements have one" if votes[False] > votes[True] else ""


def _is_unscaled(document: Document, span: Range, magnitude: object) -> bool:
    printed = find_figures(document.slice(span), document.decimal_comma)
    return any(figure.scale is None and abs(figure.number) == magnitude for _, figure in printed)
