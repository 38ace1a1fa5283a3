"""The inline XBRL transformation rules: registries 1 to 5, and the SEC's.

A rule is named by its local name without hyphens, which makes most names the same in all registries.
"""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from functools import lru_cache

from text_to_num import text2num

_APOSTROPHES = "'`´’′"
# The group separators and the decimal mark of each rule
_NUMBER_MARKS = {
    **dict.fromkeys(("numdotdecimal", "numdotdecimalin"), (", ", ".")),
    "numdotdecimalapos": (f", {_APOSTROPHES}", "."),
    "numcommadot": (",", "."),
    "numspacedot": (" ", "."),
    "numcommadecimal": (". ", ","),
    "numcommadecimalapos": (f". {_APOSTROPHES}", ","),
    "numdotcomma": (".", ","),
    "numspacecomma": (" ", ","),
    "numcomma": ("", ","),
}
_NUMBER_PATTERNS = {
    rule: re.compile(rf"([\d{separators}]*)(?:{re.escape(mark)}([\d ]+))?")
    for rule, (separators, mark) in _NUMBER_MARKS.items()
}
_UNIT_RULES = ("numunitdecimal", "numunitdecimalin", "numunitdecimalapos")
_UNITS_AND_HUNDREDTHS = re.compile(rf"(\d[\d., {_APOSTROPHES}]*)[^\d.,]\D*(\d\d?)\D*")
_DASH_RULES = ("zerodash", "numdash")
_DASH = re.compile("[-\u058a\u05be\u2010-\u2015\u2212\ufe58\ufe63]")
# Without a format the content must be an xs:decimal. Filers' tools also let comma groups through.
_UNFORMATTED_NUMBER = re.compile(r"\+?((?:\d{1,3}(?:,\d{3})+|\d*))(?:\.(\d*))?")
_NUMBER_RULES = {"", "fixedzero", "numwordsen", *_NUMBER_MARKS, *_UNIT_RULES, *_DASH_RULES}

YES, NO = "yes", "no"
_FIXED_BOOLEANS = {"fixedtrue": YES, "booleantrue": YES, "fixedfalse": NO, "booleanfalse": NO}
_BALLOT_BOXES = {"☐": NO, "☑": YES, "☒": YES}
_BOOLEAN_WORDS = {"true": YES, "yes": YES, "false": NO, "no": NO}
_DURATION_UNITS = {"duryear": "year", "durmonth": "month", "durweek": "week", "durday": "day", "durhour": "hour"}
_DATE_ORDERS = {
    **dict.fromkeys(("datedaymonthyear", "dateslasheu", "datedoteu"), "dmy"),
    **dict.fromkeys(("datemonthdayyear", "dateslashus", "datedotus"), "mdy"),
    **dict.fromkeys(("dateyearmonthday", "dateyearmonthdaycjk"), "ymd"),
}
EMPTY_RULES = ("nocontent", "fixedempty")


def is_number_rule(rule: str) -> bool:
    return rule in _NUMBER_RULES


@lru_cache(maxsize=1 << 12)
def transform_number(rule: str, content: str) -> Decimal | None:
    """Returns None if `rule` is unknown, or `content` is not valid for it. An empty `rule` denotes no format."""
    text = " ".join(unicodedata.normalize("NFKC", content.replace("´", "'")).split())
    if rule == "fixedzero" or (rule in _DASH_RULES and _DASH.fullmatch(text)):
        return Decimal(0)
    if rule == "numwordsen":
        return _parse_number_words(text)
    if rule in _UNIT_RULES and (match := _UNITS_AND_HUNDREDTHS.fullmatch(text)):
        return _join_digits(match[1], match[2].zfill(2))
    pattern = _NUMBER_PATTERNS.get(rule) if rule else _UNFORMATTED_NUMBER
    match = pattern.fullmatch(text) if pattern else None
    return _join_digits(match[1], match[2] or "") if match else None


def transform_text(rule: str, content: str) -> str:
    """Returns the value of a non-numeric fact as an answer: yes or no, an ISO date, a duration, or else `content`.

    Names of states, exchanges and months are unambiguous as printed, so they are not converted to codes.
    """
    if rule in _FIXED_BOOLEANS:
        return _FIXED_BOOLEANS[rule]
    if rule in ("boolballotbox", "yesnoballotbox"):
        return _BALLOT_BOXES.get(content, "")
    if rule in _DURATION_UNITS and re.fullmatch(r"\d*\.?\d+", content):
        return f"{content} {_DURATION_UNITS[rule]}{'' if content == '1' else 's'}"
    if rule in _DATE_ORDERS:
        return _parse_numeric_date(content, _DATE_ORDERS[rule])
    return content if rule else _BOOLEAN_WORDS.get(content.lower(), content)


def _join_digits(integer: str, fraction: str) -> Decimal | None:
    integer, fraction = re.sub(r"\D", "", integer), fraction.replace(" ", "")
    return Decimal(f"{integer or 0}.{fraction}") if 0 < len(integer + fraction) <= 28 else None


def _parse_number_words(text: str) -> Decimal | None:
    words = re.sub(r"[\W_]+", " ", text.lower()).strip()
    if words in ("no", "none", "nil"):
        return Decimal(0)
    try:
        return Decimal(text2num(words, "en"))
    except ValueError:
        return None


def _parse_numeric_date(content: str, order: str) -> str:
    numbers = re.findall(r"\d{1,4}", content)
    if len(numbers) != len(order):
        return ""
    parts = dict(zip(order, map(int, numbers), strict=True))
    try:
        return date(parts["y"] + 2000 if parts["y"] < 100 else parts["y"], parts["m"], parts["d"]).isoformat()
    except ValueError:
        return ""
