"""Figures in sentences: their value and period, and whether the sentence bears out that they are what was asked."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import Finding
from filingloop.answering.naming import adds_to, required_terms
from filingloop.answering.signs import signed_in_prose
from filingloop.answering.timing import Wanted, without_time
from filingloop.documents.calendar import FiscalCalendar, add_months
from filingloop.documents.dates import (
    DAY_OF_YEAR,
    INSTANT,
    days_in,
    find_dates,
    find_years,
    is_year,
    normalize_dates,
    read_dating,
)
from filingloop.documents.numbers import DOLLAR, PERCENT, SHARES, Figure, find_figures
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import find_terms
from filingloop.schemas.document import Document, Period, Range

_PER_SHARE = re.compile(r"\s*(?:(?:per|a) (?:\w+ ){0,2}share\b|par value)|/股")
_NOT_A_LEVEL = re.compile(
    r"\b(?:(?:increase|decrease|decline|reduction|gr[eo]w|rose|fell)\w*(?: of| by)?|up|down|by|up to|additional"
    r"|includ\w+|of wh(?:ich|om))\s+(?:approximately |about )?$"
    r"|(?:增[长加]|减少|下降|上升|提高|降低|不超过|不[低少高]于|其中)了?(?:人民币|约)? ?$"
)
# "$2 billion of tax benefits that would affect the rate" is a part of the whole; "we expect 21%" has not happened.
_PART_OR_PLAN = re.compile(
    r"\b(?:that (?:was|were|would)|which includes?|related to|expect\w*|anticipat\w+|estimated? (?:that|to)|would"
    r"|will be|(?:lower|higher|less|greater) than (?:the|our))\b|预计|预测|计划|拟|将达"
)
_PHRASE_END = re.compile(
    r"[(),;:•$\d]+|\b(?:was|were|is|are|ha[sd]|have|total(?:l?ed)|amounted|in|for|to|at|with|by|that|which|we"
    r"|incurred|recorded|recognized|spent|paid|reported|included|approximately|about|overall|respectively"
    r"|from continuing operations)\b|[。、]|分别|实现|达到?|为|共有|共计|拥有|合计|约"
)
# A Chinese filing describes its shareholders and subsidiaries in the very words that it uses of itself.
_ITSELF = re.compile("^[^,]*,?[^,]*?(?:(?<![母子分限市团任券该])公司|发行人|本行|本集团|本次)")
_ANOTHER = re.compile("[子该]公司|(?<!于)母公司|有限(?:责任)?公司|控股股东|行业|全[国球]|我国")
_CLAUSE_END = re.compile("[，；]")
_SCALE_NOTE = re.compile(r"\bin (?:thousands|millions)\b", re.IGNORECASE)
_CLASS = re.compile(r"\bclass [a-z]\b")
_AMOUNT_MARK = re.compile(r"[$€£¥%元]|illion")
_SPARE_CHARACTERS = 16  # beside a figure, as in "approximately"


class Amount(NamedTuple):
    place: Range
    figure: Figure
    unit: str


def fitting_amounts(document: Document, ask: Ask, place: Range) -> Iterator[Range]:
    return (amount.place for amount in amounts_in(document, place) if _fits(ask, amount))


def counts_subject(document: Document, ask: Ask, place: Range) -> bool:
    """Whether the subject follows the figure at once, as in "2,340 full-time employees"."""
    following = re.split(r"[,;.]", document.text[place.start : place.end + 40].lstrip("0123456789,."))[0]
    return ask.expected is Expected.COUNT and not set(ask.terms).isdisjoint(find_terms(" ".join(following.split()[:4])))


def largest_count(document: Document, ask: Ask, places: Iterable[Range]) -> Decimal:
    """Of a subject that is a single word, and so no more than the thing counted."""
    counts = (place for place in places if len(ask.terms) == 1 and counts_subject(document, ask, place))
    return max((amount.figure.value for place in counts for amount in amounts_in(document, place)), default=Decimal(0))


def with_value(
    document: Document, ask: Ask, wanted: Wanted | None, finding: Finding, sentence: Range
) -> tuple[Finding, bool]:
    """The finding with its value, unit and period if it is a figure, and whether the sentence bears it out."""
    said = finding.evidence
    if has_chinese(said):
        # A Chinese sentence runs on through several statements. Those after the figure's own say nothing of it.
        stop = _CLAUSE_END.search(document.text, finding.place.end, sentence.end)
        said = document.slice(sentence := Range(sentence.start, stop.start() if stop else sentence.end))
    amounts = amounts_in(document, sentence)
    inside = [each for each in amounts if each.place.start < finding.place.end and finding.place.start < each.place.end]
    spare = len(finding.text) - sum(each.place.end - each.place.start for each in inside)
    is_code = bool(re.fullmatch(r"0\d+", finding.text))  # an invoice or a postcode
    if is_code or len(inside) != 1 or (not ask.needs_figure and spare > _SPARE_CHARACTERS):
        # A question about a period of a financial report wants a figure more often than not.
        return finding, not ask.needs_figure and not (wanted and ask.when.stated)
    alike = [each for each in amounts if each.unit == inside[0].unit]
    periods = [_period(document, ask, wanted, fold(said), index, len(alike)) for index in range(len(alike))]
    position = alike.index(inside[0])
    if not periods[position][1] and [fits for _, fits in periods].count(True) == 1:
        # The reader finds the list, but is poor at telling which of its figures goes with which year.
        position = [fits for _, fits in periods].index(True)
        finding = replace(finding, place=alike[position].place)
    amount, (period, in_period) = alike[position], periods[position]
    lead_in = document.text[sentence.start : amount.place.start]
    value = signed_in_prose(ask, amount.figure.value, lead_in)
    is_level = not ask.change and not _NOT_A_LEVEL.search(lead_in[-40:])
    is_clear = value is not None and not ask.when.is_several and not may_be_scaled(document, amount)
    is_clear = is_clear and not (has_chinese(said) and _is_end_of_range(document.text, amount.place))
    # With more years than figures before it, the figure may belong to any of them.
    is_clear = is_clear and len(set(find_years(fold(lead_in)))) <= len(alike)
    is_asked = (
        is_level or bool(ask.change)
        if ask.is_taught
        else is_level and _fits(ask, amount) and _is_about(document, ask, said)
    )
    # Past the cover, a sentence that counts shares is nearly always about a plan, an award or a deal.
    is_stray = ask.expected is Expected.COUNT and "share" in ask.terms and len(ask.terms) < 5 and not ask.is_taught
    borne_out = in_period and is_clear and is_asked and not (is_stray and sentence.start > COVER_CHARACTERS)
    place = Range(min(amount.place.start, finding.place.start), max(amount.place.end, finding.place.end))
    unit = amount.unit or (SHARES if ask.expected is Expected.COUNT and "share" in ask.terms else "")
    found = replace(
        finding,
        text=document.slice(place),
        place=place,
        value=amount.figure.value if value is None else value,
        unit=unit,
        period=period,
    )
    return found, borne_out


def _is_end_of_range(text: str, place: Range) -> bool:
    following, before = text[place.end : place.end + 4], text[max(place.start - 5, 0) : place.start]
    return bool(re.match(r" ?[至到~～–—-] ?\d", following) or re.search(r"[\d元%] ?[至到~～–—-] ?$", before))


def may_be_scaled(document: Document, amount: Amount) -> bool:
    """Some filers mean their prose to be read in the tables' thousands: "$1,240" is then over a million."""
    is_bare = amount.figure.scale is None and amount.unit.isupper() and amount.figure.number < 10**7
    return is_bare and bool(_SCALE_NOTE.search(document.text, max(amount.place.start - 30_000, 0), amount.place.start))


