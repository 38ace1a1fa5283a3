"""What a reader learns."""

import sys
from collections import Counter, defaultdict
from itertools import islice
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from filingloop.answering import prose
from filingloop.answering.ask import Ask
from filingloop.answering.filing import Filing
from filingloop.answering.rewording import wordings
from filingloop.answering.teaching.cases import Case, Cases
from filingloop.answering.timing import place
from filingloop.models.reader import FIGURE_TOKENS
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training.examples import Example, reading_examples
from filingloop.retrieval.cues import fit_cues, term_cues
from filingloop.retrieval.search import OVERLAPS
from filingloop.retrieval.terms import find_terms
from filingloop.schemas.document import Range
from filingloop.schemas.label import Label, Verdict
from filingloop.schemas.lessons import Lesson

_LEAST_LABELS, _LEAST_SPANS = 5, 3  # of one question, before it gets a search of its own
_MOST_SPANS = 2  # windows that one label trains
_HARD_NEGATIVES = 1  # for a label with an answer; one with none gets another
_CUE_NEGATIVES = 20_000  # windows for one question, shared out among its labels


class _Seen(NamedTuple):
    label: Label
    lengths: list[int]  # of its answers in prose, in tokens
    in_table: bool


def lessons(cases: Cases, tokenizer: Tokenizer) -> dict[object, Lesson]:
    """By topic, for the questions whose answers mostly stand in prose."""
    seen: dict[object, list[_Seen]] = defaultdict(list)
    for case in cases():
        lengths = [len(tokenizer.encode(case.filing.document.slice(span)).ids) for span in case.spans]
        seen[case.topic].append(_Seen(case.label, lengths, bool(case.cells)))
    outlines = {topic: lesson for topic, each in seen.items() if (lesson := _outline(each))}
    found = {topic: lesson for topic, lesson in outlines.items() if lesson.window}
    holding: dict[object, list[tuple[str, ...]]] = defaultdict(list)
    others: dict[object, list[tuple[str, ...]]] = defaultdict(list)
    random = Random(0)
    for case in cases() if found else ():
        if lesson := found.get(case.topic):
            windows = case.filing.search.cued(lesson.window)
            wrong = [cues for window, cues in windows if case.rules_out(window)]
            share = min(max(_CUE_NEGATIVES // len(seen[case.topic]), 10), len(wrong))
            right = [cues for window, cues in windows if any(_holds_most(window, span) for span in case.spans)]
            holding[case.topic] += [tuple(map(sys.intern, cues)) for cues in right]
            others[case.topic] += [tuple(map(sys.intern, cues)) for cues in random.sample(wrong, share)]
    return outlines | {
        topic: replace(lesson, cues=fit_cues(holding[topic], others[topic], term_cues(find_terms(lesson.question))))
        for topic, lesson in found.items()
    }


def _outline(seen: list[_Seen]) -> Lesson | None:
    in_prose = [each for each in seen if each.lengths]
    in_tables = sum(each.in_table for each in seen)
    if len(in_prose) < max(1, in_tables):
        return None
    if len(seen) < _LEAST_LABELS or len(in_prose) < _LEAST_SPANS:
        return Lesson(question=seen[0].label.question)
    units = [row.unit for each in in_prose if (row := each.label.row) and row.value is not None]
    lengths = sorted(length for each in in_prose for length in each.lengths)
    usual = lengths[int(0.9 * len(lengths))]
    absent = sum(each.label.verdict is Verdict.NOT_IN_FILING for each in seen)
    return Lesson(
        question=seen[0].label.question,
        window=next((size for size in OVERLAPS if usual <= 0.7 * size), max(OVERLAPS)),
        longest=max(2 * usual, FIGURE_TOKENS),
        answered=(len(in_prose) + in_tables + 1) / (len(in_prose) + in_tables + absent + 2),
        units=tuple(sorted(set(units))) if 4 * len(units) > len(in_prose) else (),
        in_tables=bool(in_tables),
    )


def _holds_most(window: Range, span: Range) -> bool:
    inside = min(window.end, span.end) - max(window.start, span.start)
    return 2 * inside > min(span.end - span.start, window.end - window.start)


def examples(case: Case, lesson: Lesson | None, tokenizer: Tokenizer, counts: Counter[str]) -> list[Example]:
    """Each answer in the likeliest window that holds all of it, and "no answer" in the likeliest that hold none."""
    if not case.spans and case.label.verdict is Verdict.GIVEN:
        counts["labels with no span in prose"] += 1
        return []
    document, windows = case.filing.document, _windows(case.filing, case.ask, lesson)
    taught: dict[Range, Range | None] = {}
    for span in case.spans:
        touching = [each for each in windows if each.start < span.end and span.start < each.end]
        whole = [each for each in touching if each.start <= span.start and span.end <= each.end]
        counts["windows with part of an answer, dropped"] += len(touching) - len(whole)
        if whole and len(taught) < _MOST_SPANS:
            taught.setdefault(whole[0], Range(span.start - whole[0].start, span.end - whole[0].start))
    taught |= dict.fromkeys(islice(filter(case.rules_out, windows), _HARD_NEGATIVES + (not case.spans)))
    questions = _wordings(case.filing, case.ask, lesson)
    return [
        example
        for window, answer in taught.items()
        for example in reading_examples(tokenizer, questions, document.slice(window), answer, counts)
    ]


def unlabelled(filing: Filing, ask: Ask, lesson: Lesson | None, tokenizer: Tokenizer) -> list[Example]:
    questions, best = _wordings(filing, ask, lesson), _windows(filing, ask, lesson)[:1]
    return [
        example
        for window in best
        for example in reading_examples(tokenizer, questions, filing.document.slice(window), None, Counter())[:1]
    ]


def _wordings(filing: Filing, ask: Ask, lesson: Lesson | None) -> tuple[str, ...]:
    return wordings(ask.question if lesson else prose.reworded(ask, place(ask.when, filing.calendar)))


def _windows(filing: Filing, ask: Ask, lesson: Lesson | None) -> list[Range]:
    """All of them, the likeliest first."""
    if lesson:
        return [window for window, _ in filing.search.by_cues(lesson.cues, lesson.window)]
    if prose.is_read_whole(filing.document):
        return [Range(0, len(filing.document.text))]
    return list(dict.fromkeys([*filing.search.prose(ask.subject), *filing.search.windows]))
