"""The pre-training losses. Each is a sum over windows, of the mean within a window."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import torch
from torch.nn import functional

from filingloop.documents.text import has_chinese
from filingloop.models.encoder import Tokens
from filingloop.models.pretraining import draws
from filingloop.models.pretraining.network import Pupil
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training.loop import Step
from filingloop.schemas.document import Range
from filingloop.schemas.training import Exercise

_CAPITAL = re.compile("[A-Z]")
_WORD_START = re.compile(r"\b[A-Za-z]")
SPARE_TOKENS = 8  # that a window leaves for the marks between its pieces


class Window(NamedTuple):
    """Sentences that follow each other in one text."""

    text: str
    length: int  # in tokens
    sentences: tuple[Range, ...]
    entities: tuple[Range, ...] = ()
    abbreviations: tuple[Range, ...] = ()  # of Chinese names


class Vocabulary(NamedTuple):
    tokenizer: Tokenizer
    mask: int
    separator: int
    words: Sequence[int]  # those in the corpus, in order


class _Read:
    """A window's tokens."""

    def __init__(self, tokenizer: Tokenizer, text: str) -> None:
        encoded, most = tokenizer.encode(text), tokenizer.capacity - SPARE_TOKENS
        self.ids, self._offsets = encoded.ids[:most], encoded.offsets[:most]

    def of(self, place: Range) -> range:
        first = bisect_right(self._offsets, place.start, key=lambda offset: offset[1])
        return range(first, bisect_left(self._offsets, place.end, key=lambda offset: offset[0]))


