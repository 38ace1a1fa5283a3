"""Search that labels have taught: a weight for each term, pair of terms and position of a window."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np

from filingloop.retrieval.terms import Terms

Cues = frozenset[str]

CONSTANT = "@"
MOST_CUES = 2_000


def term_cues(terms: Terms) -> Cues:
    words = ["#" if term[0].isdigit() else term for term in terms]
    return frozenset((CONSTANT, *words, *map(" ".join, pairwise(words))))


def window_cues(terms: Terms, number: int, count: int) -> Cues:
    """Of the window with this number, among `count`. A title stands first, and a signature last."""
    place = f"@{min(number.bit_length(), 5)}", f"@{5 * number // count}/5", f"@-{min(count - number, 4)}"
    return term_cues(terms).union(place)


def score(weights: Mapping[str, float], cues: Cues) -> float:
    # In order, since a sum of floats depends on it and a set's order changes from one process to the next
    return sum(weights[cue] for cue in sorted(cues & weights.keys()))


def fit_cues(holding: Sequence[Collection[str]], others: Sequence[Collection[str]], asked: Cues) -> dict[str, float]:
    """Logistic regression, on cues scaled by how far they tell the two apart.

    `asked`, the question's own cues, counts as one more window that holds the answer.
    """
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    holding = [*holding, asked]
    vocabulary = sorted(set().union(*holding))
    present = CountVectorizer(analyzer=list, vocabulary=vocabulary).transform([*holding, *others])
    holds = np.arange(present.shape[0]) < len(holding)
    inside, outside = (np.asarray(present[rows].sum(0)).ravel() for rows in (holds, ~holds))
    # Smoothed towards the cue's overall rate, so that one chance occurrence counts for little
    overall = (inside + outside + 5) / (len(holds) + 5)
    ratio = np.log((inside + 10 * overall) / (len(holding) + 10) / overall)
    scale = np.abs(ratio) * inside / (inside + 2)
    if not others:
        return {CONSTANT: 0.0}
    model = LogisticRegression(alpha=10, class_weight={True: 5, False: 1}, tol=1e-6, max_iter=1_000)
    model.fit(present.multiply(scale).tocsr(), holds)
    weights = model.coef_[0] * scale
    kept = {vocabulary[index]: round(float(weights[index]), 4) for index in np.argsort(-np.abs(weights))[:MOST_CUES]}
    return kept | {CONSTANT: kept.get(CONSTANT, 0) + float(model.intercept_[0])}
