"""The head of a classifier or a scorer: linear, over a text's vector and its grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from scipy import sparse

from filingloop.models.catalog import HEAD
from filingloop.models.texts.grams import Vocabulary
from filingloop.models.texts.pooling import Vectors, unit

_VECTOR_SHARE = 1 / 3  # of the likeness of two texts; their grams make up the rest

Matrix = NDArray[np.float32]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Features:
    """One matrix with a row for each text. Its first columns are dense, and the others sparse."""

    vectors: Matrix
    grams: sparse.csr_array

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Rows) -> Features:
        return Features(self.vectors[rows], self.grams[rows])

    def __matmul__(self, weights: Matrix) -> Matrix:
        return np.add(*self.parts(weights))

    def parts(self, weights: Matrix) -> tuple[Matrix, Matrix]:
        """What the vectors and the grams each add to the product."""
        width = self.vectors.shape[1]
        return self.vectors @ weights[:width], self.grams @ weights[width:]

    def transposed_times(self, values: Matrix) -> Matrix:
        return np.vstack([self.vectors.T @ values, self.grams.T @ values])


class Space(NamedTuple):
    centre: Matrix  # an encoder's vectors share one large direction, which makes all texts look alike
    vocabulary: Vocabulary

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Vectors) -> Space:
        return cls(vectors.mean(0, dtype=np.float32), Vocabulary.of(texts))

    def features(self, texts: Sequence[str], vectors: Vectors) -> Features:
        shares = np.sqrt([_VECTOR_SHARE, 1 - _VECTOR_SHARE], dtype=np.float32)
        return Features(unit(vectors - self.centre) * shares[0], self.vocabulary.rows(texts) * shares[1])


class Linear(NamedTuple):
    weights: Matrix
    bias: Matrix

    def __call__(self, features: Features) -> Matrix:
        return features @ self.weights + self.bias


def save_head(folder: Path, space: Space, linear: Linear) -> None:
    arrays = {"centre": space.centre, **space.vocabulary._asdict(), **linear._asdict()}
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / HEAD)


def load_head(folder: Path) -> tuple[Space, Linear]:
    arrays = load_file(folder / HEAD)
    vocabulary = Vocabulary(arrays["hashes"], arrays["idf"])
    return Space(arrays["centre"], vocabulary), Linear(arrays["weights"], arrays["bias"])
