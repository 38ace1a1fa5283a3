"""Ways to choose what to label next. Each takes a pool and a count, and returns positions in it, the best first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from filingloop.annotation.likeness import Vectors
from filingloop.schemas.selection import StrategyName

Positions = NDArray[np.intp]

_COLD_SHORTLIST = 2_000  # with no model; with one, it is three times the count
_MOST_COMPARED = 4_000  # at a time, since memory goes by its square
_REACH = 0.5  # how far from a labelled text its lesson carries, in cosine distance


@dataclass(frozen=True)
class Pool:
    chances: NDArray[np.floating]  # of each outcome, for each item; equal where no model has an opinion yet
    groups: NDArray[np.integer]  # what to spread over: the question, or the predicted class
    vectors: Callable[[Positions], Vectors]  # of unit length; asked only for a shortlist
    known: Vectors  # of what has been chosen before


Strategy = Callable[[Pool, int, np.random.Generator], Positions]


def at_random(pool: Pool, count: int, random: np.random.Generator) -> Positions:
    return random.permutation(len(pool.groups))[:count]


def least_confidence(pool: Pool, count: int, random: np.random.Generator) -> Positions:
    return _lowest(pool.chances.max(1), random)[:count]


def margin(pool: Pool, count: int, random: np.random.Generator) -> Positions:
    return _lowest(_margins(pool), random)[:count]


def entropy(pool: Pool, count: int, random: np.random.Generator) -> Positions:
    return _lowest((pool.chances * np.log(np.maximum(pool.chances, 1e-12))).sum(1), random)[:count]


def diverse(pool: Pool, count: int, random: np.random.Generator) -> Positions:
    """Takes each time the item that brings the most doubt within reach of a label.

    The shortlist has each group's most doubtful items, and the groups nearly take turns. A near-duplicate of a chosen
    item adds nothing, so it comes last. With no model, the choice covers the pool's dense parts first.
    """
    margins = _margins(pool)
    order = _lowest(margins, random)
    size = max(3 * count, _COLD_SHORTLIST if np.ptp(margins) == 0 else 0)
    shortlist = order[np.argsort(_place_in_group(pool.groups[order]), kind="stable")[:size]]
    chosen, known = np.empty(0, np.intp), pool.known
    for part in np.array_split(shortlist, -(-len(shortlist) // _MOST_COMPARED)):
        vectors, share = pool.vectors(part), -(-count * len(part) // len(shortlist))
        found = _cover(vectors, known, 1.001 - margins[part], pool.groups[part], min(share, len(part)))
        chosen, known = np.append(chosen, part[found]), np.vstack([known, vectors[found]])
    return chosen[:count]


def _place_in_group(groups: NDArray[np.integer]) -> Positions:
    """For each item, how many of its group come before it."""
    sizes, places = np.bincount(groups), np.empty(len(groups), np.intp)
    places[np.argsort(groups, kind="stable")] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def nearest(vectors: Vectors, known: Vectors) -> Vectors:
    """The cosine of each vector with the known one that is most like it."""
    blocks = [(vectors @ known[at : at + _MOST_COMPARED].T).max(1) for at in range(0, len(known), _MOST_COMPARED)]
    found: Vectors = np.max([np.full(len(vectors), -1, np.float32), *blocks], axis=0)
    return found


def _cover(
    vectors: Vectors, known: Vectors, doubt: NDArray[np.floating], groups: NDArray[np.integer], count: int
) -> list[int]:
    reach, covered = np.exp((vectors @ vectors.T - 1) / _REACH), np.exp((nearest(vectors, known) - 1) / _REACH)
    doubt, taken = doubt.astype(np.float32), np.zeros(groups.max() + 1)
    gains = np.maximum(reach - covered, 0) @ doubt
    chosen = []
    for _ in range(count):
        chosen.append(best := int((gains / (1 + taken[groups]) ** 3).argmax()))
        # Only the items that it brings nearer to a label change what the others would gain.
        nearer = np.flatnonzero(reach[best] > covered)
        gains -= doubt[nearer] @ (np.minimum(reach[nearer], reach[best, nearer, None]) - covered[nearer, None]).clip(0)
        covered[nearer], gains[best] = reach[best, nearer], -np.inf
        taken[groups[best]] += 1
    return chosen


def _margins(pool: Pool) -> NDArray[np.floating]:
    ordered = np.sort(pool.chances, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def _lowest(scores: NDArray[np.floating], random: np.random.Generator) -> Positions:
    """Ties fall at random, and not in the order of the files."""
    shuffled = random.permutation(len(scores))
    return shuffled[np.argsort(scores[shuffled], kind="stable")]


STRATEGIES: dict[StrategyName, Strategy] = {
    StrategyName.DEFAULT: diverse,
    StrategyName.RANDOM: at_random,
    StrategyName.LEAST_CONFIDENCE: least_confidence,
    StrategyName.MARGIN: margin,
    StrategyName.ENTROPY: entropy,
}