@dataclass
class Practice:
    """One of `exercises`, drawn for each batch."""

    vocabulary: Vocabulary
    examples: Sequence[Window]
    exercises: Sequence[Exercise]
    weight: float = 1

    def loss(self, network: Pupil, batch: Sequence[Window], step: Step) -> torch.Tensor:
        # A window's draws are its own, so they do not depend on how a batch is shared out.
        drawn = [(window, Random(f"{step.name}/{window.text}")) for window in batch]
        match exercise := Random(step.name).choice(self.exercises):
            case Exercise.TOKENS | Exercise.ENTITIES:
                return self._masked(network, drawn, exercise)
            case Exercise.SPANS:
                return self._spans(network, drawn)
            case Exercise.CAPITALS:
                return self._capitals(network, batch)
            case Exercise.ORDER:
                return _classified(network, [self.shuffled(*each) for each in drawn], exercise, "order")
            case Exercise.PAIRS:
                return _classified(network, [self.turns(*each) for each in drawn], exercise, "pair")

    def hidden(self, window: Window, random: Random, exercise: Exercise) -> tuple[list[int], list[int]]:
        """Its tokens, and the places to guess. A window with no entity has tokens hidden instead."""
        read, places = _Read(self.vocabulary.tokenizer, window.text), []
        if exercise is Exercise.ENTITIES:
            by_sentence = [
                [
                    own
                    for each in window.entities
                    if sentence.start <= each.start < sentence.end and (own := read.of(each))
                ]
                for sentence in window.sentences
            ]
            places = draws.masked_entities(len(read.ids), by_sentence, random)
        return read.ids, places or draws.masked_tokens(len(read.ids), random)

    def _masked(self, network: Pupil, drawn: Sequence[tuple[Window, Random]], exercise: Exercise) -> torch.Tensor:
        (tokenizer, mask, _, words), shown, targets = self.vocabulary, [], _Targets()
        for row, (window, random) in enumerate(drawn):
            ids, places = self.hidden(window, random, exercise)
            # One token of an entity that is left in sight gives the others away.
            hidden = _masked(ids, places, mask) if exercise is Exercise.ENTITIES else None
            shown.append(tokenizer.single(hidden or draws.corrupted(ids, places, mask, words, random)))
            targets.add(row, [[tokenizer.opening_length + at] for at in places], [ids[at] for at in places])
        states = targets.among(network.states(shown, exercise)[0])
        return targets.mean(network.word_losses(network.heads["word"](states), targets.wanted))

    def _spans(self, network: Pupil, drawn: Sequence[tuple[Window, Random]]) -> torch.Tensor:
        tokenizer, shown, targets, positions = self.vocabulary.tokenizer, [], _Targets(), []
        for row, (window, random) in enumerate(drawn):
            ids, first = _Read(tokenizer, window.text).ids, tokenizer.opening_length
            spans = draws.masked_spans(len(ids), random)
            places = [at for span in spans for at in span]
            shown.append(tokenizer.single(_masked(ids, places, self.vocabulary.mask)))
            sides = [(span.start - 2, span.start - 1, span.stop, span.stop + 1) for span in spans for _ in span]
            boundaries = [[min(max(first + at, 0), len(shown[-1].ids) - 1) for at in each] for each in sides]
            targets.add(row, boundaries, [ids[at] for at in places])
            positions += [at for span in spans for at in range(len(span))]
        around = targets.among(network.states(shown, Exercise.SPANS)[0])
        within = network.heads["place_in_span"](torch.tensor(positions, device=around.device))
        return targets.mean(network.word_losses(network.heads["span"](torch.cat([around, within], 1)), targets.wanted))

    def capitalised(self, window: Window) -> tuple[list[int], dict[int, bool]]:
        """Its tokens in lower case. By place: whether a word had a capital, or in Chinese is an abbreviation."""
        read = _Read(self.vocabulary.tokenizer, _CAPITAL.sub(lambda letter: letter[0].lower(), window.text))
        if has_chinese(window.text):
            short = {at for each in window.abbreviations for at in read.of(each)}
            return read.ids, {at: at in short for at in range(len(read.ids))}
        starts = _WORD_START.finditer(window.text)
        return read.ids, {at: each[0].isupper() for each in starts for at in read.of(Range(*each.span()))[:1]}

    def _capitals(self, network: Pupil, batch: Sequence[Window]) -> torch.Tensor:
        tokenizer, shown, targets = self.vocabulary.tokenizer, [], _Targets()
        for row, (ids, flags) in enumerate(map(self.capitalised, batch)):
            flags = flags or {0: False}
            shown.append(tokenizer.single(ids))
            targets.add(row, [[tokenizer.opening_length + at] for at in flags], list(map(int, flags.values())))
        logits = network.heads["capital"](targets.among(network.states(shown, Exercise.CAPITALS)[0])).float()
        wanted = torch.tensor(targets.wanted, device=logits.device)
        return targets.mean(functional.cross_entropy(logits, wanted, reduction="none"))

    def shuffled(self, window: Window, random: Random) -> tuple[Tokens, int]:
        tokenizer, separator = self.vocabulary.tokenizer, self.vocabulary.separator
        read = _Read(tokenizer, window.text)
        breaks = sorted({own.start for each in window.sentences if (own := read.of(each))} - {0})
        pieces, order = draws.reordered(len(read.ids), breaks, random)
        ids = [token for piece in pieces for token in (*read.ids[piece.start : piece.stop], separator)]
        return tokenizer.single(ids[:-1]), order

    def turns(self, window: Window, random: Random) -> tuple[Tokens, int]:
        """A question and its answer, and 1; or as often, with another window's answer, and 0."""
        (question, answer), other = self._turn(window), random.choice(self.examples)
        is_own = random.random() < 0.5 or other == window
        answer = answer if is_own else self._turn(other)[1]
        tokenizer = self.vocabulary.tokenizer
        return tokenizer.pair(question, answer[: tokenizer.capacity - len(question)]), int(is_own)

    def _turn(self, window: Window) -> tuple[list[int], list[int]]:
        """Filings ask few questions. Where a window has none, its first sentence or else its first half stands in."""
        read = _Read(self.vocabulary.tokenizer, window.text)
        asking = (each for each in window.sentences[:-1] if window.text[each.end - 1] in "?？")
        own = read.of(next(asking, window.sentences[0]))
        own = own if 0 < own.stop < len(read.ids) else range(len(read.ids) // 2)
        return read.ids[own.start : own.stop], read.ids[own.stop :]


class _Targets:
    """What is to be told, each from the states at a few places of one window."""

    def __init__(self) -> None:
        self.wanted: list[int] = []
        self._rows: list[list[int]] = []
        self._places: list[list[int]] = []
        self._weights: list[float] = []

    def add(self, row: int, places: list[list[int]], wanted: list[int]) -> None:
        self.wanted += wanted
        self._rows += [[row]] * len(places)
        self._places += places
        self._weights += [1 / len(places)] * len(places)

    def among(self, states: torch.Tensor) -> torch.Tensor:
        return states[torch.tensor(self._rows), torch.tensor(self._places)].flatten(1)

    def mean(self, losses: torch.Tensor) -> torch.Tensor:
        return (losses * losses.new_tensor(self._weights)).sum()


def _masked(ids: Sequence[int], places: Sequence[int], mask: int) -> list[int]:
    hidden = set(places)
    return [mask if at in hidden else token for at, token in enumerate(ids)]


def _classified(network: Pupil, cases: Sequence[tuple[Tokens, int]], exercise: Exercise, head: str) -> torch.Tensor:
    logits = network.heads[head](network.states([tokens for tokens, _ in cases], exercise)[1]).float()
    wanted = torch.tensor([number for _, number in cases], device=logits.device)
    return functional.cross_entropy(logits, wanted, reduction="sum")
