"""The shares outstanding on the cover of a filer that has several classes of stock."""

import re
from dataclasses import replace
from itertools import pairwise

from filingloop.answering.amounts import amounts_in
from filingloop.answering.ask import Ask
from filingloop.answering.findings import Finding
from filingloop.answering.naming import required_terms
from filingloop.answering.stubs import add_operands
from filingloop.answering.working import Operand
from filingloop.documents.dates import find_dates
from filingloop.documents.numbers import SHARES
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.sentences import split_sentences
from filingloop.documents.text import fold
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Period, Range

_CONFIDENCE = 0.98
_MIN_COUNT = 100  # smaller numbers on a cover are items, rules and days
_SHARE_CLASS = re.compile(r"\b(?:[Cc]lass|CLASS) ([A-Za-z])\b|\b(?i:common (?:stock|shares)|ordinary shares)\b")
_MENTIONS_OUTSTANDING = re.compile(
    r"^.*\boutstanding\b.*(?:\n.{0,120}(?:\bclass [a-z]\b|common stock).*)*", re.I | re.M
)
_FOLLOWING_CLASS = re.compile(r"(?: shares)?(?: (?:issued and )?outstanding)? (?:of|class)\b", re.IGNORECASE)
_QUESTION_WORDS = "shares outstanding stock all across classes combined both together every number common ordinary"


def count_shares(document: Document, ask: Ask) -> Finding | None:
    """The count of the class that `ask` names, or else the sum of all classes. None if there is only one class."""
    classes = re.findall(r"\bclass ([a-z])\b", fold(ask.question))
    allowed = set(label_terms(_QUESTION_WORDS, loose=True)).union(*map(label_terms, _QUESTION_WORDS.split()), classes)
    terms = required_terms(ask, document)
    is_share_count = "outstanding" in ask.subject and re.search("shares|stock", ask.subject) and terms <= allowed
    # The cover's count is as of a day after the period's end, so it does not answer a question with a period.
    if not is_share_count or (ask.when.stated and not ask.on_cover) or ask.change:
        return None
    passages = (Range(*match.span()) for match in _MENTIONS_OUTSTANDING.finditer(document.text, 0, COVER_CHARACTERS))
    counts = next(filter(None, (_read_counts(document, passage) for passage in passages)), {})
    if not counts or not set(classes) <= counts.keys():
        return None
    operands = [operand for name, operand in counts.items() if not classes or name in classes]
    first = operands[0]
    finding = Finding(
        document.slice(first.place), _CONFIDENCE, first.place, document.slice(first.evidence), first.value, SHARES
    )
    if len(operands) > 1:
        finding = add_operands(document, operands) or finding
    return replace(finding, confidence=_CONFIDENCE, period=first.period, source="cover", route=Route.COVER)


def _read_counts(document: Document, passage: Range) -> dict[str, Operand]:
    """By class letter, or "" for the unlettered class. Empty unless counts and distinct classes alternate."""
    text = document.text
    counts = [
        amount
        for amount in amounts_in(document, passage)
        if amount.unit in ("", SHARES) and amount.figure.value >= _MIN_COUNT
    ]
    if len(counts) < 2:
        return {}
    # A class follows its count in a sentence, and precedes it in a table or a list.
    is_after = bool(_FOLLOWING_CLASS.match(text, counts[0].place.end))
    edges = [passage.start, *(amount.place.end for amount in counts), passage.end]
    gaps = list(pairwise(edges))
    days = set(find_dates(fold(text[max(passage.start, counts[0].place.start - 200) : passage.end])))
    period = Period(max(days)) if days else None
    sentences = split_sentences(text, passage.start, passage.end)
    operands = {}
    for amount, (start, end) in zip(counts, gaps[1:] if is_after else gaps[:-1], strict=True):
        start = start if is_after else max(start, text.rfind("\n", start, end))
        names = [(match[1] or "").lower() for match in _SHARE_CLASS.finditer(text, start, end)]
        letters = set(filter(None, names))
        if not names or len(letters) > 1:
            return {}
        sentence = next(sentence for sentence in sentences if sentence.end > amount.place.start)
        operands[min(letters, default="")] = Operand(amount.figure.value, SHARES, period, amount.place, sentence)
    return operands if len(operands) == len(counts) else {}
