"""Questions whose right answers are the filers' own XBRL tags. The answering code never sees the tags."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filingloop.answering.places import cell_at
from filingloop.answering.tags import words_of
from filingloop.documents.calendar import FiscalCalendar, add_months, same_close
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.document import Document, Fact

HELD_OUT = ("tsla", "wmt")  # companies whose tags and answers nothing is fitted or tuned on
_ROUNDING = Decimal("0.051")  # of a percentage that is printed to one decimal

# As in facts/annual, a plain "net income" may be given with the noncontrolling interests' share or without.
WITH_OTHERS_SHARE = {
    "NetIncomeLoss": "ProfitLoss",
    "StockholdersEquity": "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest",
    "ComprehensiveIncomeNetOfTax": "ComprehensiveIncomeNetOfTaxIncludingPortionAttributableToNoncontrollingInterest",
}


class TagQuestion(NamedTuple):
    text: str
    accepted: frozenset[Decimal]
    wording: str = ""  # without its period
    slack: Decimal = Decimal(0)  # for a percentage, which a filing may print to one decimal

    def accepts(self, value: Decimal | None) -> bool:
        return value is not None and any(
            abs(value - each) <= max(abs(each) / 1000, self.slack) for each in self.accepted
        )


def read_wordings(name: str) -> list[dict[str, str]]:
    """A file of `wordings/`. Those for the test split were written apart from the others, and are never studied."""
    with (Path(__file__).with_name("wordings") / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def wordings() -> list[str]:
    return [each for item in read_wordings("items_fit") for each in item["wordings"].split("|")]


def item_facts(document: Document, item: dict[str, str]) -> list[Fact]:
    concepts = {f"us-gaap:{name}" for name in item["concepts"].split()}
    return [fact for fact in document.facts if fact.concept in concepts and not fact.dimensions and fact.period]


def line_item_questions(document: Document, split: str) -> Iterator[TagQuestion]:
    """The wordings of one split, "fit" or "test", for the latest period and the one before in turn."""
    for number, item in enumerate(read_wordings(f"items_{split}")):
        facts = item_facts(document, item)
        wider = item_facts(document, {"concepts": WITH_OTHERS_SHARE.get(item["concepts"].split()[0], "")})
        for turn, wording in enumerate(item["wordings"].split("|"), number):
            is_open = facts and not re.search("attribut|parent|belong|controlling|minorit", wording)
            yield from _dated(document, wording, facts + wider if is_open else facts, turn)


def computed_questions(document: Document, split: str) -> Iterator[TagQuestion]:
    """Of an annual report. Each expression names concepts, with so many years back."""
    calendar = FiscalCalendar(document.profile)

    def value(concepts: list[str], years_back: int) -> float:
        end, facts = (
            add_months(calendar.period_end, -12 * years_back),
            item_facts(document, {"concepts": " ".join(concepts)}),
        )
        facts = [each for each in facts if same_close(each.period.end, end) and each.period.months in (0, 12)]
        return float(min(facts, key=lambda each: concepts.index(each.concept.partition(":")[2])).value)

    items = {each[0]: each for each in (item["concepts"].split() for item in read_wordings(f"items_{split}"))}
    wider = {name: [WITH_OTHERS_SHARE.get(name, name), *each] for name, each in items.items()}
    years = {f"y{back}": calendar.current_year - back for back in range(3)}
    for row in () if calendar.is_interim else read_wordings(f"computed_{split}"):
        with suppress(ValueError, TypeError, ArithmeticError):  # the filing does not tag all that it needs
            results = (
                eval(row["expression"], {name: partial(value, each) for name, each in names.items()})
                for names in (items, wider)
            )
            slack = _ROUNDING * ("100" in row["expression"] or "Rate" in row["expression"])
            yield TagQuestion(
                row["question"].format_map(years), frozenset(Decimal(f"{each:.4f}") for each in results), slack=slack
            )


def concept_questions(document: Document) -> Iterator[TagQuestion]:
    """Questions in the words of the concepts' own names, which the page seldom matches exactly."""
    listed = {name for item in read_wordings("items_fit") for name in item["concepts"].split()}
    groups: dict[str, list[Fact]] = defaultdict(list)
    for fact in document.facts:
        name = fact.concept.rpartition(":")[2]
        if not fact.dimensions and name not in listed and 1 < len(words_of(name).split()) <= 5:
            groups[words_of(name)].append(fact)
    for turn, (subject, facts) in enumerate(groups.items()):
        yield from _dated(document, f"What was {subject}", facts, turn)


def segment_questions(document: Document) -> Iterator[TagQuestion]:
    """The revenue or the operating income of a segment, a region or a product whose tag has the name on the page."""
    measures = {"Revenues": "revenue", "RevenueFromContractWithCustomerExcludingAssessedTax": "revenue"}
    measures["OperatingIncomeLoss"] = "operating income"
    groups: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in document.facts:
        members = [member for member in fact.dimensions if "OperatingSegments" not in member]
        measure = measures.get(fact.concept.rpartition(":")[2])
        if len(members) == 1 and measure and (found := cell_at(document, fact)):
            part = words_of(re.sub("(Segment)?Member$", "", members[0]))
            if set(label_terms(part)) <= set(label_terms(f"{found.row.group} {found.row.label} {found.cell.heading}")):
                groups[part, measure].append(fact)
    frames = "What was {} {}", "What was {1} for {0}", "How much {1} came from {0}", "What was the {} segment's {}"
    for turn, (names, facts) in enumerate(groups.items()):
        yield from _dated(document, frames[turn % len(frames)].format(*names), facts, turn)


def _dated(document: Document, wording: str, facts: list[Fact], turn: int) -> Iterator[TagQuestion]:
    calendar = FiscalCalendar(document.profile)
    facts = [fact for fact in facts if fact.period and fact.value is not None]
    if not facts or not calendar.period_end:
        return
    instant = not facts[0].period.start
    if calendar.is_interim:
        choices = [("the latest quarter", 0, 3), ("the fiscal year to date", 0, calendar.months_to_date)]
        choices = choices[:1] if instant else [*choices, ("the same quarter a year earlier", 1, 3)]
    else:
        choices = [("the latest fiscal year", 0, 12), (f"fiscal {calendar.current_year}", 0, 12)]
        choices.append(("the prior fiscal year", 1, 12))
    for words, years_back, months in choices[turn % len(choices) :] + choices:
        end = add_months(calendar.period_end, -12 * years_back)
        values = {
            fact.value for fact in facts if same_close(fact.period.end, end) and fact.period.months in (0, months)
        }
        if values:
            text = f"{wording} {'at the end of' if instant else 'for'} {words}?"
            yield TagQuestion(text, frozenset(values), wording, _ROUNDING * (facts[0].unit == "%"))
            return
