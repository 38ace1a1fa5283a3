"""Excel number formats, as far as they change the meaning of a stored number."""

import operator
import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from filingloop.documents.numbers import SCALE_WORDS, any_of

_TOKEN = re.compile(r'"[^"]*"|[\\!_*].|\[[^\]]*\]|.', re.DOTALL)
_CURRENCY = re.compile(r"\[\$([^-\]]*)|([$€£¥])")
_CONDITION = re.compile(r"\[([<>=]{1,2})\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
_SUFFIX_SCALES = SCALE_WORDS | {"k": 3, "m": 6, "mil": 6, "mln": 6, "mio": 6, "b": 9, "bln": 9, "cr": 7}
_SUFFIX = re.compile(rf"\W*({any_of(_SUFFIX_SCALES)})s?(?:eur|usd|gbp|sek|chf)?(?![a-z²])")
_SCALE_NAMES = {
    3: " thousand",
    4: "万",
    5: " lakh",
    6: " million",
    7: " crore",
    8: "亿",
    9: " billion",
    12: " trillion",
}
_PLACEHOLDERS = ("0", "#", "?")
_LITERAL_POINTS = ("\\.", "!.", '"."')


class _Section(NamedTuple):
    """One of the parts of a number format, which semicolons separate."""

    code: str
    pattern: str  # the code without its literal text
    divisor_scale: int  # the displayed number is the stored number divided by ten to this power
    suffix: str  # the literal text after the digits, in lower case


def format_stored_number(value: float, number_format: str) -> str:
    """Formats `value` at its stored scale. 0.241 formatted as a percentage is "24.1%"."""
    number = Decimal(f"{value:.15g}")
    return _format_digits(number, _select_section(number, number_format))


def format_displayed_number(value: float, number_format: str, stated_scales: Collection[int]) -> str:
    """Formats `value` at its displayed scale, without rounding. `stated_scales` are those of the worksheet's headings.

    A scaled number gets its own scale word, which takes precedence over any heading, so the scale applies only once.
    """
    number = Decimal(f"{value:.15g}")
    section = _select_section(number, number_format)
    if number and not section.code:
        return ""
    displayed = number.scaleb(-section.divisor_scale).normalize() if section.divisor_scale else number
    digits = _format_digits(displayed, section)
    if "%" in section.pattern:
        return digits
    if section.suffix.strip(" )") == "%":
        return f"{digits}%"
    if 1 <= abs(displayed) < 1000 and re.search(r"\.\d{3}$", digits):
        digits += "0"  # in a document, the point of "73.412" could also separate thousands
    if suffix := _SUFFIX.match(section.suffix):
        return digits + _SCALE_NAMES.get(_SUFFIX_SCALES[suffix[1]], f" {suffix[1]}")
    if stated_scales and section.divisor_scale not in stated_scales:
        return digits  # for example, thousands are stored and the heading is for the millions that are displayed
    return digits + _SCALE_NAMES.get(section.divisor_scale, "")


def _format_digits(number: Decimal, section: _Section) -> str:
    if "%" in section.pattern:
        return f"{(100 * number).normalize():f}%"
    if len(section.code) > 1 and not section.code.strip("0") and number == int(number):
        return f"{int(number):0{len(section.code)}}"  # an id such as 007
    currency = _CURRENCY.search(section.code)
    decimals = len(zeros[1]) if (zeros := re.search(r"\.(0+)", section.pattern)) else 0
    if abs(number) < 10**12 and decimals < 9 and round(number, decimals) == number:
        number = round(number, decimals)
    symbol = (currency[1] or currency[2] or "") if currency else ""
    return symbol + format(number, ",f" if ",#" in section.pattern else "f")


def _select_section(number: Decimal, number_format: str) -> _Section:
    sections = _parse_sections(number_format or "General")
    if _CONDITION.search(sections[0].code):
        for section in sections:
            condition = _CONDITION.search(section.code)
            if not condition or _COMPARISONS.get(condition[1], operator.eq)(number, Decimal(condition[2])):
                return section
    # The section for zero is usually a dash, and says nothing of the unit.
    return sections[1] if number < 0 and len(sections) > 1 and "@" not in sections[1].pattern else sections[0]


@lru_cache(maxsize=1 << 10)
def _parse_sections(number_format: str) -> list[_Section]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [_parse_section(tokens) for tokens in sections]


def _parse_section(tokens: list[str]) -> _Section:
    pattern = "".join(token for token in tokens if len(token) == 1)
    digit_indexes = [index for index, token in enumerate(tokens) if token in _PLACEHOLDERS]
    if not digit_indexes:
        return _Section("".join(tokens), pattern, 0, "")
    # Each comma after the last digit, or just before the decimal point, divides by a thousand.
    divisor_scale = 3 * sum(map(len, re.findall(r"(?<=[0#?]),+(?![,0#?])", pattern)))
    # Chinese formats show ten thousands by inserting a literal point: 0\.0,"万"
    points = [index for index in range(digit_indexes[0], digit_indexes[-1]) if tokens[index] in _LITERAL_POINTS]
    if len(points) == 1:
        divisor_scale += sum(index > points[0] for index in digit_indexes)
    trailing = [token for token in tokens[digit_indexes[-1] + 1 :] if token[0] not in "_*[,"]
    suffix = "".join(token.strip('"\\') for token in trailing).lower()
    return _Section("".join(tokens), pattern, divisor_scale, suffix)
