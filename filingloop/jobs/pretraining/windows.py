"""Packs a corpus's sentences into windows, draws a sample of them, and marks their entities."""

import heapq
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from random import Random

from filingloop.documents.text import HAN, has_chinese, simplified
from filingloop.models.pretraining.objectives import SPARE_TOKENS, Window
from filingloop.models.texts.words import word_spans
from filingloop.retrieval.terms import glossary_names
from filingloop.schemas.document import Range

_SHORTEST = 4  # tokens
_LONGEST_NAME = 6  # words
_DEFINED = re.compile(rf"([^。；]{{2,60}}?)简称[为:：]?[“「\"]([{HAN}]{{2,8}})[”」\"]")
_NO_NAME = re.compile("本?(?:公司|集团|基金|银行|行)|股份公司|有限公司")


def packed(sentences: Sequence[str], lengths: Sequence[int], tokens: int) -> Iterator[Window]:
    """A sentence that is too long for a window has one to itself."""
    places: list[Range] = []
    text, size = "", 0
    for sentence, length in zip(sentences, lengths, strict=True):
        if size >= _SHORTEST and size + length > tokens - SPARE_TOKENS:
            yield Window(text, size, tuple(places))
            text, size, places = "", 0, []
        text += " " * bool(text and not has_chinese(text[-2:])) + sentence
        size += length
        places.append(Range(len(text) - len(sentence), len(text)))
    if size >= _SHORTEST:
        yield Window(text, size, tuple(places))


class Sample:
    """An even draw from any number of windows, that holds no more than so many tokens."""

    def __init__(self, tokens: float, seed: int) -> None:
        self._room, self._random = tokens, Random(seed)
        self._kept: list[tuple[float, str, Window]] = []
        self._least = 0.0  # the highest lot that has been turned out

    def offer(self, windows: Iterable[Window]) -> None:
        for window in windows:
            if (lot := self._random.random()) > self._least:
                heapq.heappush(self._kept, (lot, window.text, window))
                self._room -= window.length
            while self._room < 0 and len(self._kept) > 1:
                self._least, _, dropped = heapq.heappop(self._kept)
                self._room += dropped.length

    def drawn(self) -> list[Window]:
        """In a random order."""
        return [window for *_, window in sorted(self._kept)]


def first(drawn: Sequence[Window], tokens: float) -> list[Window]:
    """As many as have these tokens, and at least one."""
    return list(drawn[: max(bisect_right(list(accumulate(each.length for each in drawn)), tokens), 1)])


def abbreviations(sentences: Iterable[str]) -> set[str]:
    """The short forms that a Chinese text gives to proper names, as in 澄湾泵业有限公司（以下简称“澄湾泵业”）."""
    found = (each for text in sentences if "简称" in (plain := simplified(text)) for each in _DEFINED.findall(plain))
    return {short for name, short in found if set(short) <= set(name) and not _NO_NAME.fullmatch(short)}


def places_of(names: Iterable[str], text: str) -> tuple[Range, ...]:
    plain = simplified(text)
    return tuple(Range(*each.span()) for name in names if name in plain for each in re.finditer(name, plain))


def glossary_entities(text: str) -> tuple[Range, ...]:
    """The longest name wins."""
    plain, found, at = simplified(text), [], 0
    words, names = word_spans(plain), glossary_names()
    while at < len(words):
        start, ends = words[at][0], [end for _, end in words[at : at + _LONGEST_NAME]]
        count = max((n for n, end in enumerate(ends, 1) if plain[start:end].lower() in names), default=0)
        found += [Range(start, ends[count - 1])] * bool(count)
        at += count or 1
    return tuple(found)
