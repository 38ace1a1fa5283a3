"""The route for a question that names an XBRL concept: the filer's own tag, where there is one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import Finding
from filingloop.answering.naming import naming_terms, required_terms
from filingloop.answering.places import cell_at
from filingloop.answering.timing import place
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.formats.transforms import NO, YES
from filingloop.documents.numbers import PERCENT, SHARES, last_place
from filingloop.documents.sentences import split_sentences
from filingloop.schemas.answer import XBRL, Route
from filingloop.schemas.document import Document, Fact, Range

_CONFIDENCE = 0.995  # filers do mistag now and then
_INVALID_NUMBER = "the tagged number has an unknown inline XBRL format, or does not match its format"
_DURATION = re.compile(r"(\d*\.?\d+) (?:year|month|week|day|hour)s?")


def tagged(document: Document, calendar: FiscalCalendar, ask: Ask, concept: str) -> Finding | None:
    facts = [fact for fact in document.facts if fact.start < fact.end and _is_named(fact, concept)]
    facts = _in_period(_of_part(document, ask, facts), ask, calendar)
    best = most_exact(facts) if facts and not ask.when.is_several else None
    if not best:
        return None
    finding = of_fact(document, best)
    if best.value is None and best.unit:
        return replace(finding, unit="", is_doubted=True, note=_INVALID_NUMBER)
    return None if ask.expected is Expected.PERCENT and finding.unit not in (PERCENT, "") else finding


def most_exact(facts: Sequence[Fact]) -> Fact | None:
    """A sentence rounds what a table prints in full. None where they differ by more than that."""
    if {YES, NO} <= {fact.text for fact in facts}:
        return None
    facts = [fact for fact in facts if fact.value is not None] or facts
    best = max(facts, key=lambda fact: len(fact.value.normalize().as_tuple().digits) if fact.value else 0)
    value = best.value or Decimal(0)

    def is_rounding(other: Decimal) -> bool:
        return abs(other - value) <= min(last_place(other), abs(value) / 20)

    return best if all(is_rounding(each.value or Decimal(0)) for each in facts) else None


def of_fact(document: Document, fact: Fact) -> Finding:
    unit = fact.unit if re.fullmatch(rf"[A-Z]{{3}}(?:/share)?|{SHARES}|{PERCENT}", fact.unit) else ""
    place, period = Range(fact.start, fact.end), fact.period if fact.value is not None else None
    if found := cell_at(document, place):
        place, around = found.cell if fact.value is not None else place, Range(found.row.start, found.row.end)
    else:
        start = document.text.rfind("\n", 0, fact.start) + 1
        sentences = split_sentences(document.text, start, document.text.find("\n", fact.end) % (len(document.text) + 1))
        touched = [each for each in sentences if each.start < fact.end and fact.start < each.end] or [place]
        around = Range(min(touched[0].start, fact.start), max(touched[-1].end, fact.end))
    text, evidence = fact.text or document.slice(place), document.slice(around)
    printed = document.slice(place)
    if text.startswith(printed) and text != printed and text not in evidence and not _DURATION.fullmatch(text):
        evidence = evidence.partition(printed)[0] + text  # the fact continues beyond its first paragraph
    value = Decimal(duration[1]) if (duration := _DURATION.fullmatch(fact.text)) else fact.value
    return Finding(text, _CONFIDENCE, place, evidence, value, unit, period, source=XBRL, route=Route.TAG)


def words_of(name: str) -> str:
    """ "us-gaap:NetIncomeLoss" is "net income loss"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]+|\d+", name.rpartition(":")[2])).lower()


def is_movement(concept: str) -> bool:
    return bool(re.search("increase|decrease|change", concept.lower()))


def _is_named(fact: Fact, concept: str) -> bool:
    """With its prefix or without, and in any letter case."""
    own, concept = fact.concept.lower(), concept.strip().lower()
    return concept in (own, own.replace(":", "_"), own.rpartition(":")[2])


def _of_part(document: Document, ask: Ask, facts: Sequence[Fact]) -> list[Fact]:
    """The whole company's, unless the question names a segment, a product or a class that has its own."""
    asked = required_terms(ask, document)

    def members(fact: Fact) -> frozenset[str]:
        names = (re.sub("(?:Operating)?(?:Segments?)?Member$", "", each) for each in fact.dimensions)
        return frozenset().union(*(naming_terms(words_of(name)) for name in names))

    named = [fact for fact in facts if members(fact) <= asked - naming_terms(words_of(fact.concept))]
    named = [fact for fact in named if members(fact) or not fact.dimensions]
    most = max(map(len, map(members, named)), default=0)
    if not most and any(fact.dimensions and asked & _own_words(document, fact, named) for fact in facts):
        return []  # it names a part in the page's words and not in the tag's, so the page is searched
    return [fact for fact in named if len(members(fact)) == most]


def _own_words(document: Document, part: Fact, wholes: Sequence[Fact]) -> frozenset[str]:
    def printed(fact: Fact) -> frozenset[str]:
        found = cell_at(document, fact)
        return naming_terms(found.row.label) | naming_terms(found.cell.heading) if found else frozenset()

    return printed(part).difference(naming_terms(words_of(part.concept)), *map(printed, wholes[:12]))


def _in_period(facts: list[Fact], ask: Ask, calendar: FiscalCalendar) -> list[Fact]:
    wanted = place(ask.when, calendar)
    if not wanted and not ask.when.is_particular:
        # Without a cover or dated tables, only the facts' own contexts show the latest period.
        latest_end = max((fact.period.end for fact in facts if fact.period), default=None)
        return [fact for fact in facts if not fact.period or fact.period.end == latest_end]
    fitting = [fact for fact in facts if wanted and wanted.fits(fact.period)]
    fitting = [fact for fact in fitting if wanted and wanted.likeliest().fits(fact.period)] or fitting
    # A cover page's facts are for days of their own.
    on_cover = [fact for fact in facts if fact.concept.startswith("dei:") and not ask.when.is_particular]
    return fitting or on_cover
