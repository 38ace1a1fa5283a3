"""A column of numbers as a spreadsheet saves it: with any decimal mark and grouping, or rounded to 1.28E+09."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from filingloop.documents.numbers import read_figure

_SCIENTIFIC = re.compile(r"[+-]?\d+(?:[.,]\d+)?[eE][+-]?\d\d?")
_LEADING_ZERO = re.compile(r"\D*0[.,]")  # no number begins with a group of thousands that is zero


class ParsedNumber(NamedTuple):
    text: str
    value: Decimal
    rounding: Decimal = Decimal(0)  # how far the original number may be from `value`
    alternative: Decimal | None = None  # the value with a decimal comma, if the column does not settle the mark


class NumberColumn:
    def __init__(self, cells: Iterable[str]) -> None:
        """The cells that are valid with only one decimal mark decide how "1.234" and "1,234" are read."""
        self._decimal_marks = {mark for cell in cells if len(values := _read_by_mark(cell)) == 1 for mark in values}

    def parse_number(self, text: str) -> ParsedNumber | None:
        values = _read_by_mark(text)
        if not values:
            return None
        if len(values) == 1 or values["."] == values[","]:
            value = next(iter(values.values()))
            # Excel writes only the digits that the column displays. Programs write a lower-case "e", and all digits.
            is_rounded = _SCIENTIFIC.fullmatch(text) and "E" in text
            return ParsedNumber(
                text, value, Decimal("0.5").scaleb(int(value.as_tuple().exponent)) if is_rounded else Decimal(0)
            )
        if len(self._decimal_marks) == 1:
            return ParsedNumber(text, values[next(iter(self._decimal_marks))])
        return ParsedNumber(text, values["."], alternative=values[","])


def _read_by_mark(text: str) -> dict[str, Decimal]:
    """The value of `text` for each decimal mark with which it is a number."""
    if _SCIENTIFIC.fullmatch(text):
        return {mark: Decimal(text.replace(",", ".")) for mark, other in (".,", ",.") if other not in text}
    zero = _LEADING_ZERO.match(text)
    marks = zero[0][-1] if zero else ".,"
    figures = {mark: read_figure(text, decimal_comma=mark == ",") for mark in marks}
    return {mark: figure.value for mark, figure in figures.items() if figure}
