"""Trains a table model. Where several derivations give a label's answer, their chances are added up."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file

from filingloop.models.table.forms import SCALES, Derivation
from filingloop.models.table.layers import Array, Layers
from filingloop.models.table.model import DECODERS, WEIGHTS
from filingloop.models.table.trunk import Input, encode, scale_chances, stacked
from filingloop.models.training.loop import Progress, train
from filingloop.schemas.training import Decoder, Recipe, TrainingRequest, Tuning

_BATCH, _LEAST_STEPS = 32, 200
_DROPOUT = 0.1
_UNKNOWN_WORDS = 0.06  # the share that is hidden in training, as new questions have words of their own


class Worked(NamedTuple):
    """A question, with the derivations that give its answer."""

    given: Input
    derivations: Sequence[Derivation]

    @property
    def length(self) -> int:
        return len(self.given.clues)


class TableNetwork(Layers, torch.nn.Module):
    """A weight that it lacks is made when a layer first asks for it."""

    def __init__(self, start: dict[str, np.ndarray], decoder: Decoder) -> None:
        torch.nn.Module.__init__(self)
        Layers.__init__(self, torch.nn.ParameterDict({name: torch.tensor(each) for name, each in start.items()}), torch)
        self.decoder = DECODERS[decoder]

    def weight(self, name: str, *shape: int, spread: float = 0) -> Array:
        if name not in self.weights:
            self.weights[name] = torch.randn(shape) * spread
        return self.weights[name]

    def dropout(self, values: Array) -> Array:
        return torch.nn.functional.dropout(values, _DROPOUT, self.training)

    def array(self, values: Any) -> Array:
        return torch.as_tensor(np.asarray(values))


@dataclass
class DerivationLoss:
    examples: Sequence[Worked]
    weight: float = 1

    @torch.autocast("cpu", enabled=False)  # its layers are too small to gain from it
    def loss(self, network: Any, batch: Sequence[Worked], random: Random | None) -> torch.Tensor:
        given = stacked([each.given for each in batch])
        if random:
            is_hidden = np.random.default_rng(random.getrandbits(32)).random(given.words.shape) < _UNKNOWN_WORDS
            given = given._replace(words=np.where(is_hidden, given.words.clip(max=1), given.words))
        encoded = encode(network, given)
        cases = [(number, derivation) for number, each in enumerate(batch) for derivation in each.derivations]
        places = [(case, (each.operands or (0,))[0], SCALES.index(each.scale or 0)) for case, each in cases]
        scales = scale_chances(network, encoded)[tuple(map(list, zip(*places, strict=True)))]
        chances = network.decoder.log_chances(network, encoded, cases)
        chances = chances + scales * network.floats([each.scale is not None for _, each in cases])
        return -sum(each.logsumexp(0) for each in chances.split([len(each.derivations) for each in batch]))

    @torch.no_grad()
    def score(self, network: Any) -> float:
        """The mean chance that it gives the right answer. Unlike the loss, this is not ruled by mislabelled ones."""
        network.eval()
        chances = (float((-self.loss(network, [each], None)).exp()) for each in self.examples)
        return sum(chances) / max(len(self.examples), 1)


def table_recipe(request: TrainingRequest, labels: int, *, is_new: bool) -> Recipe:
    """A new word starts as nothing, so even a few labels need many steps."""
    epochs = request.epochs or min(max(20 if is_new else 6, _LEAST_STEPS * _BATCH // max(labels, 1)), 100)
    return Recipe(
        tuning=Tuning.FULL,
        learning_rate=3e-3 if is_new else 2e-3,
        epochs=epochs,
        batch_size=_BATCH,
        layer_decay=1,
        patience=epochs if is_new else max(epochs // 2, 3),
        seed=request.seed,
    )


def fit_table(
    start: dict[str, np.ndarray],
    decoder: Decoder,
    examples: tuple[Sequence[Worked], Sequence[Worked], Sequence[Worked]],
    recipe: Recipe,
    folders: tuple[Path, Path],
    threads: int,
    progress: Progress,
) -> list[float]:
    """`examples` are the labelled, the generated and those for validation. `folders` are as for `fit`."""
    labelled, generated, validation = examples
    torch.set_num_threads(threads)
    torch.manual_seed(recipe.seed)
    network = TableNetwork(start, decoder)
    objectives = [DerivationLoss(each, weight) for each, weight in ((labelled, 1), (generated, 0.5)) if each]
    scores = []
    if labelled:  # otherwise only formulas were learned
        objectives[0].loss(network, [*labelled[:50], *generated[:50]], None)  # makes the weights
        checkpoint = folders[0] / "supervised.safetensors"
        scores = train(network, objectives, DerivationLoss(validation).score, recipe, checkpoint, progress)
    (folders[1] / "config.json").write_text(json.dumps({"architectures": ["FilingloopForTables"]}))
    save_file({name: each.detach().half() for name, each in network.weights.items()}, folders[1] / WEIGHTS)
    return scores
