"""SSF, after UDA: the annealed loss on labels, and consistency between a text and its reworded self."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from filingloop.models.training.loop import Network, Step
from filingloop.models.training.objectives import consistency_loss, is_confident
from filingloop.schemas.training import Annealing

UNLABELLED_BATCH = 2  # times the labelled one
_SCHEDULES: dict[Annealing, Callable[[float], float]] = {
    Annealing.LOG: lambda done: 1 - math.exp(-5 * done),
    Annealing.LINEAR: lambda done: done,
    Annealing.EXP: lambda done: math.exp(5 * (done - 1)),
    Annealing.NONE: lambda done: 1,
}


def choose_annealing(labelled: int, unlabelled: int) -> Annealing:
    """Log is known to win at 14 unlabelled texts to a label and linear at 20; exp is for labels scarcer still."""
    ratio = unlabelled / labelled
    return Annealing.LOG if ratio < 17 else Annealing.LINEAR if ratio < 40 else Annealing.EXP


def annealing_threshold(annealing: Annealing, done: float, choices: int) -> float:
    return _SCHEDULES[annealing](done) * (1 - 1 / choices) + 1 / choices


@dataclass(frozen=True)
class Sample:
    text: Any  # in the form that its network takes
    length: int = 0  # in tokens; a head on a frozen encoder has none to run
    target: Sequence[float] = ()  # 1 for each of its classes and 0 for the others; or its score
    weight: float = 1
    reworded: Sequence[Any] = ()  # in the same form


def as_choices(logits: torch.Tensor, is_multi_label: bool) -> torch.Tensor:
    """By text, head and choice. With several labels to a text, each class is a head that chooses no or yes."""
    return torch.stack([torch.zeros_like(logits), logits], -1) if is_multi_label else logits[:, None]


@dataclass
class AnnealedLoss:
    """A label is left out while the network gives it more than the schedule's threshold."""

    examples: Sequence[Sample]
    is_multi_label: bool
    annealing: Annealing
    weight: float = 1

    def loss(self, network: Network, batch: Sequence[Sample], step: Step) -> torch.Tensor:
        logits = as_choices(network([each.text for each in batch]).float(), self.is_multi_label)
        targets = logits.new_tensor([list(each.target) for each in batch])
        truth = targets.long() if self.is_multi_label else targets.argmax(1, keepdim=True)
        losses = functional.cross_entropy(logits.transpose(1, 2), truth, reduction="none")
        is_kept = (-losses.detach()).exp() <= annealing_threshold(self.annealing, step.done, logits.shape[-1])
        return ((losses * is_kept).sum(1) * logits.new_tensor([each.weight for each in batch])).sum()


@dataclass
class TextConsistency:
    examples: Sequence[Sample]
    is_multi_label: bool
    weight: float = 1

    def loss(self, network: Network, batch: Sequence[Sample], step: Step) -> torch.Tensor:
        network.eval()
        with torch.no_grad():
            plain = as_choices(network([each.text for each in batch]).float(), self.is_multi_label)
        network.train()
        # The others would be masked, so they need not be run.
        kept = is_confident(plain).nonzero()[:, 0].tolist()
        if not kept:
            return plain.new_zeros((), requires_grad=True)
        reworded = network([step.choice(batch[at].reworded) for at in kept])
        return consistency_loss(plain[kept], as_choices(reworded.float(), self.is_multi_label))


@dataclass
class SquaredLoss:
    examples: Sequence[Sample]
    weight: float = 1

    def loss(self, network: Network, batch: Sequence[Sample], step: Step) -> torch.Tensor:
        scores = network([each.text for each in batch]).float()
        return functional.mse_loss(scores, scores.new_tensor([list(each.target) for each in batch]), reduction="sum")
