"""From a model's outputs to readings, with calibrated confidence; and the fitting of that calibration."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from filingloop.models.calibration import fit_slope, rescaled
from filingloop.models.texts.tagging import Tokenized, entities_of
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Description, Reading

Array = NDArray[np.floating]

INTERVAL = 90  # the percentage of true scores that lie in a reading's interval
_KEPT_CHANCES = 5
_SPREAD_PRIOR = 20.0  # labels' worth of belief that every score is as doubtful as any other


def class_chances(logits: Array, is_multi_label: bool) -> Array:
    rest = np.logaddexp(0, logits) if is_multi_label else np.logaddexp.reduce(logits, axis=1, keepdims=True)
    found: Array = np.exp(logits - rest)
    return found


def classified(description: Description, logits: Array) -> list[Reading]:
    """With several labels, the confidence is that the whole set is right. A text gets at least one."""
    chances, names = class_chances(logits.astype(float), description.is_multi_label), description.classes
    is_chosen = np.arange(len(names)) == chances.argmax(1)[:, None]
    sure = chances.max(1)
    if description.is_multi_label:
        is_chosen |= chances > 0.5
        sure = np.where(is_chosen, chances, 1 - chances).prod(1)
    orders = np.argsort(-chances, axis=1, kind="stable")
    return [
        Reading(
            classes=tuple(names[at] for at in order[:count]),
            chances={names[at]: round(own[at], 4) for at in order[: count + _KEPT_CHANCES - 1]},
            confidence=rescaled(confidence, description.trust),
        )
        for own, order, count, confidence in zip(
            chances.tolist(), orders.tolist(), [int(each.sum()) for each in is_chosen], sure.tolist(), strict=True
        )
    ]


def tagged(description: Description, text: Tokenized, chances: Array) -> Reading:
    """The text's own confidence is that of its least certain word."""
    entities = entities_of(text.words, chances.astype(float), description.classes)
    return trusted(description, Reading(entities=tuple(entities), confidence=float(chances.max(1).min())))


def trusted(description: Description, plain: Reading) -> Reading:
    """A tagger's reading, calibrated."""
    entities = tuple(replace(each, confidence=rescaled(each.confidence, description.trust)) for each in plain.entities)
    return Reading(entities=entities, confidence=rescaled(plain.confidence or 0, description.trust))


def with_trust(description: Description, found: Sequence[Reading], gold: Sequence[Reading]) -> Description:
    """Fitted to held-out readings that were made without it."""
    pairs = list(zip(found, gold, strict=True))
    if description.task is Task.TAG:
        cases = [
            (each.confidence, replace(each, confidence=1) in right.entities)
            for own, right in pairs
            for each in own.entities
        ]
    else:
        cases = [(own.confidence or 0, set(own.classes) == set(right.classes)) for own, right in pairs]
    return replace(description, trust=fit_slope(cases))


def scored(description: Description, scores: Array, disagreements: Array) -> list[Reading]:
    """The confidence is that the truth lies within the model's tolerance.

    `disagreements` are between what the vector and the grams of each text say.
    """
    scores = scores.astype(float).clip(*description.bounds)
    scales = np.exp(_clues(description, scores, disagreements) @ description.spread)
    shares = np.interp(description.tolerance / scales, description.errors, np.linspace(0, 0.99, 101))
    reaches = scales * description.errors[INTERVAL]
    lows, highs = ((scores + side * reaches).clip(*description.bounds) for side in (-1, 1))
    return [
        Reading(score=_rounded(score), interval=(_rounded(low), _rounded(high)), confidence=round(float(share), 4))
        for score, low, high, share in zip(scores, lows, highs, shares, strict=True)
    ]


def with_spread(description: Description, scores: Array, disagreements: Array, gold: Array) -> Description:
    """Fitted to held-out scores."""
    scores = scores.astype(float).clip(*description.bounds)
    clues, errors = _clues(description, scores, disagreements), np.abs(scores - gold)
    sizes = np.log(errors + description.tolerance / 4)
    centred = clues - clues.mean(0)
    spread = np.linalg.solve(centred.T @ centred + _SPREAD_PRIOR * np.eye(clues.shape[1]), centred.T @ sizes)
    multiples = np.percentile(errors / np.exp(clues @ spread), np.arange(101), method="higher")
    return replace(description, spread=tuple(spread.tolist()), errors=tuple(multiples.tolist()))


def _clues(description: Description, scores: Array, disagreements: Array) -> Array:
    offset = scores - np.mean(description.bounds)
    found: Array = np.column_stack([offset, np.abs(offset), np.abs(disagreements)]) / (2 * description.tolerance)
    return found


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
