"""What a figure measures (money, money a share, shares, a percentage, a count), and so which scale applies."""

import re
from enum import Enum, auto
from functools import lru_cache

from filingloop.documents.numbers import COUNTERS, any_of
from filingloop.documents.text import fold


class Measure(Enum):
    AMOUNT = auto()
    PER_SHARE = auto()
    PER_UNIT = auto()  # money for each user, barrel or square foot
    SHARES = auto()
    PERCENT = auto()
    RATE = auto()  # a percentage if it has decimals; the words alone may describe an amount
    RATIO = auto()  # never money; a percentage only if its caption says so
    COUNT = auto()


_NOTE = re.compile(r"\bexcept\b[^)]*")  # "(in millions, except per share)" says nothing of one row
_SHARE_COUNT = re.compile(
    r"\bnumber of (?:\w+ ){0,3}(?:shares|options|units|rsus|awards|warrants|securities)\b|\(in shares\)"
    r"|\b(?:weighted|average)[- ](?:[\w-]+ ){0,5}shares\b|\bshares\b.{0,30}\b(?:used|outstanding)\b|\bdenominator\b"
    r"|^(?:total |common |basic |diluted )*shares\b|^(?!.*(?:dividend|purchase|issuance|proceeds|settle"
    r"|treasury|preferred|income|earnings|loss)).*\bshares(?: \([^)]*\))?:?$|\b(?:anti-?)?dilutive\b"
    r"|\([万千]?股\)|股数|股份数|股份总数"
)
_PER_SHARE = re.compile(
    r"\bper[- ](?:[\w-]+ ){0,5}(?:share|ads|unit|option|rsu)s?\b|\beps\b|\b(?:exercise|grant|share|stock"
    r"|purchase) price\b"
    r"|\baverage (?:[\w-]+ ){0,3}(?:price|fair value)\b|每股|元/股"
)
# "Common stock, $0.01 par value per share; 500 shares authorized" is an amount.
_QUOTED_AMOUNT = re.compile(r"\bpar\b|[$€£] ?\.?\d|\d.{0,12}\bshares\b|\bauthorized\b.*\bissued\b")
_PER_UNIT = re.compile(r"\bper (?!cent|annum|year|the )[a-z]")
_PERCENT = re.compile(r"\( ?% ?\)|^%|% (?:of|change)|\bpercent(?:age)? (?:of (?!comp)|change)|%$|比例|占比|比重")
_RATE = re.compile(
    r"^(?!.*\b(?:at|effect of|rent)\b).*(?:\bpercent(?:age)?\b|\b(?:tax|interest|discount|growth) rates?:?$)"
)
_COUNT = re.compile(
    r"^(?:total |average )?number of\b|\bheadcount\b|^(?:total |full-time |part-time |equivalent )*employees\b"
    r"|\b(?:stores|restaurants|branches|locations) (?:open|in operation|at\b)|\bin years\b|\(years\)|\bratio\b"
    r"|\bdays\b(?! past)(?<!\d days)|人数|数量|户数|(?:员工|职工|股东)总数"
    rf"|\([万千]?(?:天|{any_of(COUNTERS)})(?:/年)?\)"
)
_RATIO = re.compile(r"(?:率|倍数)(?: ?\([^()]*\))*$")
_OTHERS = {
    Measure.PERCENT: _PERCENT,
    Measure.PER_UNIT: _PER_UNIT,
    Measure.RATE: _RATE,
    Measure.COUNT: _COUNT,
    Measure.RATIO: _RATIO,
}
_IN_CENTS = re.compile(
    r"\b(?:(?:euro)?cents|pence|sen|paise|fen|fils|rappen|[öø]re)\b|\((?:in )?(?:p|cent)\)|(?:^|\d )p$|\bp per share"
    r"|¢|港仙|[(（](?:人民[币幣])?分[)）]",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 14)
def is_in_cents(*texts: str) -> bool:
    return any(map(_IN_CENTS.search, texts))


@lru_cache(maxsize=1 << 14)
def read_measure(text: str) -> Measure | None:
    """What a label, a caption or a heading says that its figures measure, if it says."""
    text = _NOTE.sub("", fold(text))
    if "per share)" in text and not _QUOTED_AMOUNT.search(text[text.rfind("(") :]):
        return Measure.PER_SHARE
    if _QUOTED_AMOUNT.search(text) and "(in shares)" not in text:
        return Measure.AMOUNT
    shares, per_share = _SHARE_COUNT.search(text), _PER_SHARE.search(text)
    if shares and not (per_share and per_share.start() <= shares.start()):
        return Measure.SHARES
    if per_share:
        return Measure.PER_SHARE
    return next((measure for measure, pattern in _OTHERS.items() if pattern.search(text)), None)
