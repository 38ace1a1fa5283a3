"""The extractive reader: the span of a passage that answers a question, or none."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import tee
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding

from filingloop.documents.sentences import split_sentences
from filingloop.documents.windows import cut_windows
from filingloop.models.encoder import Encoder, Logits, Sought, Tokens
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.document import Range

Offsets = list[tuple[int, int]]

WINDOW_TOKENS = 480
OVERLAP_TOKENS = 128
FIGURE_TOKENS = 30
CLAUSE_TOKENS = 100
_LATIN = re.compile(r"[0-9A-Za-zÀ-ɏ]")


class Reading(NamedTuple):
    question: str
    passage: str
    longest: int = FIGURE_TOKENS
    choices: tuple[Range, ...] = ()  # if given, the answer is one of these


class Span(NamedTuple):
    start: int
    end: int
    # Log-odds of this span against "no answer" in its own window. Nothing is normalised across windows, so margins
    # can be compared, and none depends on how many windows were read.
    margin: float


class Window(NamedTuple):
    tokens: Tokens
    first: int  # the position of the passage's first token
    offsets: Offsets  # of the passage's tokens


def reading_windows(tokenizer: Tokenizer, question: str, passage: str) -> list[Window]:
    return _windows(tokenizer, tokenizer.encode(question).ids, passage, tokenizer.encode(passage))


def _windows(tokenizer: Tokenizer, asked: list[int], passage: str, encoded: Encoding) -> list[Window]:
    """The question is never cut: a long one shrinks the windows."""
    ids, offsets = encoded.ids, encoded.offsets
    size = min(WINDOW_TOKENS, tokenizer.capacity - len(asked))
    sentences = split_sentences(passage) if len(ids) > size else []
    return [
        Window(
            tokenizer.pair(asked, ids[cut.start : cut.stop]),
            tokenizer.passage_start(asked),
            offsets[cut.start : cut.stop],
        )
        for cut in cut_windows([end for _, end in offsets], sentences, size, OVERLAP_TOKENS)
    ]


_UNANSWERABLE = [Reading("Who founded the airline?", "The mill saws pine."), Reading("What was revenue?", "It rained.")]
_UNDECLINED = 3.0  # the margin of a span that takes all the probability, from a reader that cannot decline
NO_SPAN = Span(0, 0, -np.inf)


class Reader:
    def __init__(self, tokenizer: Tokenizer, encoder: Encoder) -> None:
        self.tokenizer, self._encoder = tokenizer, encoder

    def read(self, readings: Sequence[Reading]) -> list[Span]:
        """The best span of each passage. A negative margin means that the reader prefers "no answer"."""
        return self._read(readings, self._can_decline)

    @cached_property
    def _can_decline(self) -> bool:
        """A reader that was never taught "no answer" prefers any span to it, by a wide margin."""
        return any(span.margin < 0 for span in self._read(_UNANSWERABLE, can_decline=True))

    def _read(self, readings: Sequence[Reading], can_decline: bool) -> list[Span]:
        spans, (windows, ahead) = [NO_SPAN] * len(readings), tee(self._windows(readings))
        results = self._encoder.spans(
            Sought(tokens, range(first, first + len(offsets)), readings[number].longest)
            for number, (tokens, first, offsets) in ahead
        )
        for (logits, opening, closing), (number, (_, first, offsets)) in zip(results, windows, strict=True):
            reading, own = readings[number], logits[first : first + len(offsets)]
            start, end, score = (
                _best_choice(own, offsets, reading.choices)
                if reading.choices
                else (offsets[opening - first][0], offsets[closing - first][1], logits[opening, 0] + logits[closing, 1])
            )
            # For one that cannot decline, the margin is how far the span stands out from all the others.
            against = logits[0].sum() if can_decline else np.logaddexp.reduce(own).sum() - _UNDECLINED
            if (margin := float(score - against)) > spans[number].margin:
                spans[number] = Span(*_whole_words(reading.passage, start, end), margin)
        return spans

    def _windows(self, readings: Sequence[Reading]) -> Iterator[tuple[int, Window]]:
        """Each with the number of its reading."""
        encoded = self.tokenizer.encode_each([text for each in readings for text in (each.question, each.passage)])
        for number, (reading, question, passage) in enumerate(zip(readings, encoded, encoded, strict=True)):
            yield from ((number, each) for each in _windows(self.tokenizer, question.ids, reading.passage, passage))


def _best_choice(logits: Logits, offsets: Offsets, choices: Sequence[Range]) -> tuple[int, int, float]:
    """The reader may start a token early ("approximately") or end one short ("million"), and still mean this choice."""
    best = (0, 0, -np.inf)
    for choice in choices:
        first = bisect_right(offsets, choice.start, key=lambda offset: offset[1])
        stop = bisect_left(offsets, choice.end, key=lambda offset: offset[0])
        if first < stop:
            score = float(logits[max(first - 1, 0) : stop, 0].max() + logits[first : stop + 1, 1].max())
            best = max(best, (choice.start, choice.end, score), key=lambda found: found[2])
    return best


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Tokens are parts of words, and some take in the space before them."""
    piece = text[start:end]
    start, end = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
    while 0 < start < end and _LATIN.match(text, start - 1) and _LATIN.match(text, start):
        start -= 1
    while start < end and _LATIN.match(text, end - 1) and _LATIN.match(text, end):
        end += 1
    return start, max(start, end)
