"""Trains a reader or a ranker: on the labels, and then on unlabelled examples as well, if that helps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training import tuning
from filingloop.models.training.examples import Example, Examples
from filingloop.models.training.loop import Objective, train
from filingloop.models.training.objectives import Consistency, RankingLoss, SpanLoss
from filingloop.models.training.team import Report
from filingloop.schemas.model import Task
from filingloop.schemas.training import Recipe, TrainingRequest

SUPERVISED, SEMI_SUPERVISED = "supervised", "semi-supervised"
_UNLABELLED_WEIGHT = 0.5


class Fitted(NamedTuple):
    validation: dict[str, list[float]]
    pseudo_labels: int
    used_unlabelled: bool


def fit(
    request: TrainingRequest,
    recipe: Recipe,
    base: Path,
    given: Examples,
    folders: tuple[Path, Path],
    report: Report,
) -> Fitted:
    """`folders` are for the checkpoints and for the model."""
    (checkpoints, target), tokenizer = folders, Tokenizer.of_folder(base)
    network = tuning.tunable(base, request.task, recipe)

    def supervised(examples: Sequence[Example], weight: float = 1) -> SpanLoss | RankingLoss:
        if request.task is Task.READ:
            return SpanLoss(tokenizer, examples, weight)
        return RankingLoss(tokenizer, examples, weight, request.rank_loss)

    def stage(name: str, objectives: Sequence[Objective], recipe: Recipe) -> list[float]:
        path = checkpoints / f"{name}.safetensors"
        return train(network, objectives, supervised(given.validation).score, recipe, path, partial(report, name))

    scores = {SUPERVISED: stage(SUPERVISED, [supervised(given.training)], recipe)}
    guessed: list[Example] = []
    # Without validation labels, nothing would show that the unlabelled examples had done harm.
    if given.unlabelled and given.validation:
        guessed = supervised(given.unlabelled).pseudo_labelled(network)
        objectives: list[Objective] = [
            Consistency(tokenizer, given.unlabelled, _UNLABELLED_WEIGHT),
            supervised(given.training),
            *([supervised(guessed, _UNLABELLED_WEIGHT)] if guessed else []),
        ]
        gentler = msgspec.structs.replace(recipe, epochs=1, learning_rate=recipe.learning_rate / 4)
        scores[SEMI_SUPERVISED] = stage(SEMI_SUPERVISED, objectives, gentler)
    tuning.save(network, base, target)
    before, *after = scores.get(SEMI_SUPERVISED, [0])
    return Fitted(scores, len(guessed), any(score >= before for score in after))
