"""Reads a question that compares figures: "Did X increase?", "Was X above Y?", "In which year was X highest?"."""

import re
from enum import Enum, auto
from typing import NamedTuple

from filingloop.answering.ask import subject_of
from filingloop.answering.composing import doubts
from filingloop.answering.composing.grammar import Grammar, Node
from filingloop.answering.composing.periods import MARKER, Periods, TooInvolved, earlier
from filingloop.answering.timing import When, read_when
from filingloop.documents.numbers import PERCENT, read_figure
from filingloop.models.table.expression import growth
from filingloop.retrieval.terms import by_glossary, label_terms


class Goal(Enum):
    FIGURE = auto()
    EACH = auto()
    LARGEST = auto()
    SMALLEST = auto()
    ABOVE = auto()  # whether the first is
    BELOW = auto()


OPPOSITE = {Goal.LARGEST: Goal.SMALLEST, Goal.SMALLEST: Goal.LARGEST, Goal.ABOVE: Goal.BELOW, Goal.BELOW: Goal.ABOVE}


class Comparison(NamedTuple):
    goal: Goal
    nodes: tuple[Node, ...]
    of_years: bool = False
    is_open: bool = False
    unit: str | None = None  # of the threshold, if it compares with one
    doubt: str = ""


_UP = r"(?:higher|larger|greater|bigger|more|highest|largest|greatest|biggest|most)"
_DOWN = r"(?:lower|smaller|less|lowest|smallest|least)"
_GOOD = r"(?:improved?|better|best)"
_BAD = r"(?:worsen(?:ed)?|deteriorated?|worse|worst)"
_RISE = r"(?:increased?|grown?|risen?|go(?:ne)? up)"
_FALL = r"(?:(?:decrease|decline)d?|fall(?:en)?|drop(?:ped)?|shr[iu]nk|go(?:ne)? down)"
_RANK = rf"(?:the |an? )?(?P<word>{_UP}|{_DOWN}|{_GOOD}|{_BAD})"
_WHEN = r"(?P<when>(?: @\d+)*)"
_AUXILIARY = "(?:did|does|do|has|have|had|was|were|is|are)"
_WHICH_YEAR = re.compile(rf"(?:in |for )?(?:which|what) (?:fiscal |financial )?year (?:of )?(?P<rest>.*\b{_RANK}\b.*)")
_WHICH = re.compile(rf"which (?:one )?(?:was|is|were|are) {_RANK}{_WHEN} ?[,:] (?P<a>.+?),? or (?P<b>.+)")
_GROWTH_ABOVE = re.compile(
    rf"{_AUXILIARY} (?P<a>.+?) {_RISE}{_WHEN} (?:by )?(?:more than|over) (?P<b>\d+(?:\.\d+)?) ?(?:%|percent)"
    r"(?: yoy)?(?: @\d+)*"
)
_AGAINST = [
    re.compile(rf"{_AUXILIARY} (?P<a>.+?) (?P<word>{_UP}|{_DOWN}|{_GOOD}|{_BAD}){_WHEN} than (?P<b>.+)"),
    re.compile(
        rf"{_AUXILIARY} (?P<a>.+?) (?:(?:fall|fallen|drop|rise|risen|go|gone) (?=above|below))?"
        r"(?P<word>above|below|exceed(?:ed)?|surpass(?:ed)?)(?P<when>) (?P<b>.+)"
    ),
]
_TREND = re.compile(
    rf"{_AUXILIARY} (?P<a>.+?) (?:(?:get|got|gotten) )?(?P<word>{_RISE}|{_FALL}|{_UP}|{_DOWN}|{_GOOD}|{_BAD}|up|down)"
    rf"{_WHEN}(?: yoy)?(?: @\d+)*"
)
_DOWNWARD = re.compile(rf"{_DOWN}|{_FALL}|below|down")
_LOSS = re.compile(
    r"\b(?:(?:net|operating|comprehensive|pre-?tax) loss|loss (?:per|from|before)|deficit|cash used|outflows?|burn)\b"
)
# Items whose direction nobody disputes. Any other, such as inventories, capex or tax, has no polarity.
_HIGHER_IS_BETTER = (
    "revenue|gross profit|operating income|pretax income|net income|earnings|profit|eps|ebitda|operating cash flow"
    "|free cash flow|fcf|gross profit margin|operating margin|operating profit margin|net margin|net profit margin"
    "|profit margin|pretax margin|ebitda margin|return on equity|roe|return on assets|roa|interest coverage"
    "|revenue growth|current ratio|quick ratio|asset turnover|inventory turnover"
)
_LOWER_IS_BETTER = (
    "cost of sales|operating expenses|sg&a|sg&a expense|g&a|g&a expense|interest expense|dso|days sales outstanding"
    "|cash conversion cycle|combined ratio|efficiency ratio"
)


