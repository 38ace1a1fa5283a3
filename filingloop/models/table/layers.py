"""Layers that run on numpy, to answer, and on torch, to train. So a worker on the CPU never loads torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Array = Any  # numpy's or torch's
RULED_OUT = -1e4


class Layers:
    def __init__(self, weights: dict[str, Array], xp: Any = np) -> None:
        self.weights, self.xp = weights, xp

    def weight(self, name: str, *shape: int, spread: float = 0) -> Array:
        """`spread` is how far from zero it starts, where training has to make it."""
        return self.weights[name]

    def dropout(self, values: Array) -> Array:
        return values

    def array(self, values: Any) -> Array:
        return np.asarray(values)

    def floats(self, values: Any) -> Array:
        return self.array(np.asarray(values, np.float32))

    def linear(self, name: str, width: int, *inputs: Array) -> Array:
        joined = self.join(inputs)
        size = joined.shape[-1]
        return joined @ self.weight(name, size, width, spread=size**-0.5) + self.weight(f"{name} bias", width)

    def dense(self, name: str, width: int, *inputs: Array) -> Array:
        return self.dropout(self.linear(name, width, *inputs).clip(min=0))

    def gated(self, name: str, width: int, *inputs: Array) -> Array:
        gate = self.sigmoid(self.linear(f"{name} gate", width, *inputs))
        return gate * self.xp.tanh(self.linear(name, width, *inputs))

    def join(self, arrays: Sequence[Array]) -> Array:
        return self.xp.concatenate(list(arrays), axis=-1)

    def sigmoid(self, values: Array) -> Array:
        return (self.xp.tanh(values / 2) + 1) / 2

    def among(self, logits: Array, allowed: Any) -> Array:
        """The log of each choice's chance, along the last axis."""
        allowed = self.array(allowed)
        logits = self.xp.where(allowed, logits, RULED_OUT)
        logits = logits - self.xp.amax(logits, axis=-1, keepdims=True)
        total = self.xp.log(self.xp.exp(logits).sum(axis=-1, keepdims=True))
        return self.xp.where(allowed, logits - total, RULED_OUT)  # also where nothing is allowed

    def largest(self, values: Array, present: Any) -> Array:
        """Over the second axis, of values that are not negative."""
        return self.xp.amax(values * self.floats(present)[..., None], axis=1)
