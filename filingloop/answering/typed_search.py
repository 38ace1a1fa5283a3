"""Finds where a filing prints a typed answer. An occurrence that may be a coincidence is not cited."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from filingloop.answering.amounts import amounts_in
from filingloop.answering.evidence import Candidate
from filingloop.answering.findings import Finding
from filingloop.answering.label_context import LabelContext
from filingloop.answering.marked import marked_at, of_cell
from filingloop.answering.naming import mentioned_terms
from filingloop.answering.places import find_cells, find_occurrences, is_overlapping
from filingloop.documents.numbers import DOLLAR, PERCENT, Figure, find_figures, read_figure
from filingloop.documents.text import fold
from filingloop.retrieval.terms import find_terms
from filingloop.schemas.document import Document, Range
from filingloop.schemas.label import InvalidLabel

# A filing prints these beside every check box, so no occurrence is evidence by itself.
_BOOLEAN = re.compile(r"(?:yes|no|y|n|true|false|是的?|否|不是|有|没有|不?适用)\W*")
_MIN_PHRASE_LENGTH, _MIN_FIGURE_PHRASE_LENGTH = 12, 30  # in UTF-8 bytes, so a Chinese character counts as three
_CONTEXT_LENGTH = 200


class _Match(NamedTuple):
    finding: Finding
    coverage: float  # of the question's terms, by its row with its captions, or by its sentence
    label_coverage: float  # by the row's label alone


def locate_text(context: LabelContext, text: str, guess: Range | None) -> Range | None:
    """The occurrence that overlaps `guess`, or else the one whose surroundings have most of the question's terms."""
    if _BOOLEAN.fullmatch(fold(text)):
        return None
    filing_text = context.document.text
    spans = find_occurrences(filing_text, text) or find_occurrences(filing_text, text.rstrip(".。"))

    def compute_coverage(span: Range) -> float:
        surroundings = filing_text[max(span.start - _CONTEXT_LENGTH, 0) : span.end + _CONTEXT_LENGTH // 2]
        return context.compute_coverage(find_terms(surroundings, loose=True))

    if overlapping := [span for span in spans if guess and is_overlapping(span, guess)]:
        return overlapping[0]
    best = max(spans, key=lambda span: (compute_coverage(span), context.is_displayed(span)), default=None)
    if best is None or compute_coverage(best):
        return best
    # With none of the question's terms nearby, a date or a phrase such as "about $5 million" is a coincidence.
    has_figure = any(map(str.isdigit, text)) and not find_cells(context.document, best)
    min_length = _MIN_FIGURE_PHRASE_LENGTH if has_figure else 0 if len(spans) == 1 else _MIN_PHRASE_LENGTH
    return best if len(text.encode()) >= min_length else None


def locate_figure(context: LabelContext, text: str, figure: Figure) -> Finding | None:
    """The cell or the amount in a sentence that `figure` was copied from.

    Raises InvalidLabel if equally good matches differ in scale.
    """
    matches = [*_match_cells(context, figure), *_match_amounts(context, figure)]
    is_unanimous = len({abs(match.finding.value or 0) for match in matches}) == 1
    related = [match for match in matches if _is_related(context, match, is_unanimous=is_unanimous)]
    if not related:
        return None

    def get_rank(match: _Match) -> tuple[float, bool]:
        return match.coverage, context.is_requested(match.finding.period)

    best_rank = max(map(get_rank, related))
    best = [match for match in related if get_rank(match) == best_rank]
    values = sorted({abs(match.finding.value or Decimal(0)) for match in best})
    if len(values) > 1 and figure.scale is None:
        raise InvalidLabel(
            f"the scale of {text!r} is unclear, since the filing prints it for both {values[0]:,f} and {values[-1]:,f};"
            ' type it with its scale ("324 million"), or in full with its unit ("324 USD")'
        )
    return max(best, key=lambda match: (match.label_coverage, context.is_displayed(match.finding.place))).finding


def is_copy(document: Document, figure: Figure, source: Finding) -> bool:
    """Whether `figure` is `source` as printed, in full, or rounded to a scale word ("$1.28 billion"). Signs aside."""
    if source.value is None or not _is_unit_compatible(figure.unit, source.unit):
        return False
    if figure.scale is None:
        printed = read_printed_number(document, source)
        return abs(figure.number) in (abs(source.value), None if printed is None else abs(printed))
    _, digits, exponent = figure.number.as_tuple()
    is_rounded = figure.scale > 0 and len(digits) >= 3
    tolerance = Decimal(5).scaleb(int(exponent) + figure.scale - 1) if is_rounded else 0
    return abs(abs(figure.value) - abs(source.value)) <= tolerance


def read_printed_number(document: Document, finding: Finding) -> Decimal | None:
    """Its number before any scale: 4.5 of "$4.5 million"."""
    figures = (figure for _, figure in find_figures(finding.text, document.decimal_comma))
    figure = read_figure(finding.text, document.decimal_comma) or next(figures, None)
    return figure.number if figure and finding.value is not None else None


def _is_unit_compatible(typed_unit: str, unit: str) -> bool:
    if not typed_unit or not unit:
        return typed_unit != PERCENT
    currency = unit.removesuffix("/share")
    return currency.isupper() if typed_unit == DOLLAR else typed_unit == currency


def _match_cells(context: LabelContext, figure: Figure) -> Iterator[_Match]:
    document = context.document
    for table in document.tables:
        for row in table.rows:
            for cell in row.cells:
                if is_copy(document, figure, Finding(document.slice(cell), 1, cell, "", cell.value, cell.unit)):
                    label_terms = mentioned_terms(row.label)
                    terms = label_terms.union(*map(mentioned_terms, (row.group, table.title, cell.heading)))
                    finding = of_cell(document, context.ask, Candidate(table, row, cell))
                    yield _Match(finding, context.compute_coverage(terms), context.compute_coverage(label_terms))


def _match_amounts(context: LabelContext, figure: Figure) -> Iterator[_Match]:
    document = context.document
    # Parsing every paragraph's amounts is slow, so those that lack the significant digits are skipped.
    digits = re.compile(r"\D?".join(map(str, figure.number.normalize().as_tuple().digits)))
    for paragraph in document.paragraphs:
        if not digits.search(document.text, paragraph.start, paragraph.end) or find_cells(document, paragraph):
            continue
        for amount in amounts_in(document, paragraph):
            if abs(amount.figure.number) == abs(figure.number) or abs(amount.figure.value) == abs(figure.value):
                finding = marked_at(document, context.ask, amount.place)
                if is_copy(document, figure, finding):
                    yield _Match(finding, context.compute_coverage(find_terms(finding.evidence, loose=True)), 0)


def _is_related(context: LabelContext, match: _Match, *, is_unanimous: bool) -> bool:
    """The fewer of the question's terms a match has, the more digits it needs to be no coincidence."""
    if match.coverage == 1:
        return True
    number = read_printed_number(context.document, match.finding) or Decimal(0)
    digit_count, significant_count = len(number.as_tuple().digits), len(number.normalize().as_tuple().digits)
    is_requested = context.is_requested(match.finding.period)
    if context.is_computed:
        return is_unanimous and significant_count >= 5
    if match.coverage >= 0.5:
        return significant_count >= 3 or (is_requested and digit_count >= 2)
    if not is_unanimous or significant_count < 3:
        return False
    if match.coverage or context.is_displayed(match.finding.place):
        return is_requested or digit_count >= 4
    return digit_count >= 5 or (is_requested and digit_count >= 4)
