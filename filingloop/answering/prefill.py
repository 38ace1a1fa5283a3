"""Separates a prefilled guess that a reviewer left in a task from what the reviewer marked."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from filingloop.answering.ask import Expected
from filingloop.answering.findings import Finding
from filingloop.answering.label_context import LabelContext
from filingloop.answering.places import is_overlapping
from filingloop.answering.working import cited_places
from filingloop.documents.text import fold
from filingloop.schemas.answer import Answer
from filingloop.schemas.document import Range
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage

_SINGULAR = re.compile(r"^(?:\S+ ){1,4}(?:is|was|governs)\b|^(?:where|when)\b|'s\b|谁|哪[家里个一位]|什么")
_PLURAL = re.compile(r"\b(?:are|were|list|all|each|respective(?:ly)?)\b|哪些|哪几|分别|列[出举]|主要")


def remove_guess_mark(label: Label) -> Label:
    return _filter_marks(label, keep_guess=False)


def keep_guess_mark(label: Label) -> Label:
    """The label with no mark but the prefilled one."""
    return _filter_marks(label, keep_guess=True)


def _filter_marks(label: Label, *, keep_guess: bool) -> Label:
    guess_span = (label.guess.start, label.guess.end) if label.guess else None

    def is_kept(passage: Passage, mark: Mark) -> bool:
        return keep_guess == ((passage.start + mark.start, passage.start + mark.end) == guess_span)

    passages = (
        replace(passage, marks=tuple(mark for mark in passage.marks if is_kept(passage, mark)))
        for passage in label.passages
    )
    return replace(label, passages=tuple(passages))


def check_guess_is_replaced(context: LabelContext, guess: Finding, marks: Sequence[Finding]) -> None:
    """New marks replace the prefilled one. Raises InvalidLabel if it may instead be an operand or an item of a list."""
    if any(is_overlapping(guess.place, mark.place) or (guess.is_same_as(mark) and mark.value) for mark in marks):
        return
    has_figure = any(mark.value is not None for mark in marks)
    if has_figure and guess.value is not None:
        raise InvalidLabel(
            f"several figures are marked, one of them the model's guess {guess.text!r}; remove it if it is wrong,"
            " or type the value that is worked out from them"
        )
    question = fold(context.ask.question)
    is_singular = context.ask.expected in (Expected.FIRM, Expected.DATE) or _SINGULAR.search(question)
    if not has_figure and guess.value is None and (not is_singular or _PLURAL.search(question)):
        raise InvalidLabel(
            f"the model's guess {guess.text!r:.80} is still marked beside the new mark; remove it,"
            " and mark it again if it is part of the answer"
        )


def check_operand_marks(label: Label, guess: Answer) -> None:
    """A mark that is no operand of a computed guess contradicts it, so the prefilled value was not accepted."""
    operands = [span for _, span in cited_places(guess.formula)]
    spans = (
        Range(passage.start + mark.start, passage.start + mark.end)
        for passage in label.passages
        for mark in passage.marks
    )
    if operands and not all(any(is_overlapping(span, operand) for operand in operands) for span in spans):
        raise InvalidLabel("another figure was marked, but the model's computed value was left; correct or remove it")
