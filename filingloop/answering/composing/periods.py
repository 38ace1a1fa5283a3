"""The periods that a question names. Each mention, of one or of several, is replaced by a marker such as "@0"."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from filingloop.answering.ask import get_sort_key
from filingloop.answering.timing import TIME_WORDS, When, read_when

MARKER = re.compile(r" ?@(\d+)")
MOST_YEARS = 10
_COUNTS = dict(zip(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), range(2, 11), strict=True))
# "After five years" and "ten-year notes" give a term, and not a number of reporting periods.
_SEVERAL = re.compile(
    r"(?<!after )(?<!within )(?<!next )(?<!than )(?<!beyond )(?<!due in )(?<!\bto )(?<!first )(?<![\d.-])"
    rf"\b(?:(?:last|past|latest|most recent) )?(?P<count>[2-9]|10|{'|'.join(_COUNTS)})[- ](?:fiscal |financial )?"
    r"years?\b(?:[- ]ends?\b| period\b)?(?! (?:ago|earlier|before|prior|or (?:more|less)|(?:senior |treasury |term )?"
    r"(?:notes?|bonds?|loans?|credit|revolv\w+|treasury|facility|swaps?|term)\b))|\bboth (?:fiscal )?years\b"
)
_SMALL = r"(?:(?<![&/])\b(?:for|in|at|of|on|over|across|the|a|its|by|fiscal years|years)\b ?)*"
_WITHIN = re.compile(rf" ?{_SMALL}")
_JOINED = re.compile(
    rf" ?(?:,|,? ?(?P<word>and|or|to|through|-|from|versus|vs\.?|compared (?:to|with)|than|against)) ?{_SMALL}"
)
_LINKS = {"and": "and", "or": "or", "to": "to", "through": "to", "-": "to", "from": "from", "than": "than"}
_LEAD_IN = re.compile(rf"(?:\b(?P<word>from|between|since|versus|vs\.?|compared (?:to|with)) )?{_SMALL}$")
_OPERATOR_BEFORE = re.compile(r"(?:[-+*/]|\b(?:of|to|by|over|plus|minus|less|than|exceed))(?: the| its)? ?$")
# These say which day's balance is meant, or nothing, and leave the period to the rest of the question.
_WEAK = re.compile(
    r"(?:(?:fiscal |year|period|quarter(?=[- ]end)|end(?:ing|ed)?|annual|yearly|same|during|as of|the|of|at)[- ]?)+"
)


class TooInvolved(Exception):
    """The question cannot be taken apart."""


class Periods(NamedTuple):
    named: tuple[When, ...]  # the latest first
    is_range: bool = False  # the years between them are meant too, unless it is a change
    link: str = ""  # the word that joins them: "between", "and", "or", "to", "than", "versus"; or "count"
    is_ascending: bool = False  # the question names the earliest first
    is_local: bool = False  # it dates only the operand that it stands in, as in "income over prior-year revenue"

    @property
    def ends(self) -> tuple[When, When]:
        """The period that is compared, and its base."""
        latest, oldest = self.named[0], self.named[-1]
        if len(self.named) == 1:
            return latest, earlier(latest)
        return (oldest, latest) if self.is_ascending and self.link == "than" else (latest, oldest)

    @property
    def span(self) -> float:
        """The years from the earliest to the latest."""
        return round(get_sort_key(self.named[0]) - get_sort_key(self.named[-1]), 2)

    @property
    def every(self) -> tuple[When, ...]:
        first, span = self.named[0], self.span
        if not self.is_range or span in (0, 0.25, 1):
            return self.named
        if span % 1 or span >= MOST_YEARS:  # "since 2023" is as long as the filing is late
            raise TooInvolved
        return tuple(earlier(first, back) for back in range(int(span) + 1))


def earlier(when: When, years: int = 1) -> When:
    return replace(when, years_back=when.years_back + years)


def mark_periods(text: str) -> tuple[str, list[Periods]]:
    mentions: list[Periods] = []
    counts = [_COUNTS.get(each["count"]) or int(each["count"] or 2) for each in _SEVERAL.finditer(text)]
    pieces, offset = [], 0
    text = text.replace("year-ends", "year-end")
    text = re.sub(r"\b(?:year[- ]o(?:ver|n)[- ]year|y/y)\b", "yoy", text)
    text, is_sequential = re.subn(r"\b(?:quarter[- ]o(?:ver|n)[- ]quarter|qoq|sequential(?:ly)?)\b", " ", text)
    text = re.sub(
        r"\b(from|since|versus|vs\.?|than|with|to) (?:the )?last (?=year|quarter|fiscal)", r"\1 the previous ", text
    )
    for spans in _joined(text := _SEVERAL.sub("the latest fiscal year", text)):
        start, end = spans[0][0], spans[-1][1]
        lead = _LEAD_IN.search(text, offset, start)
        assert lead  # every part of the pattern is optional
        is_weak = all(_WEAK.fullmatch(text, *span) for span in spans)
        precedes_noun = bool(re.match(r" (?!in |for )[^\W\d]", text[end:]))
        # In "a percentage of 2024 sales" and "sales over closing assets", the first word is not the period's.
        kept = re.match(r"of |over |by ", lead[0]) if is_weak or precedes_noun else None
        pieces.append(text[offset : lead.start()] + (kept[0] if kept else " "))
        offset = end
        if is_weak:
            continue
        periods = _read_mention(text, spans, lead["word"] or "")
        when = periods.named[0]
        is_relative = bool(when.years_back and not when.dating.year)
        is_local = when.opening or (is_relative and precedes_noun and bool(_OPERATOR_BEFORE.search(text, 0, start)))
        mentions.append(periods._replace(is_local=is_local and len(periods.named) == 1))
        pieces.append(f" @{len(mentions) - 1} ")
    marked = " ".join("".join([*pieces, text[offset:]]).split())
    if is_sequential:
        return _add_previous_quarter(marked, mentions)
    if counts and mentions:
        return _apply_count(marked, mentions, counts[0])
    return marked, _anchor_mentions(mentions)


def _read_mention(text: str, spans: list[tuple[int, int]], lead_word: str) -> Periods:
    """Reads the periods at `spans`. `lead_word` is the word before them, such as "from"."""
    # "Opening" is a period only before a word such as "balance", which is no part of its span.
    whens = [replace(read_when(f"{text[start:end]} balance"), is_balance=False) for start, end in spans]
    gaps = [text[left[1] : right[0]] for left, right in pairwise(spans)]
    joins = [match["word"] or "and" for match in map(_JOINED.fullmatch, gaps) if match]
    link = _LINKS.get(joins[-1], "versus") if joins else ""
    if lead_word == "between" and link in ("", "and"):
        link = "between"
    if len(whens) == 1 and lead_word not in ("", "between") and whens[0].is_particular:
        whens.append(read_when(""))  # "from the prior year" is to the latest
        link = "since"
    whens = _completed(whens)
    is_range = lead_word in ("between", "since") or link == "to"
    named = tuple(sorted(whens, key=get_sort_key, reverse=True))
    return Periods(named, is_range, link, is_ascending=whens[0] != named[0])


def _apply_count(marked: str, mentions: list[Periods], count: int) -> tuple[str, list[Periods]]:
    """Makes one mention of a count of years and the period that it ends with: "the three-year average for 2024"."""
    stated = max(mentions, key=lambda each: (len(each.named), each.named[0].is_particular))
    between_markers = "".join(MARKER.split(marked)[2:-1:2])
    has_operator = re.search(
        r"[+*/]|\b(?:plus|minus|less|divided|times|than|exceed|above|below|to|as)\b", between_markers
    )
    restates_count = stated.is_range and stated.span + 1 == count  # "the three-year average ... from 2022 to 2024"
    if has_operator and not restates_count:
        raise TooInvolved  # the count is one operand's, and the other has a period of its own
    if len(stated.named) == 1:
        steps = count if re.search(r"\b(?:cagr|compound(?:ed)?)\b", marked) else count - 1  # 3 years span 4 figures
        link = "between" if count == 2 and stated.link == "between" else "count"
        stated = Periods((stated.named[0], earlier(stated.named[0], steps)), True, link)
    return MARKER.sub("", marked) + " @0", [stated]


def _add_previous_quarter(marked: str, mentions: list[Periods]) -> tuple[str, list[Periods]]:
    """Makes one mention of the quarter that a sequential change ends with, and the quarter before it."""
    if len(mentions) > 1:
        raise TooInvolved
    periods = mentions[0] if mentions else Periods((read_when("the latest quarter"),))
    if len(periods.named) == 1:
        periods = Periods((periods.named[0], replace(periods.named[0], quarters_back=1)), link="since")
    return MARKER.sub("", marked) + " @0", [periods]


def _anchor_mentions(mentions: list[Periods]) -> list[Periods]:
    """In "2023 income over prior-year revenue", the prior year is 2022 and not the one before the filing's."""
    dated = {each.named[0].dating for each in mentions if len(each.named) == 1 and each.named[0].dating.year}
    if len(dated) != 1:
        return mentions
    (dating,) = dated

    def anchor(when: When) -> When:
        is_relative = when.years_back or when.opening
        return replace(when, dating=dating) if is_relative and not when.dating.year else when

    return [each._replace(named=(anchor(each.named[0]),)) if len(each.named) == 1 else each for each in mentions]


