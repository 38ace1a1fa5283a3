"""The training loop. It keeps the weights that did best on validation, and resumes exactly where it was killed."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, Protocol

import torch

from filingloop.models.training import team
from filingloop.models.training.checkpoint import Checkpoint
from filingloop.models.training.tuning import parameter_groups
from filingloop.schemas.training import Recipe

WARM_UP = 0.1
_LEAST_GAIN = 0.005  # in the validation score, that is worth more epochs
_MICRO_BATCH_TOKENS = {"cpu": 2_048, "cuda": 16_384}
_GROUPED_BATCHES = 8  # that are sorted by length together

Network = Any  # a torch module
Progress = Callable[[int, int], None]  # the steps that are done, and the most that there may be


class Step(Random):
    """Draws one step's augmentation."""

    name = ""  # its seed
    done: float = 0  # the share of the training that lies before it


class Objective(Protocol):
    @property
    def examples(self) -> Sequence[Any]:
        """Each has a `length` in tokens."""

    @property
    def weight(self) -> float: ...

    def loss(self, network: Network, batch: Sequence[Any], step: Step, /) -> torch.Tensor:
        """The sum over the batch."""


def train(
    network: Network,
    objectives: Sequence[Objective],
    validate: Callable[[Network], float],
    recipe: Recipe,
    checkpoint_path: Path | None,
    progress: Progress = lambda step, steps: None,
    multiples: Sequence[int] = (),
) -> list[float]:
    """Each step takes a batch of every objective, and an epoch is one pass over the first.

    `multiples` of the recipe's batch size are the objectives' own, where those differ.
    Returns the validation score at the start and after each epoch. Higher is better, and of equals the last is kept.
    """
    optimizer = torch.optim.AdamW(parameter_groups(network, recipe), fused=True)
    scaler = torch.amp.GradScaler(_device(network), enabled=_half_precision(network) is torch.float16)
    shrinking = 1
    state = Checkpoint(checkpoint_path, network, optimizer)
    if not state.scores:
        state.note_score(team.agreed(validate(network)))
    per_epoch = recipe.epoch_steps or math.ceil(len(objectives[0].examples) / recipe.batch_size)
    steps = per_epoch * recipe.epochs
    batches = [
        _batches(each.examples, multiple * recipe.batch_size, Random(recipe.seed))
        for each, multiple in zip(objectives, multiples or [1] * len(objectives), strict=True)
    ]
    for step, *step_batches in zip(range(steps), *batches, strict=False):
        if _has_stalled(state.scores, recipe.patience):
            break
        if step < state.step:
            continue
        while not _add_gradients(network, objectives, step_batches, (recipe.seed, step, steps), scaler, shrinking):
            optimizer.zero_grad()
            torch.cuda.empty_cache()
            shrinking *= 2
        team.add_up_gradients(network)
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP), 1)
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        state.step = step + 1
        if is_epoch_end := state.step % per_epoch == 0:
            state.note_score(team.agreed(validate(network)))
        if team.rank() == 0:
            state.save(now=is_epoch_end)
        progress(state.step, steps)
    state.restore_best()
    network.eval()
    return state.scores


def _add_gradients(
    network: Network,
    objectives: Sequence[Objective],
    batches: Sequence[Sequence[Any]],
    place: tuple[int, int, int],
    scaler: Any,
    shrinking: int,
) -> bool:
    """`place` is the seed, the step and the number of steps. False if memory ran out, and smaller parts may fit."""
    seed, step, steps = place
    random, precision = Step(f"{seed}/{step}"), _half_precision(network)
    random.name, random.done = f"{seed}/{step}", step / steps
    torch.manual_seed(random.getrandbits(32) + team.rank())
    network.train()
    for objective, batch in zip(objectives, batches, strict=True):
        for part in micro_batches(team.own_share(batch), network, shrinking):
            try:
                # With no cache, a weight that a consistency loss has cast under `no_grad` is not used again.
                with torch.autocast(_device(network), precision, enabled=precision is not None, cache_enabled=False):
                    loss = objective.loss(network, part, random)
                scaler.scale(loss * objective.weight / len(batch)).backward()
            except torch.OutOfMemoryError:
                if len(part) == 1 or not part[-1].length:
                    raise
                return False
    return True


def _has_stalled(scores: Sequence[float], patience: int) -> bool:
    """Equal scores are what having nothing to validate on gives, and they stop nothing."""
    earlier, recent = scores[:-patience], scores[-patience:]
    return bool(earlier) and len(set(scores)) > 1 and max(recent) < max(earlier) + _LEAST_GAIN


def micro_batches(batch: Sequence[Any], network: Network, shrinking: int = 1) -> Iterator[list[Any]]:
    """Parts that fit in memory once padded. Their gradients add up to the batch's."""
    part: list[Any] = []
    for example in sorted(batch, key=lambda each: each.length):
        if part and (len(part) + 1) * example.length > _MICRO_BATCH_TOKENS[_device(network)] / shrinking:
            yield part
            part = []
        part.append(example)
    if part:
        yield part


def _batches(examples: Sequence[Any], size: int, random: Random) -> Iterator[list[Any]]:
    """Without end. Each holds examples of about one length."""
    while examples:
        order, span = random.sample(list(examples), len(examples)), size * _GROUPED_BATCHES
        groups = (sorted(order[at : at + span], key=lambda each: each.length) for at in range(0, len(order), span))
        batches = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
        yield from random.sample(batches, len(batches))


def _device(network: Network) -> str:
    return str(next(network.parameters(), torch.empty(0)).device.type)


def _half_precision(network: Network) -> torch.dtype | None:
    """None on a processor that would only emulate it."""
    if _device(network) == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
