"""Pre-trains on short windows and then on long ones, and keeps the weights that did best on the check."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from msgspec.structs import replace
from transformers import AutoTokenizer

from filingloop.models.device import has_cuda
from filingloop.models.pretraining.check import Check
from filingloop.models.pretraining.network import Pupil
from filingloop.models.pretraining.objectives import Practice, Vocabulary, Window
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.training import tuning
from filingloop.models.training.loop import train
from filingloop.models.training.team import Report
from filingloop.schemas.training import Exercise, Recipe, Tuning

HEADS, SHORT, LONG = "heads", "short windows", "long windows"
WINDOW_TOKENS = {SHORT: 128, LONG: 512}
SHARES = {SHORT: 0.9, LONG: 0.1}  # of the tokens
_HEADS_SHARE = 0.15  # of the short windows, that new heads first learn from alone
_MASKINGS = (Exercise.TOKENS, Exercise.ENTITIES)


class Course(NamedTuple):
    windows: dict[str, list[Window]]  # by stage
    check: Check
    passes: float  # over the short windows, that the tokens allow


def choose_recipe(epochs: int | None, seed: int) -> Recipe:
    batch_size = 64 if has_cuda() else 16
    return Recipe(
        tuning=Tuning.FULL,
        learning_rate=5e-5,
        epochs=epochs or 3,
        batch_size=batch_size,
        new_boost=10,
        renews_types=False,
        seed=seed,
    )


def in_turn(exercises: Sequence[Exercise]) -> list[list[Exercise]]:
    """A step takes a batch for each group, and draws one of its exercises. The two ways of masking are one group."""
    masking = [each for each in exercises if each in _MASKINGS]
    return [masking] * bool(masking) + [[each] for each in exercises if each not in _MASKINGS]


def vocabulary_of(base: Path, windows: Sequence[Window]) -> Vocabulary:
    marks, tokenizer = AutoTokenizer.from_pretrained(base, trust_remote_code=False), Tokenizer.of_folder(base)
    words = sorted({token for window in windows for token in tokenizer.encode(window.text).ids})
    return Vocabulary(tokenizer, marks.mask_token_id, marks.sep_token_id, words)


def pretrain(
    base: Path, exercises: list[Exercise], recipe: Recipe, course: Course, folders: tuple[Path, Path], report: Report
) -> dict[str, list[float]]:
    """`folders` are for the checkpoints and for the encoder. Returns each stage's scores on the check."""
    torch.manual_seed(recipe.seed)
    vocabulary = vocabulary_of(base, [window for each in course.windows.values() for window in each])
    network = Pupil(base, vocabulary.words)

    def stage(name: str, windows: Sequence[Window], recipe: Recipe) -> list[float]:
        objectives = [Practice(vocabulary, windows, group) for group in in_turn(exercises)]
        check = (lambda _: 0.0) if name == HEADS else partial(course.check.score, vocabulary.tokenizer)
        path = folders[0] / f"{name}.safetensors"
        return train(tuning.set_to_learn(network, recipe), objectives, check, recipe, path, partial(report, name))

    short, long = course.windows[SHORT], course.windows[LONG]
    if network.is_head_new or set(exercises) - set(_MASKINGS):
        # Gradients that come through a random head would only undo what the encoder knows.
        first = replace(recipe, tuning=Tuning.HEAD, epochs=1, new_boost=4 * recipe.new_boost)
        stage(HEADS, short[: math.ceil(_HEADS_SHARE * len(short))], first)
    steps = math.ceil(len(short) * min(course.passes / recipe.epochs, 1) / recipe.batch_size)
    scores = {SHORT: stage(SHORT, short, replace(recipe, epoch_steps=steps, patience=recipe.epochs))}
    fewer = recipe.batch_size * WINDOW_TOKENS[SHORT] // WINDOW_TOKENS[LONG]
    scores[LONG] = stage(
        LONG, long, replace(recipe, epochs=1, batch_size=fewer, learning_rate=recipe.learning_rate / 2)
    )
    tuning.save(network.finished(), base, folders[1])
    return scores