def read_comparison(grammar: Grammar, text: str, periods: Periods) -> Comparison | None:
    """Returns None if `text` has no form of comparison that is known here."""
    text = re.sub(r"^(@\d+) ?,? (.+)", r"\2 \1", text)
    if match := _WHICH_YEAR.fullmatch(text):
        return _read_ranked_years(grammar, match, periods)
    if match := _WHICH.fullmatch(text):
        return _read_choice(grammar, match, periods)
    if match := _GROWTH_ABOVE.fullmatch(text):
        nodes = growth(*read_each_period(grammar, match["a"], periods.ends)), match["b"]
        return Comparison(Goal.ABOVE, nodes, unit=PERCENT, doubt=_check_periods(text, periods))
    if match := _TREND.fullmatch(text):
        if re.search(r"\bor$", match["a"]):
            return None  # "Did it rise or fall?" is not answered by yes or no
        goal, doubt = _find_goal(match["word"], match["a"])
        nodes = read_each_period(grammar, match["a"], periods.ends)
        return Comparison(goal, nodes, doubt=doubt or _check_periods(text, periods))
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _AGAINST)), None)
    return match and _read_inequality(grammar, match, periods)


def read_each_period(grammar: Grammar, words: str, whens: tuple[When, ...]) -> tuple[Node, ...]:
    return tuple(grammar.read(MARKER.sub("", words), Periods((when,))) for when in whens)


def names_loss(subject: str) -> bool:
    """Whether `subject` names a negative figure by its size, so that a larger one has a lower value."""
    return bool(_LOSS.search(subject)) and not re.search(r"\b(?:income|earnings|profit|provided|carry\w*)\b", subject)


def _read_ranked_years(grammar: Grammar, match: re.Match[str], periods: Periods) -> Comparison:
    words = re.sub(rf"\b(?:{_RANK}|had|has|saw|did|have)\b", "", match["rest"])
    if re.search(r"\bthan\b", words):
        raise TooInvolved  # the years that pass a threshold, and not the extreme one
    is_several = len(periods.named) > 1
    whens = periods.every if is_several else tuple(earlier(periods.named[0], back) for back in range(3))
    goal, doubt = _find_goal(match["word"], words)
    if re.search(rf"\b{_FALL}\b", words):
        raise TooInvolved  # the largest fall is the lowest change, if there is any fall
    nodes = read_each_period(grammar, words, whens)
    return Comparison(Goal.LARGEST if goal is Goal.ABOVE else Goal.SMALLEST, nodes, True, not is_several, doubt=doubt)


def _read_choice(grammar: Grammar, match: re.Match[str], periods: Periods) -> Comparison:
    options = [match["a"], match["b"]]
    listed = re.split(",? or |, ", match["a"])
    lost_terms = set(label_terms(match["a"])).difference(*map(label_terms, listed))
    if not lost_terms:  # the comma of "property, plant and equipment" separates no options
        options = [*listed, match["b"]]
    goal, doubt = _find_goal(match["word"], "")
    of_years = len({label_terms(subject_of(MARKER.sub("", option))) for option in options}) == 1
    nodes = tuple(grammar.read(option, periods) for option in options)
    return Comparison(Goal.LARGEST if goal is Goal.ABOVE else Goal.SMALLEST, nodes, of_years, doubt=doubt)


def _read_inequality(grammar: Grammar, match: re.Match[str], periods: Periods) -> Comparison:
    first, second = match["a"] + match["when"], match["b"]
    goal, doubt = _find_goal(match["word"], match["a"])
    words = MARKER.sub("", second).strip()
    if re.search(rf"\b{_FALL}\b", f"{first} {second}"):
        raise TooInvolved  # a larger fall is a lower change, if there is any fall
    if threshold := read_figure(words.replace(" percent", "%")):
        nodes = grammar.read(first, periods), f"{threshold.value:f}"
        return Comparison(goal, nodes, unit=threshold.unit, doubt=doubt)
    if re.search(rf"\b{_RISE}(?: by)?$", match["a"]):
        raise TooInvolved  # "Did revenue grow more than costs?" compares two changes
    if not label_terms(subject_of(re.sub(r"\b(?:it|they)\b", "", words))):  # "than in 2023"
        words = MARKER.sub("", first)
        second = words + "".join(f" @{marker}" for marker in MARKER.findall(second))
    # Where both sides are one item, a period that only the second names is not the first's.
    is_one_item = label_terms(subject_of(words)) == label_terms(subject_of(first))
    first_periods = Periods((read_when(""),)) if is_one_item else periods
    return Comparison(goal, (grammar.read(first, first_periods), grammar.read(second, periods)), doubt=doubt)


def _check_periods(text: str, periods: Periods) -> str:
    is_ambiguous = len(set(MARKER.findall(text))) > 1 or doubts.has_ambiguous_periods(text, periods)
    return doubts.PERIODS if is_ambiguous else ""


def _find_goal(word: str, item: str) -> tuple[Goal, str]:
    """Returns the direction that the comparing `word` has for `item`, and a note if that is not certain."""
    if not re.fullmatch(f"{_GOOD}|{_BAD}", word):
        return Goal.BELOW if _DOWNWARD.fullmatch(word) else Goal.ABOVE, ""
    better = _find_better_direction(subject_of(MARKER.sub("", item)))
    goal = better or Goal.ABOVE
    return goal if re.fullmatch(_GOOD, word) else OPPOSITE[goal], "" if better else doubts.POLARITY


@by_glossary
def _find_better_direction(subject: str) -> Goal | None:
    def get_key(name: str) -> frozenset[str]:
        return frozenset(label_terms(name)) - {"total", "basic", "dilut"}

    if names_loss(subject):
        return Goal.BELOW
    for goal, names in ((Goal.ABOVE, _HIGHER_IS_BETTER), (Goal.BELOW, _LOWER_IS_BETTER)):
        if get_key(subject) in map(get_key, names.split("|")):
            return goal
    return None
