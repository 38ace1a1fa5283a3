"""Fits a linear head by ridge regression, and lets it teach itself on unlabelled texts.

With a few labels to a class, ridge beats logistic regression, and it is quick enough to cross-validate.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from filingloop.models.texts.head import Features, Linear, Matrix, Rows
from filingloop.models.texts.readings import class_chances

PENALTY = 0.3
BALANCE = 0.7  # a label weighs its class's size to the minus this; 1 would make all classes weigh the same
_NEIGHBOURS, _SPREAD, _HOPS = 15, 0.7, 10
_COMMON_GRAM = 0.02  # of the texts; one in more of them says little of who is a neighbour, and costs most
_SHARPNESS = 30
_ROUNDS, _KEPT_SHARE, _GUESS_WEIGHT = 2, 0.7, 0.1
_PRIOR = 0.75  # the power of the labels' class sizes that the guesses are held to


def ridge(features: Features, targets: Matrix, weights: Matrix) -> Linear:
    """By conjugate gradients on the dual, for all outputs at once."""
    bias = np.average(targets, axis=0, weights=weights).astype(np.float32)
    penalties = (PENALTY / weights).astype(np.float32)[:, None]
    solution, residual = np.zeros_like(targets), targets - bias
    direction = residual / (1 + penalties)
    size = first = (residual * direction).sum(0)
    for _ in range(100):
        if (size <= 1e-4 * first).all():
            break
        product = features @ features.transposed_times(direction) + penalties * direction
        step = size / ((direction * product).sum(0) + 1e-30)
        solution, residual = solution + step * direction, residual - step * product
        size, earlier = (residual**2 / (1 + penalties)).sum(0), size
        direction = residual / (1 + penalties) + size / (earlier + 1e-30) * direction
    return Linear(features.transposed_times(solution), bias)


def balanced(targets: Matrix) -> Matrix:
    """Each label's weight, by the size of its classes. The mean is 1."""
    weights: Matrix = targets @ np.maximum(targets.sum(0), 1) ** -BALANCE / targets.sum(1)
    return weights / weights.mean()


def neighbours(features: Features) -> sparse.csr_array:
    """A step of a random walk between texts that are alike."""
    count, kept = len(features), min(_NEIGHBOURS, len(features) - 1)
    spread = np.bincount(features.grams.indices, minlength=features.grams.shape[1])
    rare = features.grams[:, spread <= max(_COMMON_GRAM * count, 50)]
    nearest, likeness, transposed = [], [], rare.T.tocsr()
    for rows in np.array_split(np.arange(count), math.ceil(count / 500)):
        alike = features.vectors[rows] @ features.vectors.T + (rare[rows] @ transposed).toarray()
        alike[np.arange(len(rows)), rows] = -1
        nearest.append(np.argpartition(-alike, kept - 1, axis=1)[:, :kept].copy())
        likeness.append(np.take_along_axis(alike, nearest[-1], 1).clip(1e-6))
    parts = np.vstack(likeness).ravel(), np.vstack(nearest).ravel(), np.arange(count + 1) * kept
    links = sparse.csr_array(parts, (count, count))
    return sparse.diags_array(1 / (links + links.T).sum(1)) @ (links + links.T)


def self_taught(
    features: Features, walk: sparse.csr_array, labelled: Rows, targets: Matrix, unlabelled: Rows, is_multi_label: bool
) -> tuple[Linear, int]:
    """Guesses are smoothed over neighbours, and each class's surest become labels. Also returns how many did."""
    linear, sure = ridge(features[labelled], targets, balanced(targets)), unlabelled[:0]
    for _ in range(_ROUNDS):
        scores = linear(features)
        own = scores.clip(0, 1) if is_multi_label else class_chances(_SHARPNESS * scores, False)
        own[labelled] = targets
        chances = own
        for _ in range(_HOPS):
            chances = _SPREAD * (walk @ chances) + (1 - _SPREAD) * own
            chances[labelled] = targets
        chances = chances[unlabelled] if is_multi_label else _aligned(chances[unlabelled], targets.sum(0) ** _PRIOR)
        best, order = chances.argmax(1), np.argsort(-chances.max(1), kind="stable")
        groups = (order[best[order] == each] for each in range(targets.shape[1]))
        sure = np.concatenate([group[: math.ceil(_KEPT_SHARE * len(group))] for group in groups])
        guesses = chances[sure] >= chances[sure].max(1, keepdims=True) * (0.6 if is_multi_label else 1)
        both = np.vstack([targets, guesses], dtype=np.float32)
        weights = balanced(both) * np.repeat([1, _GUESS_WEIGHT], [len(targets), len(sure)])
        linear = ridge(features[np.append(labelled, unlabelled[sure])], both, weights)
    return linear, len(sure)


def _aligned(chances: NDArray[np.floating], sizes: Matrix) -> NDArray[np.floating]:
    """Rescales each class until it takes its share. Left alone, large classes swallow small ones."""
    for _ in range(20):
        chances = chances * sizes / (chances.sum(0) + 1e-9)
        chances /= chances.sum(1, keepdims=True) + 1e-30
    return chances
