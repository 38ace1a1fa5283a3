"""Why the result of a plan needs a person, and the checks of a question's wording that find such causes."""

import re
from collections.abc import Iterable

from filingloop.answering.composing.periods import Periods

DISPUTED = "people define this figure in different ways; say in the question how it is worked out"
EACH_OR_COMBINED = 'it may ask for each period or for one figure; add "respectively", "combined" or "average of"'
SEVERAL = "it asks for several results, and only one was worked out; give each a row of its own"
PRECEDENCE = "the order of its operations is ambiguous; add parentheses"
EXCLUSION = 'what it excludes may be subtracted or added back; use "minus" or "plus"'
POLARITY = 'whether a rise in this item is an improvement is a judgement; ask whether it "increased" or "decreased"'
PERIODS = 'the periods to compare are ambiguous; name two, the earlier first, as in "from 2023 to 2024"'
OTHER_TABLE = "the part and the whole stand in different tables, so the part may be of another measure"
MISSING_OPERAND = "the filing does not print every row of the formula; say in the question which rows to use"
PART_YEAR = "the usual formula sets a whole year against a balance, and these figures are for a part of a year"
UNIT = "the figure does not have the unit that the question asks for"
NEGATIVE = "it compares the size of a loss or an outflow, and not every figure is one"

# Negations, alternatives, quantifiers, degrees and multipliers. Each changes the result, and most leave no search term.
_LOGIC = re.compile(
    r"\b(?:not(?! yet)|no(?! par)|never|neither|nor|or(?! (?:loss|deficit|benefit|expense|used|more|less|equivalents))"
    r"|either|both|each|every|always|ever|any|fail(?:ed)?|than(?! (?:\w+ (?:years?|months|days)|income tax|temporary))"
    r"|twice|doubled?|tripled?|halved?|half|faster|slower|significantly|substantially|materially|slightly|sharply"
    r"|almost|nearly|roughly|much|consistently|steadily|median|second(?! lien)|highest|lowest|versus|vs|times)\b|n't\b"
    r"|^ratio of"
    r"|[$€£¥] ?\d[\d,.]*(?![\d,.]| par)|\bby \d[\d,.]*|\d[\d.]* ?%(?= of\b|$)"
)
# Arithmetic on one item that the grammar has no rule for
_UNSUPPORTED = re.compile(
    r"^(?:half|twice|double|triple|an? (?:third|tenth)|square root|median(?= of)|standard deviation"
    r"|[\d.]+ ?(?:%|percent) of)\b(?![- ]year)|^third of\b|\b(?:squared|doubled|halved)$"
    r"|\bper (?:1,?000|thousand|100)\b|的一半|的[两二三]倍"
)
_YEARLY = re.compile(r"\b(?:annual(?:ly)?|yearly|per (?:year|annum)|each year|yoy|year[- ]o(?:ver|n)[- ]year)\b")
_AGGREGATED = re.compile(r"\b(?:cagr|compound(?:ed)?|annuali[sz]ed|average|mean)\b")


def find_unread_word(subjects: Iterable[str]) -> str:
    """Returns a note if one of the operands' `subjects` has a word of logic or arithmetic in it, or else ""."""
    return _describe_match(next(filter(None, map(_LOGIC.search, subjects)), None))


def find_unsupported_operation(subject: str) -> str:
    """Returns a note if `subject`, which was read as one line item, asks for arithmetic on it, or else ""."""
    return _describe_match(_UNSUPPORTED.search(subject))


def _describe_match(match: re.Match[str] | None) -> str:
    return f'"{match[0]}" in the question could not be followed; reword it, or ask for the figures' if match else ""


def has_ambiguous_periods(text: str, periods: Periods) -> bool:
    """Whether the change that `text` asks for might be between other periods than `periods.ends`."""
    if len(periods.named) == 1 or _AGGREGATED.search(text):
        return False
    if len(periods.named) > 2 or periods.link in ("count", "or"):
        return True  # three years of growth span three figures or four
    if periods.link == "and":  # "growth in 2023 and 2024" is two growths
        return not re.search(r"\b(?:difference|between)\b", text)
    is_backward = periods.is_ascending if periods.link in ("from", "versus") else False
    is_backward |= periods.link == "to" and not periods.is_ascending
    return is_backward or (periods.link != "since" and periods.span > 1 and bool(_YEARLY.search(text)))
