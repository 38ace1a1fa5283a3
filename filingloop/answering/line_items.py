"""The usual line items: how people ask for each, and what filers call the rows that they tag with its concepts.

So "How much did it owe its suppliers?" finds "Accounts payable". A benchmark command builds `line_items.json`.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, cached_property
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import msgspec

from filingloop.answering.ask import Ask, Expected, read_question
from filingloop.answering.modifiers import find_question_modifiers
from filingloop.answering.naming import FILLER, OPTIONAL, naming_terms, optional_terms
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.document import Row

Name = frozenset[str]

_LEAST_LIKENESS = 0.4
_BESIDE = 0.4  # what a word of the item counts for, where the nearest wording lacks it
_FLOW_ON_A_DAY = 0.85  # people do ask for "revenue at year end"
_MOST_GUESSES = 3
_ASIDE = frozenset(("to-earn", "to-spend", "to-owe"))
_TERMS = frozenset(("current", "long_term"))
_QUALIFYING = frozenset(label_terms("less excluding including counting without together combined after"))
_MINOR = 0.7  # the weight of "total", "net" and verbs, where a word of one item alone has about 5


class RowName(msgspec.Struct, frozen=True, array_like=True, order=True):
    """A label that is the item's only in its place, as "Federal" is under "Current". Each part is spelled terms."""

    label: str
    near: str  # in the label, its caption or its column's heading
    around: str  # there, or in the table's title
    in_statement: bool


class LineItem(msgspec.Struct, frozen=True, dict=True):
    concepts: tuple[str, ...]  # in us-gaap
    question: str  # without its period
    is_balance: bool
    wordings: tuple[str, ...]  # each as its terms, parted by spaces
    words: str  # others that people use of it, and that do not narrow it
    names: dict[str, float]  # of rows, as terms, with the share of such rows that are this item
    rows: tuple[RowName, ...]

    def goes_by(self, name: str) -> bool:
        return name in self.names or name in self.rows_by_label or name in self.wordings

    @cached_property
    def rows_by_label(self) -> dict[str, list[RowName]]:
        return {label: list(own) for label, own in groupby(self.rows, key=lambda each: each.label)}


class Guess(NamedTuple):
    item: LineItem
    likeness: float  # of the question to the nearest of the item's wordings
    is_explained: bool  # the item's wordings have every word of the question, so it asks for no part or variant

    def reworded(self, ask: Ask) -> Ask:
        """In the item's usual words."""
        usual = read_question(self.item.question)[0]
        expected = (
            usual.expected
            if ask.expected in (Expected.ANYTHING, Expected.NUMBER) and usual.needs_figure
            else ask.expected
        )
        return replace(ask, subject=usual.subject, terms=usual.terms, expected=expected)


