"""Printed figures, in a table's cell or in a sentence, as exact decimals."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from filingloop.documents.text import fold
from filingloop.schemas.document import Range

DOLLAR = "$"  # which dollar is for the filing to say
PERCENT = "%"
SHARES = "shares"

CURRENCY_SIGNS = {
    "us$": "USD", "u.s.$": "USD", "hk$": "HKD", "c$": "CAD", "cdn$": "CAD", "ca$": "CAD", "a$": "AUD", "nt$": "TWD",
    "s$": "SGD", "r$": "BRL", "$": DOLLAR, "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW", "rmb": "CNY",
    "rs.": "INR", "rm": "MYR", "nz$": "NZD", "₪": "ILS", "₱": "PHP", "฿": "THB", "₺": "TRY", "nis": "ILS",
    **{code.lower(): code for code in (
        "USD", "EUR", "GBP", "JPY", "CNY", "HKD", "CAD", "AUD", "CHF", "SEK", "NOK", "DKK", "INR", "KRW", "SGD", "TWD",
        "BRL", "MXN", "ZAR", "MYR", "IDR", "THB", "PLN", "CZK", "HUF", "ILS", "NZD", "AED", "VND",
        "ISK", "CLP", "EGP", "KES", "NGN", "PKR", "QAR", "KWD", "BGN",
    )},
}  # fmt: skip
CURRENCY_NAMES = {
    "u.s. dollar": "USD", "us dollar": "USD", "united states dollar": "USD", "canadian dollar": "CAD",
    "singapore dollar": "SGD", "taiwan dollar": "TWD", "new zealand dollar": "NZD", "korean won": "KRW", "rupee": "INR",
    "australian dollar": "AUD", "hong kong dollar": "HKD", "dollar": DOLLAR, "euro": "EUR", "pounds sterling": "GBP",
    "yen": "JPY", "renminbi": "CNY", "yuan": "CNY", "swiss franc": "CHF", "ringgit": "MYR", "rupiah": "IDR",
    "baht": "THB", "shekel": "ILS", "israeli shekel": "ILS", "new israeli shekel": "ILS",
    "美元": "USD", "港元": "HKD", "港币": "HKD",
    "港幣": "HKD", "欧元": "EUR", "歐元": "EUR", "日元": "JPY", "新台币": "TWD", "新台幣": "TWD", "新臺幣": "TWD",
    "人民币": "CNY", "人民幣": "CNY", "元": "CNY",
}  # fmt: skip
# Each scale is a power of ten.
SCALE_WORDS = {
    "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "mn": 6, "mm": 6, "bn": 9, "lakh": 5, "crore": 7,
    "lac": 5, "lakh crore": 12, "mio": 6, "mio.": 6, "mln": 6, "mill.": 6, "mrd": 9, "mrd.": 9, "bln": 9, "trn": 12,
    "千": 3, "仟": 3, "万": 4, "萬": 4, "百万": 6, "百萬": 6, "千万": 7, "千萬": 7,
    "亿": 8, "億": 8, "十亿": 9, "万亿": 12,
}  # fmt: skip
# Only after a currency sign: "3M" is a company, and "120 CR" is a credit balance.
_SCALE_LETTERS = {"k": 3, "m": 6, "b": 9, "cr": 7}
CURRENCY_CODES = [sign for sign in CURRENCY_SIGNS if sign.isalpha() and len(sign) == 3]
_CODE_PREFIXES = {"k": 3, "t": 3, "m": 6}  # as in TCHF and MSEK
_PERCENTS = (
    "%", "percent", "per cent", "percentage points", "percentage point", "pts", "pt", "ppts", "pp",
    "个百分点", "個百分點",
)  # fmt: skip
_BASIS_POINTS = ("basis points", "basis point", "bps", "bp", "个基点")
# Chinese gives every count a unit. Some are here in traditional characters too.
COUNTERS = (*"人名位家项項个個件户戶次条條台套辆輛吨噸亩畝倍", "个月", "個月", "平方米", "立方米", "公里", "千瓦时")
_CENTS = ("cents", "¢")
_UNITS: dict[str, tuple[str, int]] = {
    **dict.fromkeys(_PERCENTS, (PERCENT, 0)),
    **dict.fromkeys(_BASIS_POINTS, (PERCENT, -2)),
    **dict.fromkeys(_CENTS, (DOLLAR, -2)),
    **dict.fromkeys(("港仙", "hk cents"), ("HKD", -2)),
    **dict.fromkeys(("euro cents", "eurocents"), ("EUR", -2)),
    "us cents": ("USD", -2),
    "pence": ("GBP", -2),
    "sen": ("MYR", -2),
    "paise": ("INR", -2),
    **dict.fromkeys(("shares", "股"), (SHARES, 0)),
    **dict.fromkeys(("x", "times", *COUNTERS), ("", 0)),
    **{name + plural: (code, 0) for name, code in CURRENCY_NAMES.items() for plural in ("", "s")},
    **{sign: (code, 0) for sign, code in CURRENCY_SIGNS.items() if sign.isalpha() or sign == "€"},
}
_SUFFIX_UNITS = {"p": ("GBP", -2), "c": (DOLLAR, -2)}  # only directly after a digit


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of the words, the longest first."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_SIGN = any_of(CURRENCY_SIGNS)
_SCALED_CODE = rf"[ktm](?:{any_of(CURRENCY_CODES)})"
_DIGITS = r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d{1,3}(?:'\d{3})+|\d{1,18})(?:\.\d{1,18})?|\.\d{1,18}"
_SPACED_DIGITS = r"\d{1,3}(?: \d{3})+(?:\.\d{1,18})?"
# "4.5c" is cents, but "4c" may be a note reference.
_UNIT = rf"{any_of(_UNITS)}|{_SCALED_CODE}|(?<=[\d)])p(?!\.[a-z])|(?:(?<=\.\d)|(?<=\.\d\d))c"
_MARKS = r"(?: ?(?:\([a-z]\)|\(\d\d?\)|\[\w\w?\]|[*†‡]+|\(注\d*\)))*"
_CELL = re.compile(
    rf"(?P<before>[(+\- ]{{0,3}})(?P<sign>{_SIGN}|{_SCALED_CODE})?(?P<minus>[(+\- ]{{0,4}})"
    rf"(?!000(?![\d.]))(?P<digits>{_DIGITS}|{_SPACED_DIGITS})(?:[.,]--?)? ?(?P<close>\))? ?"
    rf"(?P<scale>{any_of(SCALE_WORDS | _SCALE_LETTERS)})?(?:(?<=[a-z])s)? ?(?P<unit>{_UNIT})?"
    rf"(?: ?(?P<late>\)))?{_MARKS}"
)
_SIGN_IN_WORDS = re.compile(r"^(?:(增加|上升|提高|增长|盈利:)|减少|下降|降低|亏损:)(?=[\d,.]+(?:个百分点|[万亿]?元))")
_NIL = re.compile(rf"(?P<sign>{_SIGN})? ?(?:-{{1,3}}|-0-|nil) ?(?P<unit>%)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_TRIANGLES = str.maketrans("△▲", "--")
# Korean and Indian reports write "(-)". A delta is typed for a triangle, but before a year or a rate it means a change.
_OTHER_MINUS = re.compile(r"^\(-\)(?= ?\d)|^[δ∆](?= ?(?!(?:19|20)\d\d$)\d[\d,.]*$)")
_TRAILING_MINUS = re.compile(rf"^((?:{_SIGN})? ?[\d.,' ]*\d%?)-$")
_WRAPPED = re.compile(r"-?\d{1,3}(?:,\d{3}){2,}\.\d\d")
# Variants of the characters within a figure. Each maps to one character, so offsets are preserved.
_PROSE_VARIANTS = re.compile(r"[’‘ʼ`´](?<=\d.)(?=\d{3})|．(?<=\d.)(?=\d)|，(?<=\d.)(?=\d{3}(?!\d))|[－＄￥￡％]")
_PLAIN_CHARACTERS = str.maketrans("’‘ʼ`´．，－＄￥￡％", "'''''.,-$¥£%")
_COMMA_GROUP = re.compile(r"\d,\d{3}")
# The number after one of these words is an identifier or a day, so a following number is a separate figure.
_NUMBERED_WORD = re.compile(
    r"\b(?:note|page|item|section|article|level|tier|phase|series|no\.|january|february|march|april|may|june|july"
    r"|august|september|october|november|december) $",
    re.IGNORECASE,
)
_SPACED_NUMBER = re.compile(r"(?<![\d.,/:])\d{1,3}(?: \d{3})+(?!\d|,\d|(?:\.\d+)? ?%)")
_IN_PROSE = re.compile(
    r"(?<![a-z\d.,])(?<!\d')(?P<before>[-−](?<![^\s(为為:：][-−])|–(?<=[a-z] –)(?=\d)|△|▲(?![\d.]+ ?%)"
    r"|\((?=[$€£][\d.,]+\) (?:mill|bill|per )))?"
    rf"(?:(?P<sign>{_SIGN}|{_SCALED_CODE}|rs(?= ?\d))\s?)?"
    r"(?P<minus>\((?=[\d.,']+\))|(?(sign)[-−–△▲](?<![a-z]-)|(?!))|\((?<=[$€£].))?"
    rf"(?P<digits>{_DIGITS})(?![.,']?\d)(?(minus)\)?|(?(before)(?:\)(?= ))?))"
    r"(?P<trailing>-(?<=[,']\d{3}-)(?![\w$€£-]| ?\d| (?:and|or|to)\b))?"
    r"(?:\s?[余餘多](?=[十百千万萬亿億元人名家项項]))?"  # "50多亿元" is some fifty hundred million
    rf"(?:[\s-]?(?P<scale>{any_of(SCALE_WORDS)}|(?(sign)(?:[kmb]|cr)|(?!)))s?(?![a-z瓦米克]))?"
    r"(?:[余餘多](?=[元人名家项項股吨]))?"
    rf"(?:\s?(?P<unit>{_UNIT})(?![a-z]))?",
    re.IGNORECASE,
)
DECIMAL_COMMA_ONLY = re.compile(r"[,.](?<=\d.)(?:(?<=,)\d\d?(?![\d,])|(?<=\.)\d{3}[.,]\d)")


class Figure(NamedTuple):
    number: Decimal  # with its sign
    unit: str  # DOLLAR, an ISO currency, PERCENT, SHARES or nothing
    scale: int | None  # None unless the figure names its own

    @property
    def value(self) -> Decimal:
        return scaled(self.number, self.scale or 0)


def last_place(value: Decimal) -> Decimal:
    """What its last digit that is not zero counts: 100 for 4,800."""
    return Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))


def scaled(number: Decimal, scale: int) -> Decimal:
    """The number times ten to the scale, in a form that prints without an exponent or spare zeros."""
    if not scale:
        return number
    value = number.scaleb(scale)
    return Decimal(int(value)) if value == int(value) else value


@lru_cache(maxsize=1 << 15)
def read_figure(cell: str, decimal_comma: bool = False) -> Figure | None:
    """The figure that is all of a cell, such as "$ (1,234)", "24.1 %" or a dash for nil."""
    if len(cell) > 48:
        return None
    text = fold(cell).translate(_SWAP_MARKS) if decimal_comma else fold(cell)
    text = text if text.isascii() else text.translate(_TRIANGLES)
    text = _OTHER_MINUS.sub("-", text)
    text = _TRAILING_MINUS.sub(r"-\1", text) if text.endswith("-") else text
    if "百分点" in text or ":" in text:
        text = _SIGN_IN_WORDS.sub(lambda word: "" if word[1] else "-", text.replace(" ", ""))
    if " " in text and _WRAPPED.fullmatch(joined := text.replace(" ", "")):
        text = joined  # a narrow column breaks a long amount anywhere
    if match := _CELL.fullmatch(text):
        marks = match["before"] + match["minus"]
        if match["scale"] in _SCALE_LETTERS and not match["sign"]:
            return None
        if (match["close"] or match["late"]) and "(" not in marks:
            return None  # "1)" numbers a list
        return _figure(match, "(" in marks or "-" in marks)
    if match := _NIL.fullmatch(text):
        return Figure(Decimal(0), match["unit"] or CURRENCY_SIGNS.get(match["sign"], ""), None)
    return None


def read_typed(text: str, decimal_comma: bool = False) -> Figure | None:
    """A figure as a person or a spreadsheet writes it, also as 1.2E+09, 1191.3m or 0,845."""
    if re.fullmatch(r"-?\d{1,18}(?:[.,]\d{1,18})?[eE][+-]?\d\d?", text):
        return Figure(Decimal(text.replace(",", ".")), "", 0)
    decimal_comma = decimal_comma or bool(re.match(r"\D*0,", text))
    if figure := read_figure(text, decimal_comma) or read_figure(text, not decimal_comma):
        return figure
    lettered = read_figure(f"${text}")
    return lettered and lettered._replace(unit="")


def is_figure(cell: str) -> bool:
    """In either notation."""
    return read_figure(cell) is not None or (("," in cell or "." in cell) and read_figure(cell, True) is not None)


def uses_decimal_comma(cells: Iterable[str]) -> bool:
    """ "1.234" can be read both ways, so the cells that can be read in only one decide for the whole sheet."""
    short = [cell for cell in cells if len(cell) < 24]
    marked = [cell for cell in short if "," in cell or "." in cell]
    votes = sum((read_figure(cell, True) is not None) - (read_figure(cell) is not None) for cell in marked)
    if votes:
        return votes > 0
    # With no such cell: "4.812" beside "579" is thousands, where no comma parts any.
    figures = [cell for cell in marked if read_figure(cell)]
    has_whole = any(re.fullmatch(r"\d{3}", cell) for cell in short)
    return bool(figures) and has_whole and all(re.fullmatch(r"\W*[1-9]\d{0,2}\.\d{3}\)?", cell) for cell in figures)


def find_figures(text: str, decimal_comma: bool = False) -> Iterator[tuple[Range, Figure]]:
    """The figures in running text, each from its currency sign to its unit.

    A figure that has a unit or a scale, and is valid only with the other decimal mark, is read with that mark.
    """
    text = _PROSE_VARIANTS.sub(_normalize_variant, text) if not text.isascii() else text
    figures = list(_match_figures(text, decimal_comma))
    if decimal_comma or DECIMAL_COMMA_ONLY.search(text):
        for span, figure in _match_figures(text, not decimal_comma):
            overlapping = [pair for pair in figures if pair[0].start < span.end and span.start < pair[0].end]
            is_longer = all(other.end - other.start < span.end - span.start for other, _ in overlapping)
            if is_longer and (figure.unit or figure.scale):
                figures = [pair for pair in figures if pair not in overlapping] + [(span, figure)]
    return iter(sorted(figures, key=lambda pair: pair[0].start))


def _normalize_variant(match: re.Match[str]) -> str:
    """A full-width comma separates clauses when it follows a year, a decimal or any other long run of digits."""
    preceding = match.string[max(match.start() - 4, 0) : match.start()]
    if match[0] == "，" and re.search(r"\d{4}$|[.．]\d+$", preceding):
        return match[0]
    return match[0].translate(_PLAIN_CHARACTERS)


def _match_figures(text: str, decimal_comma: bool) -> Iterator[tuple[Range, Figure]]:
    text = text.translate(_SWAP_MARKS) if decimal_comma else text
    if decimal_comma or not _COMMA_GROUP.search(text):  # otherwise commas, not spaces, are the group separator
        text = _SPACED_NUMBER.sub(_join_groups, text)
    for match in _IN_PROSE.finditer(text):
        # In a sentence, brackets around a bare number are an aside: "thirty (30) days".
        is_bracketed_amount = match["minus"] and (match["sign"] or match["unit"] == PERCENT)
        yield Range(*match.span()), _figure(match, bool(match["before"] or match["trailing"] or is_bracketed_amount))


def _join_groups(match: re.Match[str]) -> str:
    if _NUMBERED_WORD.search(match.string, max(match.start() - 12, 0), match.start()):
        identifier, _, rest = match[0].partition(" ")
        return f"{identifier} " + rest.replace(" ", "'")
    return match[0].replace(" ", "'")


def _read_scaled_code(text: str) -> tuple[str, int] | None:
    """The currency and scale of a code with a scale prefix, such as "tchf"."""
    if text[1:] in CURRENCY_CODES and text[0] in _CODE_PREFIXES:
        return CURRENCY_SIGNS[text[1:]], _CODE_PREFIXES[text[0]]
    return None


def _figure(match: re.Match[str], negative: bool) -> Figure:
    number = Decimal(match["digits"].replace(",", "").replace(" ", "").replace("'", ""))
    sign, suffix, word = (fold(match[name] or "") for name in ("sign", "unit", "scale"))
    unit, shift = _UNITS.get(suffix) or _SUFFIX_UNITS.get(suffix) or _read_scaled_code(suffix) or ("", 0)
    scale = SCALE_WORDS.get(word) or _SCALE_LETTERS.get(word)
    if suffix:
        scale = (scale or 0) + shift
    currency = "INR" if sign == "rs" else CURRENCY_SIGNS.get(sign, "")
    if scaled_code := _read_scaled_code(sign):
        currency, scale = scaled_code
    return Figure(
        -number if negative and number else number, unit if unit and unit != DOLLAR else currency or unit, scale
    )
