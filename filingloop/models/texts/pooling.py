"""A text of any length as one vector: the mean over all of its windows."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from filingloop.models.embedder import MOST_TOKENS
from filingloop.models.encoder import Encoder, Tokens, load_encoder
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.model import ModelVersion, Task

Vectors = NDArray[np.float16]  # as they are stored, so that a stored one gives just what a fresh one does
Encode = Callable[[Sequence[str]], Vectors]


def windows(tokenizer: Tokenizer, text: str) -> list[Tokens]:
    """Of equal length, so that each weighs the same."""
    ids = tokenizer.encode(text).ids
    count = max(math.ceil(len(ids) / min(MOST_TOKENS, tokenizer.capacity)), 1)
    return [tokenizer.single(ids[len(ids) * at // count : len(ids) * (at + 1) // count]) for at in range(count)]


class Pooler:
    def __init__(self, version: ModelVersion, threads: int) -> None:
        self.version, self._threads = version, threads

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.load(self.version, Task.EMBED)

    @cached_property
    def _encoder(self) -> Encoder:
        return load_encoder(self.version, Task.EMBED, self._threads)

    def encode(self, texts: Sequence[str]) -> Vectors:
        parts = [windows(self.tokenizer, text) for text in texts]
        found = np.stack(self._encoder.run([window for part in parts for window in part]))
        sums = np.add.reduceat(unit(found), np.cumsum([0, *map(len, parts[:-1])]))
        return unit(sums).astype(np.float16)


def unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)).astype(np.float32)
