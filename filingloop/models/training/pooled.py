"""Tunes the encoder of a classifier or a scorer, under a head that is thrown away."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch

from filingloop.models.encoder import Tokens
from filingloop.models.texts.head import Matrix
from filingloop.models.texts.pooling import windows
from filingloop.models.texts.replacement import Replacer
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training import tuning
from filingloop.models.training.linear import balanced
from filingloop.models.training.loop import Objective, Progress, train
from filingloop.models.training.ssf import UNLABELLED_BATCH, AnnealedLoss, Sample, SquaredLoss, TextConsistency
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Description
from filingloop.schemas.training import Recipe

_MOST_WINDOWS = 16  # of one text in one step, spread evenly over it. The head that is kept sees them all.
_REWORDINGS = 2


class Pooled(Network):
    """Takes each text's windows."""

    def __init__(self, base: Path, outputs: int) -> None:
        super().__init__(base, Task.EMBED, dtype="float32")
        self.classifier = torch.nn.Linear(self.model.config.hidden_size, outputs)

    def forward(self, texts: Sequence[Sequence[Tokens]]) -> torch.Tensor:  # type: ignore[override]
        vectors = super().forward(*self.padded([window for text in texts for window in text]))
        return self.classifier(torch.stack([each.mean(0) for each in vectors.split(list(map(len, texts)))]))


def tune_encoder(
    description: Description,
    recipe: Recipe,
    base: Path,
    tokenizer: Tokenizer,
    labelled: tuple[Sequence[str], Matrix],
    unlabelled: Sequence[str],
    paths: tuple[Path, Path],
    progress: Progress,
) -> None:
    """`labelled` has the texts and their targets. `paths` are of the checkpoint and of the model's folder."""
    (texts, targets), random = labelled, Random(recipe.seed)

    def cut(text: str) -> list[Tokens]:
        return (own := windows(tokenizer, text))[:: -(-len(own) // _MOST_WINDOWS)]

    def sample(text: str, **fields: object) -> Sample:
        return Sample(own := cut(text), sum(len(each.ids) for each in own), **fields)  # type: ignore[arg-type]

    is_score = description.task is Task.SCORE
    # The head that is kept evens the classes out in full.
    weights = np.ones(len(texts)) if is_score else balanced(targets) ** 0.5
    targets = (targets - targets.mean()) / targets.std() if is_score else targets
    samples = [
        sample(text, target=target, weight=weight) for text, target, weight in zip(texts, targets, weights, strict=True)
    ]
    is_multi = description.is_multi_label
    objectives: list[Objective] = [
        SquaredLoss(samples) if is_score else AnnealedLoss(samples, is_multi, recipe.annealing)
    ]
    if unlabelled:
        replacer = Replacer([*texts, *unlabelled])
        others = [
            sample(text, reworded=[cut(replacer.reword(text, random)) for _ in range(_REWORDINGS)])
            for text in unlabelled
        ]
        objectives.append(TextConsistency(others, is_multi))
    torch.manual_seed(recipe.seed)
    network = tuning.set_to_learn(Pooled(base, targets.shape[1]), recipe)
    train(network, objectives, lambda _: 0, recipe, paths[0], progress, (1, UNLABELLED_BATCH)[: len(objectives)])
    tuning.save(network, base, paths[1])