def _is_about(document: Document, ask: Ask, sentence: str) -> bool:
    required = required_terms(ask, document)
    if 4 * len(required - set(find_terms(sentence, loose=True))) >= len(ask.terms):
        return False
    if has_chinese(sentence) and document.profile.form and len(required) <= 3:
        others = [each for each in _ANOTHER.findall(fold(sentence)) if each not in fold(ask.question)]
        if others or not _ITSELF.search(fold(sentence)):
            return False
        sentence = _CLAUSE_END.split(sentence)[-1]
    if any(match[0] not in ask.question for match in _PART_OR_PLAN.finditer(sentence)):
        return False
    if ask.expected is Expected.COUNT and len(set(_CLASS.findall(sentence.lower()))) > 1 and "class" not in ask.terms:
        return False  # one class's shares are not the company's
    if len(required) > 3 or (ask.expected is Expected.COUNT and not has_chinese(sentence)):
        return True
    # A short subject is easily part of a longer name.
    phrases = _PHRASE_END.split(without_time(fold(sentence)))
    return any(required.intersection(find_terms(phrase)) and not adds_to(ask, phrase) for phrase in phrases)


def amounts_in(document: Document, place: Range) -> list[Amount]:
    """Every figure but the years and the days of dates."""
    text = document.slice(place)
    dates = [range(*match.span()) for match in DAY_OF_YEAR.finditer(text.lower())]
    amounts = []
    for within, figure in find_figures(text, document.decimal_comma):
        where = Range(place.start + within.start, place.start + within.end)
        if not is_year(document.slice(where)) and not any(within.start in date for date in dates):
            unit = document.dollar if figure.unit == DOLLAR else figure.unit
            per_share = unit not in ("", PERCENT, SHARES) and _PER_SHARE.match(document.text, where.end)
            if per_share and per_share[0] == "/股":
                where = Range(where.start, per_share.end())
            amounts.append(Amount(where, figure, f"{unit}/share" if per_share else unit))
    return amounts


