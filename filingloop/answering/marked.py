"""What a place that a person marked says: its words, and for a figure its value, unit and period."""

import re
from dataclasses import replace

from filingloop.answering import prose
from filingloop.answering.amounts import amounts_in, may_be_scaled, with_value
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.evidence import Candidate
from filingloop.answering.findings import Finding
from filingloop.answering.places import cell_at
from filingloop.answering.signs import signed
from filingloop.answering.timing import place as place_period
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.numbers import read_figure
from filingloop.documents.text import fold
from filingloop.models.reader import Span
from filingloop.schemas.document import Document, Range

CONTEXT = 600  # characters on each side, in which a sentence is looked for
_WORDS_BESIDE = 40  # characters beside a cell, from which a mark is a phrase that happens to hold a figure
_DECREASE = r"\b(?:decreas\w+|declin\w+|fell|fall(?:en)?|drop(?:ped)?|down|lower|reduc\w+)\b|下降|减少|降低|下滑"
_INCREASE = r"\b(?:increas\w+|gr[eo]w\w*|r[io]sen?|up|higher)\b|增[长加]|上升|提高"
_DIRECTION = re.compile(f"(?P<decrease>{_DECREASE})|{_INCREASE}")


def uncited(text: str) -> Finding:
    return Finding(text, 1, Range(0, 0), "")


def in_words(finding: Finding) -> Finding:
    return replace(finding, value=None, unit="", period=None)


def marked_at(document: Document, ask: Ask, place: Range) -> Finding:
    candidate = cell_at(document, place)
    if candidate and (ask.may_be_figure or place.end - place.start <= len(document.slice(candidate.cell))):
        beside = place.end - place.start - len(document.slice(candidate.cell))
        if beside <= max(_WORDS_BESIDE, len(candidate.row.label) + 3):
            return of_cell(document, ask, candidate)
    start = document.text.rfind("\n", 0, place.start) + 1
    end = document.text.find("\n", place.end) % (len(document.text) + 1)
    window = Range(max(start, place.start - CONTEXT), min(end, place.end + CONTEXT))
    finding, sentence = prose.quoted(document, window, Span(place.start - window.start, place.end - window.start, 0))
    if not ask.may_be_figure:
        if ask.expected is Expected.DATE or not read_figure(finding.text):
            return finding
        ask = replace(ask, expected=Expected.ANYTHING)
    # With no period to look for, the figure that was marked is never swapped for its neighbour.
    ask = replace(ask, is_taught=True)
    marked, _ = with_value(document, ask, None, finding, sentence)
    dated, _ = with_value(document, ask, place_period(ask.when, FiscalCalendar(document.profile)), finding, sentence)
    is_scale_unknown = any(may_be_scaled(document, amount) for amount in amounts_in(document, marked.place))
    if marked.value is not None and is_scale_unknown and not ask.is_per_share:
        return replace(in_words(marked), is_doubted=True)
    result = dated if dated.place == marked.place else marked
    if ask.change and result.value:
        amount = next(iter(amounts_in(document, result.place)), None)
        span = amount.place if amount else result.place
        if is_decrease(document.text[sentence.start : span.start], document.text[span.end : sentence.end]):
            return replace(result, value=-abs(result.value))
    return result


def is_decrease(prefix: str, suffix: str) -> bool:
    """Whether the text around a figure calls it a decrease: "fell by 5%", "a 5% decline"."""
    preceding = list(_DIRECTION.finditer(fold(prefix)))
    direction = _DIRECTION.match(fold(suffix).lstrip(" 的")) or (preceding[-1] if preceding else None)
    return bool(direction and direction["decrease"])


def of_cell(document: Document, ask: Ask, candidate: Candidate) -> Finding:
    _, row, cell = candidate
    value = signed(ask, candidate)
    value = cell.value if value is None else value
    text, evidence = document.slice(cell), document.slice(row)
    return Finding(text, 1, cell, evidence, value, cell.unit, cell.period, note=cell.ambiguity)
