"""Runs in the peers' environment: small-text's strategies, in the same replay and with the same classifier."""

import json
import sys

import numpy as np
from joblib import Parallel, delayed
from small_text import query_strategies

from filingloop.annotation.simulation import LabelledSet, learning_curve
from filingloop.annotation.strategies import Pool

# PredictionEntropy is left out: it chooses as our `entropy` does, and takes seconds a round.
STRATEGIES = {
    "BreakingTies": query_strategies.BreakingTies,
    "LeastConfidence": query_strategies.LeastConfidence,
    "EmbeddingKMeans": lambda: query_strategies.SubsamplingQueryStrategy(query_strategies.EmbeddingKMeans()),
    "LightweightCoreset": query_strategies.LightweightCoreset,
}


class Classifier:
    """The pool as small-text asks about it. Its data set is the items' positions."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def predict_proba(self, positions: np.ndarray) -> np.ndarray:
        return self._pool.chances[positions]

    def embed(self, positions: np.ndarray, return_proba: bool = False, **_: object) -> object:
        vectors = self._pool.vectors(positions)
        return (vectors, self.predict_proba(positions)) if return_proba else vectors


def curve(name: str, pool: LabelledSet, test: LabelledSet, sizes: list[int], seed: int) -> list[float]:
    def strategy(offered: Pool, count: int, random: np.random.Generator) -> np.ndarray:
        positions, none = np.arange(len(offered.groups)), np.empty(0, int)
        if not len(offered.known):
            return random.permutation(positions)[:count]  # its usual start
        return STRATEGIES[name]().query(Classifier(offered), positions, positions, none, none, n=count)

    np.random.seed(seed)
    return learning_curve(pool, test, strategy, sizes, seed)


if __name__ == "__main__":
    stored = np.load(sys.argv[1])
    sets = [LabelledSet(stored[f"{part}_vectors"], stored[f"{part}_classes"]) for part in ("pool", "test")]
    found = {
        name: np.mean(Parallel(-1)(delayed(curve)(name, *sets, stored["sizes"].tolist(), seed) for seed in range(5)), 0)
        for name in STRATEGIES
    }
    print(json.dumps({name: scores.tolist() for name, scores in found.items()}))
