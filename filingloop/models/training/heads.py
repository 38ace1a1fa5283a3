"""Trains and calibrates the head of a classifier or a scorer, on texts whose vectors are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from scipy import sparse
from scipy.optimize import minimize

from filingloop.models.texts import readings
from filingloop.models.texts.head import Features, Linear, Matrix, Rows
from filingloop.models.training.linear import balanced, neighbours, ridge, self_taught
from filingloop.models.training.loop import Objective, train
from filingloop.models.training.ssf import UNLABELLED_BATCH, AnnealedLoss, Sample, TextConsistency
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Description, Reading
from filingloop.schemas.training import Annealing, Recipe, Tuning

SUPERVISED, SELF_TAUGHT, SSF = "supervised", "self-taught", "SSF"
_SSF_STEPS, _SSF_BATCH, _SSF_RATE = 60, 32, 0.003
_LEAST_FAIR = 50  # labels that were not chosen for their doubt, to calibrate on those alone


@dataclass(frozen=True)
class Course:
    """The rows are the labelled texts, the unlabelled ones, and the first of those once more, reworded."""

    features: Features
    gold: Sequence[Reading]
    unlabelled: Rows
    reworded: Rows
    folds: Sequence[Rows]  # of labels that the encoder has not learned from; each is held out in turn
    is_fair: Sequence[bool]

    @cached_property
    def walk(self) -> sparse.csr_array:
        return neighbours(self.plain)

    @cached_property
    def plain(self) -> Features:
        return self.features[np.arange(len(self.features) - len(self.reworded))]


class TrainedHead(NamedTuple):
    description: Description
    linear: Linear
    held_out: dict[int, Reading]  # by label: what a head that had not seen it made of its text
    validation: dict[str, list[float]]  # by stage: minus the loss on those
    pseudo_labels: int = 0
    used_unlabelled: bool = False


def train_scorer(description: Description, course: Course) -> TrainedHead:
    targets, every = targets_of(description, course.gold), np.arange(len(course.gold))
    description = replace(
        description, bounds=(float(targets.min()), float(targets.max())), tolerance=float(targets.std() / 2)
    )

    def fitted(rows: Rows) -> Linear:
        return ridge(course.features[rows], targets[rows], np.ones(len(rows), np.float32))

    heads = [(fitted(np.setdiff1d(every, fold)), course.features[fold]) for fold in course.folds]
    scores = np.concatenate([linear(features)[:, 0] for linear, features in heads])
    gaps = np.concatenate([np.subtract(*features.parts(linear.weights))[:, 0] for linear, features in heads])
    held_out, fair = np.concatenate(course.folds), _fair(course)
    description = readings.with_spread(description, scores[fair], gaps[fair], targets[held_out[fair], 0])
    found = dict(zip(held_out.tolist(), readings.scored(description, scores, gaps), strict=True))
    loss = float(((scores - targets[held_out, 0]) ** 2).mean())
    return TrainedHead(description, fitted(every), found, {SUPERVISED: [-loss]})


def train_classifier(
    description: Description, course: Course, annealing: Annealing, seed: int, say: Callable[[str], None]
) -> TrainedHead:
    """Each stage is run once for each fold and once on all labels. One that the folds show to do harm is dropped."""
    targets, is_multi = targets_of(description, course.gold), description.is_multi_label
    held_out, fair, every = np.concatenate(course.folds), _fair(course), np.arange(len(targets))
    shown = [*(np.setdiff1d(every, fold) for fold in course.folds), every]

    def judged(heads: Sequence[Linear]) -> _Stage:
        scores = np.vstack([head(course.features[fold]) for head, fold in zip(heads, course.folds, strict=False)])
        slope, offset = _scale(scores[fair], targets[held_out[fair]], targets.sum(0), is_multi)
        losses = ((readings.class_chances(slope * scores + offset, is_multi) - targets[held_out]) ** 2).sum(1)
        scaled = [Linear(slope * head.weights, slope * head.bias + offset) for head in heads]
        return _Stage(scaled, slope * scores + offset, (losses * balanced(targets[held_out])).astype(np.float32))

    kept = judged([ridge(course.features[rows], targets[rows], balanced(targets[rows])) for rows in shown])
    stages, pseudo_labels = {SUPERVISED: kept}, 0
    if len(course.unlabelled):
        say("self-training on the unlabelled texts")
        taught = [
            self_taught(course.plain, course.walk, rows, targets[rows], course.unlabelled, is_multi) for rows in shown
        ]
        stages[SELF_TAUGHT] = judged([head for head, _ in taught])
        if stages[SELF_TAUGHT].is_no_worse_than(kept):
            kept, pseudo_labels = stages[SELF_TAUGHT], taught[-1][1]
    if len(course.reworded):
        say("training for consistency under rewording")
        refine = partial(_refined, course, targets, is_multi, annealing, seed)
        stages[SSF] = judged(list(map(refine, kept.heads, shown, strict=False)))
        kept = stages[SSF] if stages[SSF].is_no_worse_than(kept) else kept
    plain = readings.classified(description, kept.logits[fair])
    description = readings.with_trust(description, plain, [course.gold[at] for at in held_out[fair]])
    found = dict(zip(held_out.tolist(), readings.classified(description, kept.logits), strict=True))
    validation = {name: [-round(float(stage.losses.mean()), 4)] for name, stage in stages.items()}
    return TrainedHead(description, kept.heads[-1], found, validation, pseudo_labels, kept is not stages[SUPERVISED])


def targets_of(description: Description, gold: Sequence[Reading]) -> Matrix:
    if description.task is Task.SCORE:
        return np.array([[each.score] for each in gold], np.float32)
    return np.array([[name in each.classes for name in description.classes] for each in gold], np.float32)


class _Stage(NamedTuple):
    heads: list[Linear]  # one for each fold, and last the one that saw every label
    logits: Matrix  # these two are of the held-out labels
    losses: Matrix

    def is_no_worse_than(self, other: _Stage) -> bool:
        """Within a standard error, since a few hundred labels cannot show a small gain."""
        rises = self.losses - other.losses
        return bool(rises.mean() <= rises.std() / len(rises) ** 0.5)


def _fair(course: Course) -> Rows:
    """Positions among the held-out labels."""
    is_fair = np.array(course.is_fair)[np.concatenate(course.folds)]
    return np.flatnonzero(is_fair | (is_fair.sum() < _LEAST_FAIR))


def _scale(scores: Matrix, targets: Matrix, sizes: Matrix, is_multi_label: bool) -> tuple[float, Matrix]:
    """The slope, and each class's offset, that make scores into logits. `sizes` are the classes'.

    As in Platt's method, no label is taken to be certain. Rare classes count for more than their share, or the offsets
    would buy accuracy by never naming them.
    """
    doubt, rarity = 1 / (len(targets) + 2), np.log(sizes).mean() - np.log(sizes)
    wanted, weights = (1 - doubt) * targets + doubt / targets.shape[1], targets @ sizes**-0.5 / targets.sum(1)

    rarity = rarity * (len(targets) >= _LEAST_FAIR)  # fewer would leave it to the largest class

    def offsets(values: Matrix) -> Matrix:
        found: Matrix = values[1] * rarity + values[2] * is_multi_label
        return found

    def loss(values: Matrix) -> float:
        logits = values[0] * scores.astype(float) + offsets(values)
        rest = np.logaddexp(0, logits).sum(1) if is_multi_label else np.logaddexp.reduce(logits, axis=1)
        return float(np.average(rest - (wanted * logits).sum(1), weights=weights) + doubt * values[1] ** 2)

    best = minimize(loss, [2.0, 0.0, 0.0], bounds=[(2, 100), (-2, 2), (-50, 50)]).x
    return float(best[0]), offsets(best).astype(np.float32)


class _Head(torch.nn.Module):
    """Takes the numbers of rows."""

    def __init__(self, features: Features, linear: Linear) -> None:
        super().__init__()
        self.features = features
        self.weights, self.bias = (torch.nn.Parameter(torch.tensor(each)) for each in linear)

    def forward(self, rows: Sequence[int]) -> torch.Tensor:
        own = self.features[np.array(rows)]
        matrix = sparse.hstack([sparse.csr_array(own.vectors), own.grams], "csr")
        columns, starts = (torch.tensor(each, dtype=torch.long) for each in (matrix.indices, matrix.indptr[:-1]))
        values = torch.tensor(matrix.data)
        return self.bias + torch.embedding_bag(self.weights, columns, starts, per_sample_weights=values)[0]


def _refined(
    course: Course, targets: Matrix, is_multi: bool, annealing: Annealing, seed: int, linear: Linear, rows: Rows
) -> Linear:
    """SSF, from a head that is calibrated, so that its mask and its annealing go by true chances."""
    weights = balanced(targets[rows]).tolist()
    labelled = [Sample(row, target=targets[row], weight=weight) for row, weight in zip(rows, weights, strict=True)]
    unlabelled = [Sample(row, reworded=[other]) for row, other in zip(course.unlabelled, course.reworded, strict=False)]
    objectives: list[Objective] = [AnnealedLoss(labelled, is_multi, annealing), TextConsistency(unlabelled, is_multi)]
    epochs = max(round(_SSF_STEPS * _SSF_BATCH / max(len(rows), _SSF_BATCH)), 1)
    recipe = Recipe(
        tuning=Tuning.HEAD, learning_rate=_SSF_RATE, epochs=epochs, batch_size=_SSF_BATCH, layer_decay=1, seed=seed
    )
    head = _Head(course.features, linear)
    train(head, objectives, lambda _: 0, recipe, None, multiples=(1, UNLABELLED_BATCH))
    return Linear(head.weights.detach().numpy(), head.bias.detach().numpy())
