"""Trains a tagger: on the labels, and then on its own confident tags for unlabelled texts, if that helps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from msgspec.structs import replace
from torch.nn import functional

from filingloop.models.encoder import Tokens
from filingloop.models.texts.tagging import SHAPES, Window, output_names, outputs_of, tokenize
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training import tuning
from filingloop.models.training.fit import SEMI_SUPERVISED, SUPERVISED, Fitted
from filingloop.models.training.loop import micro_batches, train
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Reading
from filingloop.schemas.training import Recipe

CONFIDENT = 0.9
UNKNOWN = -100  # the output of a word that teaches nothing
_WORDS = 32  # that weigh as much as one example
_SHAPELESS = 0.1  # of the windows, so that it also tags text in one case, and runs where nothing gives it shapes
_GUESS_WEIGHT = 0.5
_MOST_GUESSED_TOKENS = 60_000


class Example(NamedTuple):
    window: Window
    outputs: list[int]

    @property
    def length(self) -> int:
        return len(self.window.tokens.ids)


def examples_of(tokenizer: Tokenizer, tags: Sequence[str], texts: Sequence[tuple[str, Reading]]) -> Iterator[Example]:
    for text, gold in texts:
        words, windows = tokenize(tokenizer, text)
        outputs = iter(outputs_of(words, gold.entities, tags))
        yield from (Example(each, list(islice(outputs, len(each.heads)))) for each in windows if each.heads)


@dataclass
class TagLoss:
    examples: Sequence[Example]
    weight: float = 1

    def loss(self, network: Network, batch: Sequence[Example], random: Random | None) -> torch.Tensor:
        logits = torch.cat(_word_logits(network, batch, random))
        targets = torch.tensor([output for each in batch for output in each.outputs], device=logits.device)
        return functional.cross_entropy(logits, targets, ignore_index=UNKNOWN, reduction="sum") / _WORDS

    @torch.no_grad()
    def score(self, network: Network) -> float:
        """The F1 of the words that lie in entities. The loss would hold mere overconfidence against it."""
        network.eval()
        right = there = 0
        for batch in micro_batches(self.examples, network):
            found = torch.cat(_word_logits(network, batch, None)).argmax(1).cpu()
            gold = torch.tensor([output for each in batch for output in each.outputs])
            right, there = (
                right + int((found == gold)[gold > 0].sum()),
                there + int((found > 0).sum() + (gold > 0).sum()),
            )
        return 2 * right / max(there, 1)

    @torch.no_grad()
    def pseudo_labelled(self, network: Network) -> list[Example]:
        """Windows with an entity that the network is confident of. Their doubtful words teach nothing."""
        network.eval()
        found = []
        for batch in micro_batches(self.examples, network):
            for example, logits in zip(batch, _word_logits(network, batch, None), strict=True):
                chances, outputs = logits.softmax(1).max(1)
                if (outputs := outputs.where(chances >= CONFIDENT, UNKNOWN)).max() > 0:
                    found.append(Example(example.window, outputs.tolist()))
        return found


def _word_logits(network: Network, batch: Sequence[Example], random: Random | None) -> list[torch.Tensor]:
    sequences = [
        Tokens(ids, [0] * len(ids) if random and random.random() < _SHAPELESS else shapes)
        for ids, shapes in (each.window.tokens for each in batch)
    ]
    output = network(*network.padded(sequences)).float()
    return [logits[each.window.heads] for logits, each in zip(output, batch, strict=True)]


def train_tagger(
    tags: Sequence[str],
    recipe: Recipe,
    base: Path,
    examples: tuple[Sequence[Example], Sequence[Example], Iterator[Example]],
    paths: tuple[Path, Path],
    progress: Callable[[str, int, int], None],
) -> Fitted:
    """`examples` are to train on, held out, and unlabelled. `paths` are of the checkpoint and of the model's folder."""
    training, held_out, unlabelled = examples
    network = tuning.set_to_learn(_new_tagger(base, tags, recipe.seed), recipe)
    labelled, validate = TagLoss(training), TagLoss(held_out).score
    train(network, [labelled], lambda _: 0, recipe, paths[0], partial(progress, SUPERVISED))
    scores, guessed, texts, tokens = {}, [], [], 0
    while tokens < _MOST_GUESSED_TOKENS and (example := next(unlabelled, None)):
        texts.append(example)
        tokens += example.length
    if held_out and (guessed := TagLoss(texts).pseudo_labelled(network)):
        gentler = replace(recipe, epochs=1, learning_rate=recipe.learning_rate / 2)
        objectives, path = [TagLoss(guessed, _GUESS_WEIGHT), labelled], paths[0].with_stem(f"{paths[0].stem}-guessed")
        scores[SEMI_SUPERVISED] = train(
            network, objectives, validate, gentler, path, partial(progress, SEMI_SUPERVISED)
        )
    tuning.save(network, base, paths[1])
    before, *after = scores.get(SEMI_SUPERVISED, [0])
    return Fitted(scores, len(guessed), any(score >= before for score in after))


def _new_tagger(base: Path, tags: Sequence[str], seed: int) -> Network:
    torch.manual_seed(seed)
    names = dict(enumerate(output_names(tags)))
    labels = {"id2label": names, "label2id": {name: number for number, name in names.items()}}
    network = Network(base, Task.TAG, dtype="float32", new_head=True, **labels)
    embeddings = getattr(network.model.base_model, "embeddings", None)
    if types := getattr(embeddings, tuning.SHAPE_EMBEDDINGS, None):
        shapes = torch.nn.Embedding.from_pretrained(types.weight.detach()[:1].repeat(SHAPES, 1), freeze=False)
        setattr(embeddings, tuning.SHAPE_EMBEDDINGS, shapes)
        network.model.config.type_vocab_size = SHAPES
    network.has_segments = bool(types)
    return network
