"""Holds an answer against a label."""

from collections.abc import Sequence
from decimal import Decimal

from filingloop.answering.prose import READ_WINDOWS
from filingloop.documents.numbers import read_figure, read_typed
from filingloop.models.gate import Grade
from filingloop.models.metrics import same_value, same_words, token_f1
from filingloop.schemas.answer import Answer, Route, Status, Trial
from filingloop.schemas.label import Label, Verdict


def grade(answer: Answer, label: Label, best: Answer | None = None) -> Grade:
    """`best` is the guess in full, which has a value even where the answer is `uncertain`."""
    guess, is_answered = answer.answer or answer.candidate, answer.status is Status.ANSWERED
    is_sure = is_answered or answer.status is Status.NO_ANSWER
    if label.verdict is Verdict.NOT_IN_FILING:
        is_right = not guess and answer.status is not Status.FAILED
        return Grade(is_right, is_right, is_sure, is_answered, has_answer=False, gave_number=answer.value is not None)
    if label.row and label.row.value is not None:
        is_right = bool(guess) and _is_same_number(best or answer, label.row, label.row.value)
        return Grade(is_right, is_right, is_sure, is_answered, is_number=True, gave_number=answer.value is not None)
    accepted = [*label.marked, *([label.row.answer] if label.row else [label.typed])]
    is_right = bool(guess) and any(same_words(guess, each) for each in accepted)
    return Grade(token_f1(guess, accepted) if guess else 0, is_right, is_sure, is_answered)


def _is_same_number(answer: Answer, row: Answer, wanted: Decimal) -> bool:
    if answer.value is None:
        guess = answer.answer or answer.candidate
        return guess == row.answer or bool((printed := read_figure(guess)) and printed == read_figure(row.answer))
    if answer.formula and (typed := read_typed(row.answer)) and typed.value == wanted:
        # People round what they work out.
        last_place = int(typed.number.as_tuple().exponent) + (typed.scale or 0)
        return abs(answer.value - wanted) <= min(Decimal(5).scaleb(last_place - 1), abs(wanted) / 50)
    return same_value(answer.value, wanted, row.unit)


def as_trial(best: Answer, route: Route | None, absent: float, label: Label) -> Trial:
    is_right = grade(best, label).is_right if best.status is Status.ANSWERED else None
    is_absent = label.verdict is Verdict.NOT_IN_FILING
    return Trial(route or Route.NOTHING, best.confidence or 0, is_right, round(absent, 3), is_absent)


def grade_ranking(scores: Sequence[float], label: Label) -> Grade:
    """By the reciprocal rank of the first relevant passage."""
    best = max(score for score, passage in zip(scores, label.passages, strict=True) if passage.relevant)
    above = sum(score >= best for score, passage in zip(scores, label.passages, strict=True) if not passage.relevant)
    return Grade(1 / (1 + above), is_right=above < READ_WINDOWS)
