"""Replays active learning on a set that is labelled already, with a linear head on frozen vectors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from filingloop.annotation.likeness import Vectors
from filingloop.annotation.strategies import Pool, Strategy


class LabelledSet(NamedTuple):
    vectors: Vectors
    classes: NDArray[np.intp]


def linear_head() -> LogisticRegression:
    """Classes are weighed equally, as macro-F1 weighs them."""
    return LogisticRegression(alpha=0.1, class_weight="balanced", tol=1e-3, max_iter=200)


def learning_curve(
    pool: LabelledSet, test: LabelledSet, strategy: Strategy, sizes: list[int], seed: int
) -> list[float]:
    """The macro-F1 at each number of labels. It starts with none."""
    random, labelled, scores = np.random.default_rng(seed), np.empty(0, np.intp), []
    chances = np.full((len(pool.classes), 2), 0.5)
    for size in sizes:
        rest = np.setdiff1d(np.arange(len(pool.classes)), labelled)
        offered = Pool(chances[rest], chances[rest].argmax(1), _of(pool.vectors[rest]), pool.vectors[labelled])
        labelled = np.append(labelled, rest[strategy(offered, size - len(labelled), random)])
        guesses = np.full(len(test.classes), pool.classes[labelled[0]])
        if len(set(pool.classes[labelled])) > 1:
            head = linear_head().fit(pool.vectors[labelled], pool.classes[labelled])
            chances, guesses = head.predict_proba(pool.vectors), head.predict(test.vectors)
        scores.append(float(f1_score(test.classes, guesses, labels=np.unique(test.classes), average="macro")))
    return scores


def _of(vectors: Vectors) -> Callable[[NDArray[np.intp]], Vectors]:
    return lambda positions: vectors[positions]
