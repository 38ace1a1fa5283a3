"""Teaches the lowest layers of a model to do what the whole of it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from torch.nn import functional

from filingloop.models.device import torch_device
from filingloop.models.encoder import Tokens
from filingloop.models.torch_encoder import Network
from filingloop.models.training import tuning
from filingloop.models.training.fit import Fitted
from filingloop.models.training.loop import micro_batches, train
from filingloop.models.training.team import Report
from filingloop.schemas.model import Task
from filingloop.schemas.training import Recipe

IMITATION = "imitation"
_TEMPERATURE = 2
_VECTOR_WEIGHT = 30  # beside the tokens' states, since a cosine falls short of 1 by little
_HELD_OUT, _MOST_HELD_OUT = 20, 200  # one sequence in so many, and at most


class Shown(NamedTuple):
    tokens: Tokens
    length: int


@dataclass
class Imitation:
    """Of the teacher's last layer, token by token, and of what its head makes of that."""

    teacher: Network
    examples: Sequence[Shown]
    weight: float = 1

    def loss(self, network: Network, batch: Sequence[Shown], random: Random | None) -> torch.Tensor:
        ids, types, mask = network.padded([each.tokens for each in batch])
        with torch.no_grad():
            wanted, their_states = self.teacher.with_states(ids, types, mask)
        found, own_states = network.with_states(ids, types, mask)
        gaps = (own_states - their_states).float().square().mean(-1) / their_states.float().var(-1)
        return ((gaps * mask).sum(1) / mask.sum(1)).sum() + _gap(network.task, found.float(), wanted.float(), mask)

    @torch.no_grad()
    def score(self, network: Network) -> float:
        network.eval()
        losses = (float(self.loss(network, part, None)) for part in micro_batches(self.examples, network))
        return -sum(losses) / max(len(self.examples), 1)


def _gap(task: Task, found: torch.Tensor, wanted: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    if task is Task.EMBED:
        return _VECTOR_WEIGHT * (1 - functional.cosine_similarity(found, wanted)).sum()
    if task is Task.RANK:
        return functional.smooth_l1_loss(found, wanted, reduction="sum")
    found, wanted = (each.masked_fill(mask[..., None] == 0, -1e4).div(_TEMPERATURE) for each in (found, wanted))
    return _TEMPERATURE * functional.kl_div(found.log_softmax(1), wanted.softmax(1), reduction="sum")


def distil(
    teacher: Path,
    task: Task,
    layers: int,
    recipe: Recipe,
    sequences: list[Tokens],
    paths: tuple[Path, Path],
    report: Report,
) -> Fitted:
    """`paths` are of the checkpoint and of the student's folder."""
    shown = Random(recipe.seed).sample([Shown(each, len(each.ids)) for each in sequences], len(sequences))
    held = min(len(shown) // _HELD_OUT, _MOST_HELD_OUT)
    whole = Network(teacher, task, dtype="float32").to(torch_device())
    student = tuning.set_to_learn(Network(teacher, task, dtype="float32", num_hidden_layers=layers), recipe)
    objective, check = Imitation(whole, shown[held:]), Imitation(whole, shown[:held])
    scores = train(student, [objective], check.score, recipe, paths[0], partial(report, IMITATION))
    tuning.save(student, teacher, paths[1])
    return Fitted({IMITATION: scores}, pseudo_labels=0, used_unlabelled=True)
