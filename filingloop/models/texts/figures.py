"""How good readings are, and whether one model's are better than another's."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from filingloop.models.calibration import calibration_error
from filingloop.models.gate import verdict, within_allowance
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Reading
from filingloop.schemas.training import Decision

Pairs = Sequence[tuple[Reading, Reading]]  # what was found, and what is right
Figures = dict[str, float | None]

HEADLINES = {Task.CLASSIFY: "macro_f1", Task.SCORE: "r2", Task.TAG: "entity_f1"}
NO_CLASS = "(none)"
_SURE = 0.9
_SLIP = 0.03  # the share of labels by which sure errors may rise


def summary(task: Task, pairs: Pairs) -> Figures:
    if not pairs:
        return {HEADLINES[task]: None}
    figures = _of_scores(pairs) if task is Task.SCORE else _of_classes(pairs) if task is Task.CLASSIFY else {}
    if task is Task.TAG:
        right, found, gold = np.sum([(0, 0, 0), *_tallies(pairs).values()], axis=0).tolist()
        rates = _rates(right, found, gold)
        figures = {"entity_f1": rates["f1"], "precision": rates["precision"], "recall": rates["recall"]}
    if cases := _cases(task, pairs):
        figures["calibration_error"] = calibration_error(cases)
    figures = {HEADLINES[task]: None} | figures  # it comes first
    return {name: None if value is None else float(f"{value:.4g}") for name, value in figures.items()}


def details(task: Task, pairs: Pairs) -> dict[str, Any]:
    """Each class's or tag's own figures, and for texts of one class each, the confusion matrix by true class."""
    if task is Task.SCORE:
        return {}
    found: dict[str, Any] = {
        "classes": {name: _rates(*tally) | {"labels": tally[2]} for name, tally in sorted(_tallies(pairs).items())}
    }
    if task is Task.CLASSIFY and all(len(each.classes) <= 1 for pair in pairs for each in pair):
        counts = Counter((gold.classes[0], "".join(own.classes) or NO_CLASS) for own, gold in pairs)
        names = sorted({name for pair in counts for name in pair})
        found["confusion"] = {gold: {own: counts[gold, own] for own in names} for gold in names if gold != NO_CLASS}
    return found


def compare(
    task: Task, incumbent: Pairs, candidate: Pairs, earlier: float | None = None, allowance: float | None = None
) -> Decision:
    """The gate. `earlier` is the incumbent's headline figure on its own labels. A student has an `allowance`."""
    gains = np.array([_loss(task, *old) - _loss(task, *new) for old, new in zip(incumbent, candidate, strict=True)])
    before, after, name = summary(task, incumbent), summary(task, candidate), HEADLINES[task]
    has_fallen = allowance is None and (after[name] or 0) < (before[name] or 0)
    faults = [f"{name} fell from {before[name]} to {after[name]}"] * has_fallen
    if earlier and (after[name] or 0) < earlier / 2:
        # On labels that are noise, a model that has learned nothing makes smaller errors than one that is sure.
        faults.append(
            f"its {name} is {after[name]}, and the incumbent's was {earlier} on its own labels; check the new ones"
        )
    (was_wrong, was_sure), (wrong, sure) = (_sure_errors(task, side) for side in (incumbent, candidate))
    if wrong - was_wrong > 1 + (1 - _SURE) * max(sure - was_sure, 0) + _SLIP * len(gains):
        faults.append(f"readings that are sure and wrong rose from {was_wrong} to {wrong}")
    if allowance is not None:
        return within_allowance(allowance, len(gains), faults, before, after)
    return verdict(gains, faults, before, after)


def _items(reading: Reading) -> set[tuple[str, Hashable]]:
    return {(name, ()) for name in reading.classes} | {(each.tag, (each.start, each.end)) for each in reading.entities}


def _tallies(pairs: Pairs) -> dict[str, tuple[int, int, int]]:
    """For each class or tag: how many are right, were found, and are there."""
    sets = [(_items(own), _items(gold)) for own, gold in pairs]
    right = Counter(name for own, gold in sets for name, _ in own & gold)
    found, there = (Counter(name for pair in sets for name, _ in pair[side]) for side in (0, 1))
    return {name: (right[name], found[name], there[name]) for name in found | there}


def _rates(right: int, found: int, gold: int) -> Figures:
    shares = {"precision": (right, found), "recall": (right, gold), "f1": (2 * right, found + gold)}
    return {name: round(part / whole, 4) if whole else None for name, (part, whole) in shares.items()}


def _of_classes(pairs: Pairs) -> Figures:
    tallies = np.array(list(_tallies(pairs).values()))
    return {
        "accuracy": float(np.mean([_items(own) == _items(gold) for own, gold in pairs])),
        "macro_f1": (2 * tallies[:, 0] / tallies[:, 1:].sum(1)).mean(),
        "micro_f1": 2 * tallies[:, 0].sum() / tallies[:, 1:].sum(),
    }


def _of_scores(pairs: Pairs) -> Figures:
    """A text with no score counts as one that was given the mean."""
    gold = np.array([right.score for _, right in pairs], float)
    errors = np.array([gold.mean() if own.score is None else own.score for own, _ in pairs]) - gold
    within = [own.interval[0] <= (right.score or 0) <= own.interval[1] for own, right in pairs if own.interval]
    return {
        "mse": (errors**2).mean(),
        "r2": 1 - (errors**2).mean() / gold.var() if gold.var() else None,
        "mean_absolute_error": np.abs(errors).mean(),
        "within_interval": float(np.mean(within)) if within else None,
    }


def _cases(task: Task, pairs: Pairs) -> list[tuple[float, bool]]:
    """Each confidence, and whether what it is of is right."""
    if task is Task.TAG:
        return [
            (each.confidence, (each.tag, (each.start, each.end)) in right)
            for own, right in ((own, _items(gold)) for own, gold in pairs)
            for each in own.entities
        ]
    return [(own.confidence, _items(own) == _items(gold)) for own, gold in pairs if own.classes and own.confidence]


def _sure_errors(task: Task, pairs: Pairs) -> tuple[int, int]:
    sure = [is_right for confidence, is_right in _cases(task, pairs) if confidence >= _SURE]
    return len(sure) - sum(sure), len(sure)


def _loss(task: Task, own: Reading, gold: Reading) -> float:
    if task is Task.TAG:
        return len(_items(own) ^ _items(gold))
    if task is Task.SCORE:
        return ((own.score or 0) - (gold.score or 0)) ** 2
    # Not squared, or mere doubt would pass for a gain.
    return 1 - sum(own.chances.get(name, 0) for name in gold.classes) / max(len(gold.classes), len(own.classes))
