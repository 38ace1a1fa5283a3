"""The losses. Each is a sum over a batch of its own examples."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training.examples import Example
from filingloop.models.training.loop import micro_batches
from filingloop.schemas.model import Task
from filingloop.schemas.training import RankLoss

CONFIDENT = 0.8
SHARPENING = 0.4
_TEMPERATURES = (1, 1.2, 1.4, 1.7, 2)
_RULED_OUT = -1e4  # the logit of padding


@dataclass
class _Pairs:
    """Examples that are a question with its passages."""

    tokenizer: Tokenizer
    examples: Sequence[Example]
    weight: float = 1

    def _logits(self, network: Network, batch: Sequence[Example], wordings: Sequence[int]) -> torch.Tensor:
        """By example, head and choice.

        A reader has two heads, which choose among "no answer" and the passage's tokens. The question's tokens are left
        out, so that any two wordings line up. A ranker has one, which chooses among the passages.
        """
        questions = [example.questions[wording] for example, wording in zip(batch, wordings, strict=True)]
        pairs = list(zip(questions, batch, strict=True))
        sequences = [self.tokenizer.pair(question, ids) for question, example in pairs for ids in example.passages]
        output = network(*network.padded(sequences)).float()
        if network.task is Task.READ:
            starts = [row * output.shape[1] for row in range(len(batch))]
            firsts = map(self.tokenizer.passage_start, questions)
            places = [
                start + np.append(0, np.arange(first, first + len(example.passages[0])))
                for start, first, example in zip(starts, firsts, batch, strict=True)
            ]
            return _gathered(output.flatten(0, 1), places)
        bounds = accumulate((len(example.passages) for example in batch), initial=0)
        scores = output[:, -1:] - output[:, :1] if output.shape[1] > 1 else output
        return _gathered(scores, list(starmap(np.arange, pairwise(bounds))))

    def _in_any_wording(self, network: Network, batch: Sequence[Example], random: Random | None) -> torch.Tensor:
        """Half of the time as it was asked, and always without `random`."""
        wordings = [random.randrange(len(each.questions)) * (random.random() < 0.5) if random else 0 for each in batch]
        return self._logits(network, batch, wordings)


class _Supervised(_Pairs, ABC):
    @abstractmethod
    def of_logits(self, logits: torch.Tensor, batch: Sequence[Example]) -> torch.Tensor: ...

    def loss(self, network: Network, batch: Sequence[Example], random: Random | None) -> torch.Tensor:
        return self.of_logits(self._in_any_wording(network, batch, random), batch)

    @torch.no_grad()
    def score(self, network: Network) -> float:
        """Minus the mean loss, at the temperature that suits the network. Calibration mends mere overconfidence."""
        network.eval()
        parts = [(self._in_any_wording(network, part, None), part) for part in micro_batches(self.examples, network)]
        losses = (sum(float(self.of_logits(logits / each, part)) for logits, part in parts) for each in _TEMPERATURES)
        return -min(losses) / max(len(self.examples), 1)

    def pseudo_labelled(self, network: Network) -> list[Example]:
        """The examples that the network is confident of, with its own choice as their target."""
        found = []
        network.eval()
        with torch.no_grad():
            for batch in micro_batches(self.examples, network):
                chances, choices = self._in_any_wording(network, batch, None).softmax(-1).max(-1)
                found += [
                    example._replace(target=tuple(target))
                    for example, least, target in zip(batch, chances.amin(1).tolist(), choices.tolist(), strict=True)
                    if least >= CONFIDENT and (len(target) == 1 or target == [0, 0] or 0 < target[0] <= target[1])
                ]
        return found


class SpanLoss(_Supervised):
    def of_logits(self, logits: torch.Tensor, batch: Sequence[Example]) -> torch.Tensor:
        targets = _beside(logits, [example.target for example in batch])
        weights = _beside(logits, [example.weights for example in batch])
        return (functional.cross_entropy(logits.transpose(1, 2), targets, reduction="none") * weights).mean(1).sum()


@dataclass
class RankingLoss(_Supervised):
    kind: RankLoss = RankLoss.BOTH

    def of_logits(self, logits: torch.Tensor, batch: Sequence[Example]) -> torch.Tensor:
        scores, choices = logits[:, 0], range(logits.shape[2])
        relevant = _beside(logits, [[at in each.target for at in choices] for each in batch])
        others = _beside(logits, [[at < len(each.passages) for at in choices] for each in batch]) & ~relevant
        pointwise = _means(functional.softplus(-scores), relevant) + _means(functional.softplus(scores), others)
        pairs = _means(functional.softplus(scores[:, None] - scores[..., None]), others[:, None] & relevant[..., None])
        return pointwise * (self.kind is not RankLoss.PAIRWISE) + pairs * (self.kind is not RankLoss.POINTWISE)


class Consistency(_Pairs):
    """A reworded question, under dropout, must give what the plain one confidently gives, only more so (UDA)."""

    def loss(self, network: Network, batch: Sequence[Example], random: Random) -> torch.Tensor:
        network.eval()
        with torch.no_grad():
            plain = self._in_any_wording(network, batch, None)
        network.train()
        wordings = [random.randrange(len(each.questions) > 1, len(each.questions)) for each in batch]
        return consistency_loss(plain, self._logits(network, batch, wordings))


def is_confident(logits: torch.Tensor) -> torch.Tensor:
    """Of each example, in all of its heads."""
    return logits.softmax(-1).amax(-1).amin(-1) >= CONFIDENT


def consistency_loss(plain: torch.Tensor, augmented: torch.Tensor) -> torch.Tensor:
    target = (plain.detach() / SHARPENING).softmax(-1)
    return (-(target * augmented.log_softmax(-1)).sum(-1).mean(-1) * is_confident(plain)).sum()


def _gathered(rows: torch.Tensor, places: Sequence[NDArray[np.int64]]) -> torch.Tensor:
    """Each example's own rows, padded. In one operation, as a GPU takes longer to start one than to do it."""
    padded = np.full((len(places), max(map(len, places))), -1)
    for row, own in zip(padded, places, strict=True):
        row[: len(own)] = own
    index = _beside(rows, padded)[..., None].expand(-1, -1, rows.shape[1])
    return rows.gather(0, index.clamp(0).flatten(0, 1)).view_as(index).masked_fill(index < 0, _RULED_OUT).mT


def _beside(tensor: torch.Tensor, values: object) -> torch.Tensor:
    """On its device, without waiting for what is queued there."""
    return torch.as_tensor(values).to(tensor.device, non_blocking=True)


def _means(values: torch.Tensor, counted: torch.Tensor) -> torch.Tensor:
    """The sum of each example's mean, which is zero of nothing."""
    return ((values * counted).flatten(1).sum(1) / counted.flatten(1).sum(1).clamp(1)).sum()
