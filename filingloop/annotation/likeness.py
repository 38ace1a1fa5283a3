"""How alike texts are, by their words alone, in any language."""

import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from filingloop.documents.text import HAN, fold

Vectors = NDArray[np.float32]
Sketch = NDArray[np.uint32]

NEAR_DUPLICATE = 0.9  # the cosine of two passages
NEAR_COPY = 0.8  # the share of their runs of five words that two filings have in common
_DIMENSIONS = 512
_SKETCH = 128
_BANDS = 6
# Two sentences share a band with a chance of 0.92 if they have 90% of their runs in common, and of 0.006 if half.
_MIXERS = np.random.default_rng(0).integers(2**63, size=(_BANDS, 10, 1), dtype=np.uint64) * 2 + 1
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")


def text_vectors(texts: Sequence[str]) -> Vectors:
    """Words and pairs of words, hashed to a unit vector. Figures count as one word, so boilerplate matches itself."""
    vectors = np.zeros((len(texts), _DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        words = _words_with_figures_alike(text)
        hashes = np.unique(_hashes([*words, *_runs(words, 2)]))
        np.add.at(vector, hashes % _DIMENSIONS, np.where(hashes >> 31, 1, -1))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def sketch(text: str) -> Sketch:
    """MinHash, with one hash that is dealt into buckets. An empty bucket holds the largest number."""
    words = _WORD.findall(fold(text))
    hashes = _hashes(_runs(words, min(5, len(words))))
    smallest = np.full(_SKETCH, np.iinfo(np.uint32).max, np.uint32)
    np.minimum.at(smallest, (hashes.astype(np.uint64) * 2_654_435_761 >> 16) % _SKETCH, hashes)
    return smallest


def bands(sentence: str) -> list[int]:
    """MinHash of its runs of three words, as keys of which near copies share one. Figures count as one word."""
    words = _words_with_figures_alike(sentence) or [""]
    smallest = (_MIXERS * _hashes(_runs(words, min(3, len(words))))).min(-1)
    return [int(key) for key in smallest.sum(-1).view(np.int64)]


def is_near_copy(one: Sketch, others: Sketch) -> bool:
    """Of any of the rows of `others`."""
    is_filled = np.minimum(one, others) < np.iinfo(np.uint32).max
    return bool((((one == others) & is_filled).sum(-1) >= NEAR_COPY * is_filled.sum(-1)).any())


def _words_with_figures_alike(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"\d[\d,.]*", "0", fold(text)))


def _runs(words: list[str], length: int) -> Iterable[str]:
    return map(" ".join, zip(*(words[start:] for start in range(length)), strict=False))


def _hashes(texts: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter((zlib.crc32(text.encode()) for text in texts), np.uint32)
