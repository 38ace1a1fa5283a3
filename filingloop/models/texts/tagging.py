"""From a text to a tagger's windows, and from its logits back to entities.

Outputs are O, and then B- and I- for each tag. A word goes by its first token, and in Chinese each character is a word.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.documents.text import CJK, HAN_CHARACTER
from filingloop.models.encoder import Logits, Tokens
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.prediction import Entity

SHAPES = 12  # three of letter case, by four of the space before
_WINDOW, _MARGIN = 126, 16  # tokens; those in a margin are only context
_INSIDE_WORD = re.compile(rf"[^\W_{CJK}]{{2}}")


class Window(NamedTuple):
    tokens: Tokens
    heads: list[int]  # the position of the first token of each word that this window decides


class Tokenized(NamedTuple):
    words: list[tuple[int, int]]
    windows: list[Window]


def output_names(tags: Iterable[str]) -> list[str]:
    return ["O", *(f"{place}-{tag}" for tag in tags for place in "BI")]


def tokenize(tokenizer: Tokenizer, text: str) -> Tokenized:
    """A token's type is its shape, since most tokenizers drop the capitals and line breaks that a tagger needs."""
    ids: list[int] = []
    shapes, firsts, done = [], [], 0
    words: list[tuple[int, int]] = []
    for token, start, end in _tokens(tokenizer, text):
        if words and (start < done or _INSIDE_WORD.match(text, start - 1)):
            words[-1] = words[-1][0], end
        else:
            firsts.append(len(ids))
            words.append((start, end))
        gap, letters = text[done:start], text[start : start + 2]
        space = min(1 + breaks, 3) if (breaks := gap.count("\n")) else int(not gap)
        shapes.append(3 * space + letters[0].isupper() + (letters.isalpha() and letters.isupper()))
        ids.append(token)
        done = end
    size, opening = min(_WINDOW, tokenizer.capacity), tokenizer.opening_length
    margin = min(_MARGIN, size // 4)
    count = 1 if len(ids) <= size else math.ceil(len(ids) / (size - 2 * margin))
    windows = []
    for number in range(count if ids else 0):
        first, last = len(ids) * number // count, len(ids) * (number + 1) // count
        low, high = max(first - margin, 0), last + margin
        tokens = tokenizer.single(ids[low:high])
        tokens.types[opening : opening + len(shapes[low:high])] = shapes[low:high]
        own = firsts[bisect_left(firsts, first) : bisect_left(firsts, last)]
        windows.append(Window(tokens, [opening + position - low for position in own]))
    return Tokenized(words, windows)


def _tokens(tokenizer: Tokenizer, text: str) -> Iterator[tuple[int, int, int]]:
    """Each id with its place. Chinese words are taken apart, as an entity may end inside one."""
    encoding = tokenizer.encode(text)
    for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        piece = text[start:end]
        if len(piece) > 1 and HAN_CHARACTER.search(piece):
            yield from ((each, at, at + 1) for at in range(start, end) for each in _alone(tokenizer, text[at]))
        elif piece.strip():
            yield token, end - len(piece.lstrip()), start + len(piece.rstrip())


@lru_cache(maxsize=1 << 14)
def _alone(tokenizer: Tokenizer, character: str) -> list[int]:
    return tokenizer.encode(character.strip()).ids[-1:]


def outputs_of(words: Sequence[tuple[int, int]], entities: Iterable[Entity], tags: Sequence[str]) -> list[int]:
    """Each word's output. Of entities that overlap, the one that begins first is kept."""
    outputs, done = [0] * len(words), 0
    for entity in sorted(entities, key=lambda each: (each.start, -each.end)):
        first = bisect_right(words, entity.start, key=lambda word: word[1])
        last = bisect_left(words, entity.end, key=lambda word: word[0])
        if done <= first < last:
            begins, done = 1 + 2 * tags.index(entity.tag), last
            outputs[first:last] = [begins] + [begins + 1] * (last - first - 1)
    return outputs


def word_chances(windows: Sequence[Window], logits: Sequence[Logits]) -> NDArray[np.float64]:
    """Of each output, for each word."""
    own = np.concatenate([each[window.heads] for window, each in zip(windows, logits, strict=True)], dtype=float)
    found: NDArray[np.float64] = np.exp(own - np.logaddexp.reduce(own, axis=1, keepdims=True))
    return found


def entities_of(words: Sequence[tuple[int, int]], chances: NDArray[np.float64], tags: Sequence[str]) -> list[Entity]:
    """An entity's confidence is that of its least certain word, the one after it included."""
    path = _best_path(chances)
    entities = []
    for first in np.flatnonzero(path % 2).tolist():
        inside, last = path[first] + 1, first + 1
        while last < len(path) and path[last] == inside:
            last += 1
        ended = 1 - chances[last : last + 1, inside].sum()
        least = min(chances[np.arange(first, last), path[first:last]].min(), ended)
        entities.append(Entity(words[first][0], words[last - 1][1], tags[path[first] // 2], float(least)))
    return entities


def _best_path(chances: NDArray[np.float64]) -> NDArray[np.intp]:
    """Viterbi, with the one rule that I- follows B- or I- of its own tag."""
    tag = (np.arange(chances.shape[1]) + 1) // 2
    is_inside = (np.arange(len(tag)) % 2 == 0) & (tag > 0)
    steps = np.where(is_inside & (tag[:, None] != tag), -np.inf, 0)
    path: NDArray[np.intp] = chances.argmax(1)
    if not steps[np.append(0, path[:-1]), path].any():
        return path
    best, origins = np.where(tag, -np.inf, 0), []
    for scores in np.log(chances + 1e-30):
        origins.append((options := best[:, None] + steps).argmax(0))
        best = options.max(0) + scores
    path[-1] = best.argmax()
    for at in range(len(path) - 1, 0, -1):
        path[at - 1] = origins[at][path[at]]
    return path
