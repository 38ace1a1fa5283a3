"""The route for questions that labels have taught. What reviewers marked takes the place of the prose route's rules."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from filingloop.answering import prose
from filingloop.answering.amounts import with_value
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.findings import DOUBTED, Finding
from filingloop.answering.timing import Wanted
from filingloop.models.calibration import chances
from filingloop.models.reader import Span
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Range
from filingloop.schemas.lessons import Lesson, Weights

READ_WINDOWS = 4
# The log-odds of RIGHT and of ABSENT against WRONG, by clue: a constant, the reader's margin, the window's cues, and
# how often the question has an answer. Fitting starts from these, which are rounded from a fit to CUAD's clauses.
PRIOR: Weights = ((0.6, 0.35, 0.2, 0.0), (-1.2, -0.4, -1.2, -0.4))


def as_taught(ask: Ask, lesson: Lesson) -> Ask:
    """The labels say what kind of answer is wanted. "Is there a non-compete?" then wants the clause."""
    kind = (ask.expected if ask.may_be_figure else Expected.ANYTHING) if lesson.units else Expected.TEXT
    return replace(ask, expected=kind, is_taught=True)


def _kind(unit: str) -> str:
    """One currency is as good as another."""
    return re.sub("^[A-Z]{3}", "$", unit)


def best_finding(
    document: Document,
    ask: Ask,
    wanted: Wanted | None,
    lesson: Lesson,
    calibration: Weights,
    read: Sequence[tuple[Range, float, Span]],
) -> Finding | None:
    """`read` has each window, the score of its cues, and the reader's span in it."""
    base_rate = math.log(lesson.answered / (1 - lesson.answered))
    guesses = [
        (window, span, (1.0, max(min(span.margin, 12), -12) / 4, max(min(score, 6), -10) / 2, base_rate / 2))
        for window, score, span in read
        if span.start < span.end
    ]
    if not guesses:
        return None
    window, span, clues = max(guesses, key=lambda guess: guess[2][1] + guess[2][2])
    right, wrong, absent = map(float, chances(calibration or PRIOR, clues))
    finding, sentence = prose.quoted(document, window, span)
    finding = replace(finding, confidence=right, rival=wrong, route=Route.TAUGHT, clues=clues)
    if ask.may_be_figure:
        finding, borne_out = with_value(document, ask, wanted, finding, sentence)
        is_alike = finding.value is None or _kind(finding.unit) in map(_kind, lesson.units)
        finding = finding if borne_out and is_alike else replace(finding, confidence=right * DOUBTED, is_doubted=True)
    return finding if right >= absent else replace(finding, text="", value=None, confidence=1 - absent, rival=0)