class LineItems(msgspec.Struct, dict=True):
    items: tuple[LineItem, ...]

    def of_concept(self, concept: str) -> LineItem | None:
        name = concept.rpartition(":")[2].lower()
        having = [each for each in self.items if name in map(str.lower, each.concepts)]
        return min(having, key=lambda each: list(map(str.lower, each.concepts)).index(name), default=None)

    def guesses(self, ask: Ask, company: Name = frozenset(), parts: Name = frozenset()) -> list[Guess]:
        """The items that a question may mean, the likeliest first. `parts` are words that name a row by themselves."""
        terms = asking_terms(ask) - company
        needed = terms - optional_terms(ask) - _ASIDE
        decisive = needed & (find_question_modifiers(ask.question) | self._single_term_names)
        nearest: dict[int, tuple[float, Name]] = {}
        for number, wording in sorted({each for term in terms for each in self._having.get(term, ())}, key=_in_order):
            likeness = _fit(ask, self.items[number]) * self._likeness(terms, wording, self._vocabulary[number])
            # Debt is neither the current part nor the long-term one.
            is_narrower = self.items[number].is_balance and "debt" in wording and _TERMS.isdisjoint(terms)
            if not (is_narrower and _TERMS & wording) and likeness > nearest.get(number, (0,))[0]:
                nearest[number] = likeness, wording
        order = sorted(nearest, key=lambda number: -nearest[number][0])[:_MOST_GUESSES]
        found = []
        for number in order:
            (likeness, wording), top = nearest[number], nearest[order[0]][0]
            # "Cost of products" is all of the cost of sales, unless the filing has a row for products.
            own = (
                wording if likeness > 0.8 else wording.intersection(read_question(self.items[number].question)[0].terms)
            )
            is_explained = needed <= self._vocabulary[number] and parts.isdisjoint(needed - own)
            is_explained = is_explained and _is_compatible(terms, needed, decisive, self.items[number])
            if likeness >= max(_LEAST_LIKENESS, top - 0.15):
                found.append(Guess(self.items[number], likeness, is_explained and likeness > max(top - 0.05, 0.5)))
        return found

    def _likeness(self, terms: Name, wording: Name, vocabulary: Name) -> float:
        shared, beside = self._weight(terms & wording), _BESIDE * self._weight((terms - wording) & vocabulary)
        # "Goodwill and intangibles" are not "intangibles without goodwill".
        if shared <= beside or ("to-exclude" in wording and "to-exclude" not in terms):
            return 0
        return (shared + beside) / self._weight(terms | wording)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for item in self.items for name in item.names)

    @cached_property
    def _single_term_names(self) -> Name:
        """Terms that name an item by themselves, such as "revenue"."""
        names = (frozenset(read_question(item.question)[0].terms) - OPTIONAL for item in self.items)
        return frozenset(term for name in names if len(name) == 1 for term in name)

    @cached_property
    def _having(self) -> dict[str, list[tuple[int, Name]]]:
        having = defaultdict(list)
        for number, item in enumerate(self.items):
            for wording in map(frozenset, map(str.split, item.wordings)):
                for term in wording:
                    having[term].append((number, wording))
        return having

    @cached_property
    def _vocabulary(self) -> list[Name]:
        return [frozenset(" ".join((*item.wordings, item.words)).split()) for item in self.items]

    @cached_property
    def _items_with(self) -> Counter[str]:
        return Counter(term for item in self.items for term in set(" ".join(item.wordings).split()))

    def _weight(self, terms: Name) -> float:
        return sum(
            _MINOR if term in OPTIONAL or term in _ASIDE else math.log(len(self.items) / (self._items_with[term] or 1))
            for term in sorted(terms)
        )


@cache
def shipped_items() -> LineItems:
    return msgspec.json.decode(files(__package__).joinpath("line_items.json").read_bytes(), type=LineItems)


def _in_order(pair: tuple[int, Name]) -> tuple[int, str]:
    return pair[0], spelled(pair[1])


def _is_compatible(terms: Name, required: Name, decisive: Name, item: LineItem) -> bool:
    """Return whether a question with `terms` can mean `item`, given that the item's wordings have all of them.

    One wording must have every `decisive` term, or "gross revenue" would match gross profit through two wordings.
    And the `required` terms must not be a mere fragment of a wording, or "debt" would match "debt repaid".
    """
    wordings = [wording for wording in map(frozenset, map(str.split, item.wordings)) if decisive <= wording]
    if any(wording - terms <= OPTIONAL - {"cash"} for wording in wordings):
        return True
    fragment = required | (terms & _ASIDE)
    return bool(wordings) and not any(fragment <= wording for wording in wordings)


def _fit(ask: Ask, item: LineItem) -> float:
    """What was spent on plant is not the plant that is on the books."""
    if item.is_balance:
        return "to-spend" not in ask.verbs
    return _FLOW_ON_A_DAY if ask.when.is_balance else 1


def asking_terms(ask: Ask) -> Name:
    return frozenset(ask.terms) - FILLER - (_QUALIFYING if ask.verbs - _ASIDE else frozenset()) | ask.verbs


def spelled(terms: Name) -> str:
    return " ".join(sorted(terms))


def names_of(row: Row) -> tuple[str, ...]:
    """By its label, and by its caption with its label."""
    label = naming_terms(row.label)
    return tuple(dict.fromkeys(filter(None, map(spelled, (label, label | naming_terms(caption_of(row)))))))


def caption_of(row: Row) -> str:
    """ "Total comprehensive income" closes the rows under "Other comprehensive income", and is not one of them."""
    return (
        ""
        if row.label[:5].lower() == "total" and "_" in "".join(naming_terms(row.label) - {"long_term"})
        else row.group
    )
