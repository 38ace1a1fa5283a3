"""From clues to chances, and from chances to the thresholds at which a cell is answered or declined."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filingloop.schemas.lessons import Weights

RIGHT, WRONG, ABSENT = range(3)  # what a guess can turn out to be; ABSENT is where the filing has no answer
TRUSTED_NO = 0.9
ENOUGH_CASES = 100
NEVER = 1.001  # a threshold that no confidence reaches
_PRIOR_STRENGTH = 2.0
_LEAST_CASES = 10  # that move a threshold; and among as many, one label may itself be wrong


def chances(weights: ArrayLike, clues: ArrayLike) -> NDArray[np.float64]:
    """Of RIGHT, WRONG and ABSENT, along the last axis. `weights` give the log-odds of the first and the last."""
    log_odds = np.insert(np.asarray(clues) @ np.asarray(weights).T, WRONG, 0, axis=-1)
    found: NDArray[np.float64] = np.exp(log_odds - np.logaddexp.reduce(log_odds, axis=-1, keepdims=True))
    return found


def fit_chances(prior: Weights, clues: Sequence[Sequence[float]], outcomes: Sequence[int]) -> Weights:
    """Multinomial logistic regression, drawn towards the prior."""
    from scipy.optimize import minimize

    if not outcomes:
        return prior
    start, clues = np.array(prior), np.array(clues, float)  # type: ignore[assignment]

    def loss(flat: NDArray[np.float64]) -> float:
        weights = flat.reshape(start.shape)
        likelihood = np.log(chances(weights, clues)[np.arange(len(outcomes)), outcomes]).sum()
        return float(_PRIOR_STRENGTH / 2 * ((weights - start) ** 2).sum() - likelihood)

    return tuple(map(tuple, minimize(loss, start.ravel()).x.reshape(start.shape).round(4).tolist()))


def fit_slope(cases: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    """What `rescaled` needs to make these confidences true. Each case has its confidence, and if it was right."""
    clues = [(_log_odds(confidence), 1.0) for confidence, _ in cases]
    never = (0.0, -30.0)  # is a case ABSENT
    (slope, offset), _ = fit_chances(
        ((1.0, 0.0), never), clues, [RIGHT if is_right else WRONG for _, is_right in cases]
    )
    return max(slope, 0), offset


def rescaled(confidence: float, trust: tuple[float, float]) -> float:
    return round(1 / (1 + math.exp(-trust[0] * _log_odds(confidence) - trust[1])), 4)


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-4) / (1 - chance + 1e-4))


def fit_threshold(cases: Sequence[tuple[float, bool]], precision: float, usual: float, lowest: float) -> float:
    """The lowest confidence from which the cases are right often enough. Each has its confidence, and if it was right.

    Few cases can show that the usual threshold is too low, and never that it is too high.
    """
    if len(cases) < _LEAST_CASES:
        return usual
    confidence, right = np.array(cases, float).T
    start = lowest if len(cases) >= ENOUGH_CASES else usual
    for threshold in np.arange(round(1000 * start), 1000, 5) / 1000:
        kept = right[confidence >= threshold]
        wrong, allowed = len(kept) - kept.sum(), (1 - precision) * len(kept)
        # Below the usual one, it must hold even if the next case is wrong.
        if wrong + 1 <= allowed if threshold < usual - 1e-3 else wrong <= max(allowed, len(kept) >= _LEAST_CASES):
            return float(threshold)
    return NEVER


def calibration_error(cases: Sequence[tuple[float, bool]]) -> float:
    """The mean gap between confidence and the share that is right, over ten bins of equal width."""
    confidence, right = np.array(cases, float).T
    bins = np.minimum(10 * confidence, 9).astype(int).clip(min=0)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(cases))
