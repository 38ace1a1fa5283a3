"""Parses a typed or pasted answer: a figure, a quotation from the filing, or the reviewer's own words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from filingloop.answering.ask import Expected
from filingloop.answering.findings import Finding
from filingloop.answering.label_context import LabelContext
from filingloop.answering.marked import in_words, is_decrease, uncited
from filingloop.answering.marked_span import is_range_or_list, read_span
from filingloop.answering.typed_figure import resolve_figure
from filingloop.answering.typed_search import locate_figure, locate_text
from filingloop.documents.dates import DAY_OF_YEAR, is_year
from filingloop.documents.numbers import Figure, find_figures, read_typed
from filingloop.documents.text import fold, squeeze
from filingloop.schemas.document import Range
from filingloop.schemas.label import InvalidLabel

_NOTHING = re.compile(
    r"[-–—/?\s]+|n\.?/?a\.?|none|null|no answer|not (?:found|stated|applicable|available)|无", re.IGNORECASE
)
_SEVERAL_CELLS = re.compile(r"\d\)?%?[ $]*[\t\n][\s$(]*\d")
_AMBIGUOUS_SEPARATOR = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_SCALE_LETTER = re.compile(r"(?<![\w$€£.,])(\d[\d,]*\.\d+|\d[\d,]{2,}) ?([kmb])\b", re.IGNORECASE)
_SCALE_WORDS = {"k": "thousand", "m": "million", "b": "billion"}
_SCALE_NOTE = re.compile(r"[ ,(]*\bin (thousand|million|billion)s\b\)?", re.IGNORECASE)
_UNSCALED_UNIT = re.compile(r" ?(?:(?:day|week|month|year|unit)s?\b|(?:per|a|/) ?(?:\w+ )?share\b|天|/股)")
_NEGATIVE = re.compile(r"\b(?:loss|deficit|outflow|negative|minus)\b|亏损|净流出|负(?!债)")
_BOUND = re.compile(r"\b(?:than|up to|at (?:least|most)|plus|not|no)\b|[<>≤≥+]|不[超低少高]|以[上下]")


def read_typed_answer(context: LabelContext, typed: str, marks: Sequence[Finding], guess: Finding | None) -> Finding:
    """`marks` are the reviewer's own. `guess` is the prefilled mark, if it was left. Raises InvalidLabel."""
    ask, text = context.ask, squeeze(typed)
    if _NOTHING.fullmatch(text):
        raise InvalidLabel(f"{text!r} is not an answer; say “no answer” as such, or give 0 for nil")
    figure = None if _SEVERAL_CELLS.search(typed) else _parse_figure(context, text)
    if figure:
        return resolve_figure(context, text, figure, marks, guess)
    span = locate_text(context, text, guess.place if guess else None)
    if span:
        quotation = read_span(context, span)
        if not marks or quotation.value is not None:
            return quotation
    if ask.needs_figure and re.fullmatch(r"[\W\d]*\d[\W\d]*\w?", text):
        raise InvalidLabel(f"{text!r} cannot be read as a number")
    figure = None if span else _extract_figure(context, text)
    if figure:
        return resolve_figure(context, text, figure, marks, guess)
    return replace(in_words(marks[0]), text=text) if marks else uncited(text)


def _parse_figure(context: LabelContext, text: str) -> Figure | None:
    """None unless the whole of `text` is one figure."""
    is_identifier = not context.ask.needs_figure and (is_year(text) or re.fullmatch(r"0\d+", text))
    if not context.ask.may_be_figure or (is_identifier and not context.expects_figure):
        return None
    number_text = text.rstrip(".,;。")
    figure = read_typed(number_text)
    if figure and context.document.decimal_comma and _AMBIGUOUS_SEPARATOR.fullmatch(number_text):
        # "1.265" may be copied from the filing, or typed in the reviewer's own notation.
        readings = filter(None, [read_typed(number_text, decimal_comma=True), figure])
        figure = next((reading for reading in readings if locate_figure(context, text, reading)), None)
        if not figure:
            raise InvalidLabel(f"the separator in {text!r} may be a decimal point; type it with no thousands separator")
    return figure and _localize_currency(context, figure, text)


def _extract_figure(context: LabelContext, text: str) -> Figure | None:
    """The one figure among the reviewer's own words: "about $4.5 million", "down 5%", "45 days"."""
    normalized = _SCALE_NOTE.sub(r" \1", fold(text))
    normalized = _SCALE_LETTER.sub(lambda match: f"{match[1]} {_SCALE_WORDS[match[2]]}", normalized)
    figures = _find_amounts(normalized)
    if not figures or not context.expects_figure or context.ask.when.is_several or _BOUND.search(normalized[1:]):
        return None
    if is_range_or_list(normalized, len(figures)):
        return None
    if len(figures) > 1:
        raise InvalidLabel(f"{text!r:.80} has several figures and is not in the filing; type only the answer's figure")
    span, figure = figures[0]
    prefix, suffix = normalized[: span.start], normalized[span.end :]
    if re.search(r"[a-z]-$", prefix) or re.match(r"-?[a-z]", suffix):
        return None  # a name, such as "A-1" or "10-K"
    if figure.scale is None and _UNSCALED_UNIT.match(suffix):
        figure = figure._replace(scale=0)
    if context.ask.change:
        is_negative = is_decrease(prefix, suffix)
    else:
        is_negative = bool(_NEGATIVE.search(normalized)) and not _NEGATIVE.search(fold(context.ask.question))
    if is_negative or (prefix.endswith("(") and suffix.startswith(")") and context.ask.expected is not Expected.COUNT):
        figure = figure._replace(number=-abs(figure.number))
    return _localize_currency(context, figure, text)


def _find_amounts(text: str) -> list[tuple[Range, Figure]]:
    """The figures in `text`, except years, days of dates and quarter numbers."""
    dates = [range(*match.span()) for match in DAY_OF_YEAR.finditer(text)]
    return [
        (span, figure)
        for span, figure in find_figures(text)
        if not is_year(text[span.start : span.end]) and not any(span.start in date for date in dates)
    ]


def _localize_currency(context: LabelContext, figure: Figure, text: str) -> Figure:
    """The yen sign is also the yuan's."""
    return figure._replace(unit="CNY") if context.is_chinese and "¥" in fold(text) else figure
