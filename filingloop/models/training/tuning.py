"""Which weights are trained, and how fast."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from filingloop.models.adapter import LORA_SCALE
from filingloop.models.catalog import has_head
from filingloop.models.device import has_cuda, torch_device
from filingloop.models.fusing import can_fuse
from filingloop.models.packed import has_fast_attention
from filingloop.models.torch_encoder import Network
from filingloop.models.training import team
from filingloop.models.training.unpadded import unpad
from filingloop.schemas.model import Task
from filingloop.schemas.training import Recipe, TrainingRequest, Tuning

_HEAD_BELOW = 16  # labels
_LORA_BELOW = {"cpu": 5_000, "cuda": 1_000}
_RATES = {Tuning.HEAD: 1e-3, Tuning.LORA: 6e-4, Tuning.FULL: 3e-5}
_LORA_RANK = 16
_LEAST_STEPS = 60
_TEXT_STEPS = 240
_TUNED_FROM, _TUNED_FROM_A_CLASS = 200, 60  # labels
_MOST_TUNED_TOKENS = 1_000_000  # in an epoch on the CPU
_LAYER = re.compile(r"\.layer\.(\d+)\.")
_HEAD = re.compile(r"\b(?:qa_outputs|classifier|pre_classifier|heads)\.")
SHAPE_EMBEDDINGS = "token_type_embeddings"  # a tagger's types are the shapes of its tokens


def choose_recipe(request: TrainingRequest, base: Path, labels: int, examples: int) -> Recipe:
    """A head that is new has everything to learn, so it gets every layer and more epochs."""
    device, is_new = torch_device(), not has_head(base, request.task)
    few = Tuning.HEAD if labels < _HEAD_BELOW and not is_new else Tuning.LORA
    tuning = request.tuning or (few if labels < _LORA_BELOW[device] else Tuning.FULL)
    batch_size = 8 if labels < 1_000 else 16 if labels < 5_000 else 32
    usual = (3 if labels < 1_000 else 2) + is_new
    return Recipe(
        tuning=tuning,
        learning_rate=2e-5 if tuning is Tuning.FULL and labels < 1_000 else _RATES[tuning],
        epochs=request.epochs or min(max(usual, _LEAST_STEPS * batch_size // examples), 10),
        batch_size=batch_size,
        # The layers below the lowest that is tuned need no backward pass.
        top_layers=4 if tuning is Tuning.LORA and device == "cpu" and not is_new else None,
        seed=request.seed,
    )


def choose_text_recipe(request: TrainingRequest, base: Path, lengths: Sequence[int], classes: int) -> Recipe:
    """`lengths` are the examples', in tokens. Only a tagger, or plenty of labels, make it worth tuning the encoder."""
    count, is_tagger = len(lengths), request.task is Task.TAG
    is_plenty = count >= max(_TUNED_FROM, _TUNED_FROM_A_CLASS * classes)
    is_affordable = has_cuda() or sum(lengths) <= _MOST_TUNED_TOKENS
    tuning = request.tuning or (Tuning.FULL if is_tagger or (is_plenty and is_affordable) else Tuning.HEAD)
    batch_size = 16 if count >= 500 and sum(lengths) < 64 * count else 8 if sum(lengths) < 64 * count else 4
    # Narrow encoders need, and bear, a higher rate.
    full_rate = (1.5e-4 if is_tagger else 1e-4) * 384 / max(_width(base), 384)
    return Recipe(
        tuning=tuning,
        learning_rate=full_rate if tuning is Tuning.FULL else _RATES[tuning],
        epochs=request.epochs or min(max(3 - (count > 10_000), _TEXT_STEPS * batch_size // max(count, 1)), 12),
        batch_size=batch_size,
        tunes_words=False,
        new_boost=10 if tuning is Tuning.FULL else 2,
        seed=request.seed,
    )


def choose_student_recipe(request: TrainingRequest, teacher: Path) -> Recipe:
    """A classifier's student has only a mean vector to match, and bears a higher rate."""
    rate = (6e-4 if request.task is Task.CLASSIFY else 2e-4) * 384 / max(_width(teacher), 384)
    epochs, batch_size = request.epochs or 3, 32 if has_cuda() else 16
    return Recipe(
        tuning=Tuning.FULL,
        learning_rate=rate,
        epochs=epochs,
        batch_size=batch_size,
        tunes_words=False,
        seed=request.seed,
    )


def _width(model: Path) -> int:
    return int(json.loads((model / "config.json").read_bytes()).get("hidden_size", 768))


def tunable(base: Path, task: Task, recipe: Recipe) -> Network:
    """Any encoder, with a new head if it has none for the task, and with only the recipe's weights set to learn."""
    torch.manual_seed(recipe.seed)
    head: dict[str, Any] = {"num_labels": 1 if task is Task.RANK else 2, "new_head": True}
    network = Network(base, task, dtype="float32", **({} if has_head(base, task) else head))
    return set_to_learn(network, recipe)


def set_to_learn(network: Network, recipe: Recipe) -> Network:
    if has_cuda() and has_fast_attention() and can_fuse(network.model.config):
        unpad(network)
    if recipe.tuning is Tuning.LORA:
        from peft import LoraConfig, get_peft_model

        targets = [
            name
            for name, module in network.model.named_modules()
            if isinstance(module, torch.nn.Linear)
            and "layer" in name
            and _depth(network, name) <= (recipe.top_layers or network.model.config.num_hidden_layers)
        ]
        settings = LoraConfig(r=_LORA_RANK, lora_alpha=LORA_SCALE * _LORA_RANK, target_modules=targets)
        network.model = get_peft_model(network.model, settings)
    for name, weight in network.named_parameters():
        is_tuned = recipe.tuning is Tuning.FULL and (recipe.tunes_words or "word_embeddings" not in name)
        weight.requires_grad = is_tuned or "lora_" in name or _is_new(name, recipe)
    return network.to(torch_device())


def parameter_groups(network: Network, recipe: Recipe) -> list[dict[str, Any]]:
    """As few as can be, since the optimizer launches its kernels once a group."""
    groups: dict[tuple[float, float], list[torch.Tensor]] = defaultdict(list)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            boost = recipe.new_boost if _is_new(name, recipe) else recipe.layer_decay ** _depth(network, name)
            groups[recipe.learning_rate * boost, 0.01 * (weight.ndim > 1)].append(weight)
    return [{"params": weights, "peak": peak, "weight_decay": decay} for (peak, decay), weights in groups.items()]


def _is_new(name: str, recipe: Recipe) -> bool:
    return bool(_HEAD.search(name)) or (SHAPE_EMBEDDINGS in name and recipe.renews_types and recipe.new_boost != 1)


def save(network: Network, base: Path, folder: Path) -> None:
    """As a plain transformers model."""
    from transformers import AutoTokenizer

    if team.rank():
        return
    model = network.model.merge_and_unload() if hasattr(network.model, "merge_and_unload") else network.model
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(base, trust_remote_code=False).save_pretrained(folder)


def _depth(network: Network, name: str) -> int:
    """The head is 0 and the top layer 1. ALBERT's layers are all the same one, which counts as the top."""
    if layer := _LAYER.search(name):
        return int(network.model.config.num_hidden_layers) - int(layer[1])
    if "embedding" in name:
        return int(network.model.config.num_hidden_layers) + 1
    return 0 if _HEAD.search(name) else 1