def merge_mentions(mentions: list[Periods]) -> Periods:
    """Returns the period that the parts in one operand add up to, as in "Q2 revenue in 2024"."""
    if len(mentions) == 1:
        return mentions[0]
    whens = [when for each in mentions for when in each.named]
    years = {when.dating.year for when in whens} - {None}
    quarters = {when.dating.quarter for when in whens} - {None}
    if len(whens) > len(mentions) or len(years) > 1 or len(quarters) > 1:
        raise TooInvolved
    merged = whens[0]
    for when in whens[1:]:
        is_narrower = when.dating.quarter or when.dating.month
        dating = when.dating.over(merged.dating) if is_narrower else merged.dating.over(when.dating)
        merged = replace(
            merged,
            dating=dating,
            years_back=max(merged.years_back, when.years_back),
            quarters_back=max(merged.quarters_back, when.quarters_back),
            opening=merged.opening or when.opening,
        )
    return Periods((merged,))


def _joined(text: str) -> list[list[tuple[int, int]]]:
    """Each mention, as the stretches of text that name its periods."""
    mentions: list[list[tuple[int, int]]] = []
    for match in TIME_WORDS.finditer(text):
        start, end = mentions[-1][-1] if mentions else (0, 0)
        if (
            mentions
            and (_WITHIN.fullmatch(text, end, match.start()) or text.startswith("-end", end))
            and not read_when(text[start : match.end()]).is_several
        ):
            mentions[-1][-1] = start, match.end()
        elif mentions and _JOINED.fullmatch(text, end, match.start()):
            mentions[-1].append(match.span())
        else:
            mentions.append([match.span()])
    return mentions


def _completed(whens: list[When]) -> list[When]:
    """ "The year before" counts from the year that is named beside it, and "Q1 and Q2 2024" share theirs."""
    named = next((each.dating for each in reversed(whens) if each.dating.year), None)
    found = [
        replace(each, dating=named if each.years_back else each.dating._replace(year=named.year))
        if named and not each.dating.year and each.is_particular
        else each
        for each in whens
    ]
    return list(dict.fromkeys(found))
