"""Finds the figure that answers the question in a marked or pasted span, such as a whole sentence or table row."""

import re
from collections.abc import Sequence
from dataclasses import replace

from filingloop.answering.amounts import amounts_in, fitting_amounts, with_value
from filingloop.answering.findings import Finding
from filingloop.answering.label_context import LabelContext
from filingloop.answering.marked import in_words, marked_at, of_cell
from filingloop.answering.places import find_cells
from filingloop.documents.numbers import PERCENT
from filingloop.retrieval.terms import find_terms
from filingloop.schemas.document import Range
from filingloop.schemas.label import InvalidLabel

_RANGE = re.compile(r"\b(?:rang\w+|between)\b|^(?!.*\bfrom\b).*[\d%元] ?(?:to|[-–~至]) ?[$€£]?\d", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;] |[，；]")
_MIN_SENTENCE_LETTERS = 8


def read_span(context: LabelContext, span: Range) -> Finding:
    """Raises InvalidLabel if the question expects a figure, and its value cannot be determined."""
    finding = marked_at(context.document, context.ask, span)
    cells = find_cells(context.document, span)
    if not context.ask.may_be_figure or (finding.value is not None and (not cells or finding.place == cells[0].cell)):
        return finding
    figures = read_figures(context, span)
    if not figures or context.ask.when.is_several or (not cells and is_range_or_list(finding.text, len(figures))):
        return in_words(finding)
    is_figure = context.expects_figure or finding.is_doubted or _names_subject(context, span)
    if not is_figure and not cells:
        return in_words(finding)
    if cells and (context.ask.change or not (is_figure or context.compute_coverage(find_terms(finding.text)))):
        candidates: Sequence[Finding] = []  # the answer may be the row's label, or be computed from its cells
    else:
        candidates = _filter_figures(context, figures, is_in_table=bool(cells))
    if not candidates or (len(candidates) > 1 and not _have_same_value(candidates)):
        printed = ", ".join(figure.text for figure in figures[:4])
        raise InvalidLabel(f"it contains several figures ({printed}); mark or type only the one that is the answer")
    if candidates[0].is_doubted:
        raise build_scale_error(candidates[0].text)
    return candidates[0]


def read_figures(context: LabelContext, span: Range) -> list[Finding]:
    """Each figure in `span`. One whose scale is unknown has `is_doubted` set and no value."""
    document, ask = context.document, context.ask
    if cells := find_cells(document, span):
        return [of_cell(document, ask, candidate) for candidate in cells]
    findings = (marked_at(document, ask, amount.place) for amount in amounts_in(document, span))
    return [finding for finding in findings if finding.value is not None or finding.is_doubted]


def is_range_or_list(text: str, figure_count: int) -> bool:
    """Whether several figures are one answer together: "5% to 7%", "$12 million and $11 million"."""
    words = re.sub(r"(?i)thousand|[mb]illion|and|[万亿元]", "", text)
    return figure_count > 1 and (bool(_RANGE.search(text)) or sum(map(str.isalpha, words)) < _MIN_SENTENCE_LETTERS)


def build_scale_error(text: str) -> InvalidLabel:
    return InvalidLabel(
        f"the scale of {text!r} is unclear, since the filing prints amounts in thousands or millions;"
        ' type it with its scale ("324 million"), or in full with its unit ("324 USD")'
    )


def _have_same_value(figures: Sequence[Finding]) -> bool:
    return figures[0].value is not None and all(figure.value == figures[0].value for figure in figures)


def _names_subject(context: LabelContext, span: Range) -> bool:
    """Whether a clause has both an amount and every term of the question, as in "our backlog was $5 million"."""
    document = context.document
    amounts = [document.slice(amount) for amount in fitting_amounts(document, context.ask, span)]
    return any(
        context.compute_coverage(find_terms(clause, loose=True)) == 1 and any(amount in clause for amount in amounts)
        for clause in _CLAUSE_END.split(document.slice(span))
    )


def _filter_figures(context: LabelContext, figures: Sequence[Finding], *, is_in_table: bool) -> Sequence[Finding]:
    """Narrows `figures` by unit, then by period, then by subject. A filter that would leave none is skipped."""
    document, ask = context.document, context.ask
    figures = [figure for figure in figures if (figure.unit == PERCENT) == context.expects_percent] or figures
    if is_in_table:
        return [figure for figure in figures if context.is_requested(figure.period)] or figures
    figures = [figure for figure in figures if any(fitting_amounts(document, ask, figure.place))] or figures
    figures = [figure for figure in figures if _is_requested_amount(context, figure)] or figures
    return [figure for figure in figures if _follows_subject(context, figure)] or figures


def _is_requested_amount(context: LabelContext, figure: Finding) -> bool:
    """Whether its sentence gives it for the requested period, and as a level unless a change is requested."""
    document = context.document
    start = document.text.find(figure.evidence, max(figure.place.end - len(figure.evidence), 0))
    sentence, ask = Range(start, start + len(figure.evidence)), replace(context.ask, is_taught=True)
    dated, is_supported = with_value(document, ask, context.requested_period, figure, sentence)
    return is_supported and dated.place == figure.place


def _follows_subject(context: LabelContext, figure: Finding) -> bool:
    """Whether the question's terms stand between the previous figure and this one."""
    document = context.document
    start = document.text.find(figure.evidence, max(figure.place.end - len(figure.evidence), 0))
    earlier = amounts_in(document, Range(start, figure.place.start))
    prefix = document.text[earlier[-1].place.end if earlier else start : figure.place.start]
    return context.compute_coverage(find_terms(prefix, loose=True)) == 1