def _fits(ask: Ask, amount: Amount) -> bool:
    if ask.expected is Expected.PERCENT:
        return amount.unit == PERCENT
    if ask.expected is Expected.COUNT:
        return amount.unit in ("", SHARES)
    if amount.unit.endswith("/share"):
        return ask.is_per_share
    if ask.is_per_share and amount.figure.scale:
        return amount.figure.scale < 0  # cents
    is_sum = bool(amount.unit or amount.figure.scale or amount.figure.number >= 1000)
    return "ratio" in ask.terms or (amount.unit != PERCENT and is_sum)


def _period(
    document: Document, ask: Ask, wanted: Wanted | None, sentence: str, position: int, count: int
) -> tuple[Period | None, bool]:
    """The period that a sentence gives the figure at a position among its like, and whether it is the one wanted."""
    sentence = normalize_dates(sentence, document.date_order)
    calendar, dating = FiscalCalendar(document.profile), read_dating(sentence)
    years, days, length = list(dict.fromkeys(find_years(sentence))), list(find_dates(sentence)), dating.days
    on_day = Period(days[0]) if len(days) == 1 and length == INSTANT else None
    is_dated_by_days = bool(days) and {day.year for day in days} >= set(years)
    if not wanted or (not ask.when.stated and is_dated_by_days and min(days) > add_months(wanted.end, -11)):
        return on_day, True  # a cover page's figures are for days of their own, near the period's end
    if not years:
        # "$5 million, against $4 million in the prior year"
        years_back = int(bool(dating.years_back) and position == count - 1)
        is_whole_period = not ask.when.dating.quarter and calendar.months_to_date in (12, *wanted.months)
        return None, wanted.year == calendar.current_year - years_back and (is_whole_period or not ask.when.stated)
    # "$5 million and $4 million in 2024 and 2023": the figures and the years stand in the same order.
    # The order repeats only if the years are listed together: "In 2024, $5 on $20. In 2023, $4 on $18" groups by year.
    between_years = sentence[sentence.find(str(years[0])) : sentence.rfind(str(years[-1]))]
    repeats_order = count % len(years) == 0 and not _AMOUNT_MARK.search(between_years)
    in_order = count == len(years) or (not calendar.is_interim and (len(years) == 1 or repeats_order or position == 0))
    other_length = length and length > 0 and not any(abs(length - days_in(months)) < 20 for months in wanted.months)
    if len(days) == len(years):
        is_then = wanted.fits(Period(days[position % len(days)]))
    else:
        is_then = years[position % len(years)] == wanted.year
    if len(days) == len(
        find_years(sentence)
    ):  # events within a year, such as each quarter's dividend, are not its total
        is_then = is_then and any(wanted.fits(Period(day)) for day in days)
    if not in_order or other_length or not is_then:
        return None, False
    instant = ask.when.is_balance or length == INSTANT or not wanted.months
    return calendar.ending(wanted.end, INSTANT if instant else days_in(wanted.months[0])), True
