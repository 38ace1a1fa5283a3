"""Runs of a few characters, weighted by TF-IDF. They catch the names and terms that an encoder blurs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from filingloop.documents.text import fold

MOST_GRAMS = 200_000
_DIGIT = re.compile(r"\d")
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_WIDE = 0x2000  # from here on are symbols, emoji and Chinese, of which one character says as much as a word


def hashed_grams(text: str) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Each with its count: 3 to 5 characters of one word and the spaces around it, or 1 to 2 Chinese ones."""
    codes = np.frombuffer(f" {_DIGIT.sub('0', fold(text))} ".encode("utf-32-le", "replace"), np.uint32)
    is_wide, is_letter = codes >= _WIDE, (codes < _WIDE) & (codes != ord(" "))
    pairs = codes[:-1] * _PRIME + codes[1:]
    found = [codes[is_wide].astype(np.uint64), pairs[is_wide[:-1] | is_wide[1:]]]
    hashes, is_word = pairs, ~is_wide[:-1]
    for length in range(3, 6):
        hashes = hashes[:-1] * _PRIME + codes[length - 1 :]
        is_word = is_word[:-1] & is_letter[length - 2 : -1]
        found.append(hashes[is_word & ~is_wide[length - 1 :]])
    return np.unique(np.concatenate(found), return_counts=True)


class Vocabulary(NamedTuple):
    hashes: NDArray[np.uint64]  # sorted
    idf: NDArray[np.float32]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Vocabulary:
        """The commonest grams, of those that stand in two texts or more."""
        hashes, spread = np.unique(np.concatenate([hashed_grams(text)[0] for text in texts]), return_counts=True)
        kept = np.sort(np.argsort(-spread, kind="stable")[: min(MOST_GRAMS, max((spread > 1).sum(), 1))])
        return cls(hashes[kept], (np.log((1 + len(texts)) / (1 + spread[kept])) + 1).astype(np.float32))

    def rows(self, texts: Sequence[str]) -> sparse.csr_array:
        """Each of unit length, unless it has no known gram."""
        columns, values = [], []
        for hashes, counts in map(hashed_grams, texts):
            places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            is_known = self.hashes[places] == hashes
            weights = (1 + np.log(counts[is_known])) * self.idf[places[is_known]]
            columns.append(places[is_known])
            values.append(weights / max(np.linalg.norm(weights), 1))
        parts = np.concatenate(values, dtype=np.float32), np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        return sparse.csr_array(parts, (len(texts), len(self.hashes)))
