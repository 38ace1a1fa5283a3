"""The prose route: picks passages for the reader, and weighs what it reads out of them."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice

from filingloop.answering.amounts import counts_subject, fitting_amounts, largest_count, with_value
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.chinese.forms import BOX
from filingloop.answering.chinese.trimming import trimmed
from filingloop.answering.chinese.wording import asks_several, main_question
from filingloop.answering.findings import DOUBTED, NO_ANSWER_BELOW, Finding
from filingloop.answering.names import FIRM
from filingloop.answering.naming import required_terms
from filingloop.answering.timing import Wanted, without_time
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.dates import DAY_OF_YEAR, find_dates, find_years
from filingloop.documents.profile import COVER_CHARACTERS
from filingloop.documents.sentences import split_sentences
from filingloop.documents.tables.lines import SEPARATOR
from filingloop.documents.text import fold, has_chinese, is_chinese
from filingloop.models.reader import CLAUSE_TOKENS, FIGURE_TOKENS, Reading, Span
from filingloop.retrieval.search import FilingSearch
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Range

SEARCHED_WINDOWS = 300  # by BM25
RANKED_WINDOWS = 6
READ_WINDOWS = 3
SHORT_TEXT = 4_500  # characters; plain prose this short is read whole
_EMPLOYEES = find_terms("employees")
_CONTENTS = re.compile(r"[.…]{8} ?\d")
_WHO = re.compile("(?i)^who|[谁誰]")
_WHOLE_RELEVANCE = 6
_SHORT_LINE = 60
_PREAMBLE = 1_500  # characters
_NOT_QUITE = 0.8  # log-odds just short of being answered
_NEARLY_ALL = 0.75  # of the question's terms, that an answer's sentence must have


@dataclass(frozen=True)
class Passage:
    place: Range
    choices: tuple[Range, ...] = ()  # where the answer must be one of these: the fitting figures, or the firms named
    whole: Decimal = Decimal(0)  # the largest count of the subject in any passage
    relevance: float | None = None  # the ranker's score; a filing that is read whole has none


def find_passages(search: FilingSearch, ask: Ask) -> list[Passage]:
    """Windows that name most of the subject, and hold something of the kind that is asked for."""
    document = search.document
    required = required_terms(ask, document)
    hits = list(search.prose(ask.subject))
    # A filing states the facts about itself at the front, in words that the rest of it repeats more often.
    cover = list(islice((window for window in hits if window.start < COVER_CHARACTERS), 3 if ask.on_cover else 1))
    if ask.expected is Expected.DATE and not document.profile.form:  # a contract dates itself in its first lines
        cover += [each for each in search.windows[:3] if DAY_OF_YEAR.search(document.slice(each).lower())][:1]
    passages = []
    for window in dict.fromkeys(cover if ask.on_cover else cover + hits[:SEARCHED_WINDOWS]):
        text = document.slice(window)
        if ask.needs_figure and 3 * len(required - search.get_window_terms(window)) > len(required):
            continue
        if (ask.may_be_figure and _lacks_year(ask, text)) or (has_chinese(text) and _CONTENTS.search(text)):
            continue
        if (choices := _choices(document, ask, window)) != ():
            passages.append(Passage(window, choices or ()))
        if len(passages) == RANKED_WINDOWS and ask.expected is not Expected.COUNT:
            break
    counts = {passage: largest_count(document, ask, passage.choices) for passage in passages}
    if not (whole := max(counts.values(), default=Decimal(0))):
        return passages[:RANKED_WINDOWS]
    # Where a thing is counted several times, the smaller counts are parts: "10,000 employees in China".
    passages.sort(key=lambda passage: -counts[passage])
    return [replace(passage, whole=whole) for passage in passages[:RANKED_WINDOWS]]


def _lacks_year(ask: Ask, text: str) -> bool:
    return ask.when.dating.year is not None and ask.when.dating.year not in find_years(fold(text))


def _choices(document: Document, ask: Ask, window: Range) -> tuple[Range, ...] | None:
    """None where any span may be the answer."""
    if _wants_several(ask):
        return None
    if ask.needs_figure:
        return tuple(fitting_amounts(document, ask, window))
    if ask.expected is Expected.DATE:
        days = DAY_OF_YEAR.finditer(document.slice(window).lower())
        return tuple(Range(window.start + day.start(), window.start + day.end()) for day in days) or None
    if ask.expected is Expected.FIRM:
        own = set(label_terms(document.profile.company)[:1])
        names = FIRM.finditer(document.text, window.start, window.end)
        return tuple(Range(*name.span()) for name in names if not own & set(label_terms(name[0])))
    return None


def _wants_several(ask: Ask) -> bool:
    return "分别" in fold(ask.question)


def reworded(ask: Ask, wanted: Wanted | None) -> str:
    """The reader cannot know which year is "the latest", so it is told."""
    if ask.expected is Expected.COUNT and ask.terms == _EMPLOYEES and "employees" not in ask.question:
        return "How many employees does the company have?"  # it does not know "headcount"
    is_relative = wanted and ask.when.stated and not ask.when.dating.year and ask.may_be_figure
    if has_chinese(ask.question) and (is_relative or asks_several(fold(ask.question))):
        main = main_question(fold(ask.question))
        return f"{wanted.year}年{without_time(main)}" if wanted and is_relative else main
    if not wanted or not is_relative:
        return ask.question
    return f"{without_time(fold(ask.question).rstrip('?. ')).capitalize()} in {wanted.year}?"


def reading(document: Document, ask: Ask, question: str, passage: Passage) -> Reading:
    start = passage.place.start
    choices = tuple(Range(choice.start - start, choice.end - start) for choice in passage.choices)
    is_long = ask.expected in (Expected.TEXT, Expected.ANYTHING, Expected.JUDGEMENT) or _wants_several(ask)
    longest = CLAUSE_TOKENS if is_long else FIGURE_TOKENS
    return Reading(question, document.slice(passage.place), longest, choices)


def is_read_whole(document: Document) -> bool:
    longest = SHORT_TEXT // 3 if is_chinese(document.text) else SHORT_TEXT  # about as many tokens
    return len(document.text) <= longest and not document.tables and not FiscalCalendar(document.profile).period_end


def quoted(document: Document, window: Range, span: Span) -> tuple[Finding, Range]:
    """A span of a window as a finding, and the sentences that it stands in."""
    place = Range(window.start + span.start, window.start + span.end)
    sentences = [
        each
        for each in split_sentences(document.text, window.start, window.end)
        if each.start < place.end and place.start < each.end
    ]
    around = Range(sentences[0].start, sentences[-1].end)
    return Finding(document.slice(place), 0, place, document.slice(around)), around


def read_finding(document: Document, ask: Ask, wanted: Wanted | None, passage: Passage, span: Span) -> Finding | None:
    if span.start == span.end:
        return None
    if has_chinese(ask.question) and not passage.choices:
        kept = trimmed(ask.question, document.slice(passage.place)[span.start : span.end])
        span = span._replace(start=span.start + kept.start, end=span.start + kept.end)
    finding, around = quoted(document, passage.place, span)
    if has_chinese(finding.evidence) and BOX.search(finding.evidence):
        return None  # the reader cannot tell which box is ticked
    if ask.wants_clause and passage.relevance is not None:
        finding = replace(finding, text=finding.evidence, place=around)
    borne_out = _is_of_kind(ask, finding.text)
    if ask.may_be_figure:
        finding, borne_out = with_value(document, ask, wanted, finding, around)
    named = _share_named(document, ask, passage, around)
    if passage.relevance is None:
        if finding.unit and _lacks_year(ask, document.text):
            return None
        log_odds = span.margin / 2.5
        # A bare number or a phrase in a short text, such as an age or a place, is the reader's own ground.
        borne_out = borne_out or (ask.may_be_figure and not finding.unit and not ask.is_typed)
    elif set(find_terms(finding.text)) <= set(ask.terms):
        return None  # it only repeats the question
    else:
        log_odds = _log_odds(document, ask, passage, finding, span.margin, named)
        borne_out = borne_out and abs(finding.value or Decimal(0)) >= passage.whole
    confidence = 1 / (1 + math.exp(-max(log_odds, -30)))
    finding = _with_clues(ask, passage, finding, span.margin, named)
    if span.margin <= 0 and (passage.relevance is None or (confidence < 0.5 and not ask.wants_clause)):
        # The reader declines more than it should. A sentence with all of the question's words is worth a look.
        is_close = named == 1 and (passage.relevance is not None or bool(finding.unit))
        return replace(finding, text="", confidence=max(confidence, NO_ANSWER_BELOW * is_close))
    return replace(finding, confidence=confidence if borne_out else confidence * DOUBTED, is_doubted=not borne_out)


def _with_clues(ask: Ask, passage: Passage, finding: Finding, margin: float, named: float) -> Finding:
    is_date, at_front = ask.expected is Expected.DATE, finding.place.start < _PREAMBLE
    kinds = (
        finding.place.start < COVER_CHARACTERS,
        is_date,
        is_date and at_front,
        ask.wants_clause,
        bool(_WHO.search(ask.question)),
        ask.expected is Expected.COUNT and len(ask.terms) == 1,
    )
    # A sum in a sentence with all of the question's words is as sure in a short text as in a long one.
    is_sum = bool(finding.unit) and named == 1
    relevance = _WHOLE_RELEVANCE * is_sum if passage.relevance is None else passage.relevance
    clues = math.tanh(margin / 8), math.tanh(relevance / 8), named, min(len(finding.text), 200) / 200
    if passage.relevance is None and not is_sum:
        route = Route.SHORT
    else:
        route = (
            Route.AMOUNT if finding.value is not None else Route.FIRM if ask.expected is Expected.FIRM else Route.PROSE
        )
    return replace(finding, route=route, clues=(*clues, *kinds))


def _log_odds(document: Document, ask: Ask, passage: Passage, finding: Finding, margin: float, named: float) -> float:
    """Among a long filing's many windows the best always holds something, so the reader's word is not enough."""
    log_odds = min(margin, 8) / 4 + min(passage.relevance or 0, 6) / 4 + 2 * (named - _NEARLY_ALL)
    if finding.value is not None or ask.expected is Expected.FIRM:
        return log_odds + 1.5 * named + 2 * counts_subject(document, ask, finding.place)
    if ask.expected is Expected.DATE and finding.place.start > _PREAMBLE:
        log_odds -= 1  # the reader takes almost any date for the one asked, and the body of a contract has many
    return log_odds if named >= _NEARLY_ALL else min(log_odds, _NOT_QUITE)


def _is_of_kind(ask: Ask, text: str) -> bool:
    if ask.expected is Expected.DATE:
        return bool(
            DAY_OF_YEAR.search(fold(text)) or (find_years(fold(text)) and re.search("(?i)year|年", ask.question))
        )
    if ask.question.lower().startswith("who"):
        # A name: mostly capitalised, and not the question's own words, as in "Party A and Party B".
        capitals = [word[0].isupper() for word in text.split() if word[0].isalpha()]
        return 2 * sum(capitals) > len(capitals) and set(ask.terms).isdisjoint(find_terms(text))
    return ask.expected is not Expected.JUDGEMENT


def _share_named(document: Document, ask: Ask, passage: Passage, sentence: Range) -> float:
    # A signature or a heading is explained by the lines around it. A table's row is not.
    if sentence.end - sentence.start < _SHORT_LINE and SEPARATOR not in document.slice(sentence):
        sentence = Range(max(sentence.start - 150, passage.place.start), min(sentence.end + 150, passage.place.end))
    required = required_terms(ask, document)
    return len(required & set(find_terms(document.slice(sentence), loose=True))) / max(len(required), 1)


def _gist(finding: Finding) -> object:
    """What two findings must share to agree."""
    if finding.value is not None:
        return finding.value
    return next(find_dates(fold(finding.text)), None) or find_terms(finding.text)[:2]


def best_finding(findings: list[Finding]) -> Finding | None:
    """Passages that agree strengthen an answer, and one that disagrees weakens it."""
    findings = sorted(findings, key=lambda finding: (not finding.text, finding.is_doubted, -finding.confidence))
    if len(findings) < 2 or not findings[0].text:
        return next(iter(findings), None)
    odds: dict[object, float] = defaultdict(float)
    best: dict[object, Finding] = {}
    for finding in findings:
        if finding.text and finding.is_doubted == findings[0].is_doubted:
            key = _gist(finding)
            odds[key] += finding.confidence / (1.001 - finding.confidence)
            best.setdefault(key, finding)
    winner = max(odds, key=odds.__getitem__)
    confidence = odds[winner] / (1 + sum(odds.values()))
    rival = (sum(odds.values()) - odds[winner]) / (1 + sum(odds.values()))
    confidence = min(confidence, DOUBTED) if best[winner].is_doubted else confidence
    return replace(best[winner], confidence=confidence, rival=rival)
