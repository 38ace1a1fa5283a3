"""What a reader or a ranker is trained on, as tokens."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from filingloop.models.reader import reading_windows
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.document import Range

NO_ANSWER = (0, 0)
DIGIT_WEIGHT = 2.0  # a figure that is one token out is a wrong number


class Example(NamedTuple):
    questions: tuple[list[int], ...]  # as it was asked, then its rewordings
    passages: tuple[list[int], ...]  # a reader's one window, or a ranker's rivals
    # A reader's first and last token, both included and counted from 1; or a ranker's relevant passage, if any.
    target: tuple[int, ...] = ()
    weights: tuple[float, float] = (1, 1)  # of a reader's start and end

    @property
    def length(self) -> int:
        return len(self.passages) * (len(self.questions[0]) + max(map(len, self.passages)))


class Examples(NamedTuple):
    training: list[Example]
    validation: list[Example]
    unlabelled: list[Example]


def reading_examples(
    tokenizer: Tokenizer, questions: Sequence[str], passage: str, answer: Range | None, counts: Counter[str]
) -> list[Example]:
    """A window with part of the answer is dropped and counted. Of those with all of it, only the first is kept."""
    examples, is_taught = [], False
    for tokens, first, offsets in reading_windows(tokenizer, questions[0], passage):
        ids = tokens.ids[first : first + len(offsets)]
        example = Example(_encoded(tokenizer, questions, len(ids)), (ids,), NO_ANSWER)
        if answer is None or answer.end <= offsets[0][0] or offsets[-1][1] <= answer.start:
            examples.append(example)
        elif answer.start < offsets[0][0] or offsets[-1][1] < answer.end:
            counts["windows with part of an answer, dropped"] += 1
        elif not is_taught:
            start = bisect_right(offsets, answer.start, key=lambda offset: offset[1])
            end = max(bisect_left(offsets, answer.end, key=lambda offset: offset[0]) - 1, start)
            weights = (_weight(passage[slice(*offsets[start])]), _weight(passage[slice(*offsets[end])]))
            examples.append(example._replace(target=(start + 1, end + 1), weights=weights))
            is_taught = True
    return examples


def unanswerable(examples: Sequence[Example], share: float, random: Random) -> list[Example]:
    """What must be added for this share of the examples to have no answer: passages that lack it.

    That is another question's passage, or where all ask the same, the longer side of its own.
    """
    answered = [example for example in examples if example.target != NO_ANSWER]
    lacking = math.ceil(share * len(answered) / (1 - share)) - (len(examples) - len(answered))
    made: list[Example] = []
    for asked, other in ((random.choice(answered), random.choice(answered)) for _ in range(20 * lacking)):
        (own,), (passage,) = asked.passages, other.passages
        start, end = asked.target[0] - 1, asked.target[1]
        passage = max(own[:start], own[end:], key=len) if asked.questions == other.questions else passage
        if passage and not set(own[start:end]) <= set(passage) and len(made) < lacking:
            made.append(Example(asked.questions, (passage[: len(own)],), NO_ANSWER))  # cut, so that it fits
    return made


def ranking_example(
    tokenizer: Tokenizer, questions: Sequence[str], relevant: str | None, others: Sequence[str]
) -> Example:
    room = tokenizer.capacity - len(tokenizer.encode(questions[0]).ids)
    passages = tuple(tokenizer.encode(text).ids[:room] for text in ([relevant] if relevant else []) + list(others))
    return Example(_encoded(tokenizer, questions, max(map(len, passages))), passages, (0,) if relevant else ())


def _encoded(tokenizer: Tokenizer, questions: Sequence[str], beside: int) -> tuple[list[int], ...]:
    encoded = (tokenizer.encode(question).ids for question in questions)
    return tuple(ids for ids in encoded if len(ids) + beside <= tokenizer.capacity)


def _weight(token: str) -> float:
    return DIGIT_WEIGHT if any(map(str.isdigit, token)) else 1
