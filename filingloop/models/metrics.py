"""Exact match and F1, as SQuAD defines them, and when two answers are the same."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from filingloop.documents.numbers import PERCENT
from filingloop.documents.text import HAN, simplified

_PUNCTUATION = str.maketrans("", "", string.punctuation + "，。、；：？！“”‘’（）《》")
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_TOKEN = re.compile(rf"[{HAN}]|[^\s{HAN}]+")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_ARTICLE.sub(" ", simplified(text).lower().translate(_PUNCTUATION)))


def exact_match(answer: str, accepted: Sequence[str]) -> bool:
    """With nothing accepted, the right answer is the empty one."""
    return any(_tokens(answer) == _tokens(gold) for gold in accepted or [""])


def token_f1(answer: str, accepted: Sequence[str]) -> float:
    given = Counter(_tokens(answer))
    golds = (Counter(_tokens(gold)) for gold in accepted or [""])
    return max(2 * (given & gold).total() / (given.total() + gold.total()) if given or gold else 1.0 for gold in golds)


def same_words(answer: str, other: str) -> bool:
    """Whether two people who marked these would mean the same: one holds nearly all of the other, and little more."""
    fewer, more = sorted((Counter(_tokens(text)) for text in (answer, other)), key=Counter.total)
    return (fewer - more).total() <= fewer.total() // 40 and token_f1(answer, [other]) >= 2 / 3


def same_value(value: Decimal, other: Decimal, unit: str) -> bool:
    """Exactly, but for a percentage that one of the two has rounded."""
    places = max(min(-int(each.as_tuple().exponent) for each in (value, other)), 1)
    return abs(value - other) <= (Decimal(5).scaleb(-places - 1) if unit == PERCENT else 0)
