"""Applies the figure route's checks of notation, basis and period to the findings of the other routes."""

import re

from filingloop.answering.ask import Ask
from filingloop.answering.basis import get_basis_index
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.answering.places import cell_at
from filingloop.answering.stubs import describe_stub, is_partial_period
from filingloop.answering.timing import place
from filingloop.documents.dates import has_swappable_date
from filingloop.documents.notation import AMBIGUOUS_DATE, AMBIGUOUS_NUMBER, is_ambiguous_number
from filingloop.documents.text import fold
from filingloop.schemas.document import DateOrder

_SUCCESSION_PERIOD = re.compile(r"\b(successor|predecessor)\W{1,2}period")


def check_figure(filing: Filing, ask: Ask, finding: Finding) -> str:
    """Why a figure from the table model or the reader must not be `answered`; empty if nothing prevents it."""
    document = filing.document
    if finding.value is None:
        return ""
    candidate = cell_at(document, finding.place)
    if not candidate:
        if document.has_ambiguous_decimal_mark and is_ambiguous_number(finding.text, finding.unit):
            return AMBIGUOUS_NUMBER
        succession = _SUCCESSION_PERIOD.search(fold(finding.evidence))
        if succession and succession[1] not in fold(ask.question):
            return f"the sentence is about the {succession[1]} period, which may be a part of the year"
        is_dated = finding.period and has_swappable_date(finding.evidence)
        return AMBIGUOUS_DATE if is_dated and document.date_order is DateOrder.UNKNOWN else ""
    index = get_basis_index(filing.search)
    request, _ = index.read_request(ask)
    target = place(ask.when, filing.calendar)
    if target and not request.succession and is_partial_period(candidate.cell, target):
        return describe_stub(candidate.cell)
    return candidate.cell.ambiguity or index.find_mismatch(request, candidate)
