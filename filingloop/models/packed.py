"""Fused encoders in half precision on CUDA, on sequences that are joined end to end with no padding."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from torch.nn import functional

from filingloop.models.encoder import Encoder, Found, Logits, Sought, Tokens
from filingloop.models.fusing import Affine, Fused, Layer
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import Task

BATCH_TOKENS = 65_536
_FIRST_BATCH_TOKENS = 16_384  # the GPU is idle until this one has been tokenised
_AHEAD = 2  # batches that are queued before one is waited for


def has_fast_attention() -> bool:
    """Ampere, from 2020, and later."""
    return bool(torch.backends.cuda.is_flash_attention_available() and torch.cuda.get_device_capability()[0] >= 8)


def attend(projections: torch.Tensor, heads: int, bounds: torch.Tensor, longest: int, dropout: float) -> torch.Tensor:
    """Each sequence to itself alone. Sequence n has the rows from `bounds[n]` to `bounds[n + 1]`."""
    parts = projections.unflatten(1, (3, heads, -1)).unbind(1)
    if projections.is_cuda:
        # `torch.nn.attention.varlen` wraps this kernel, but gives it no dropout, and is slower to call.
        attention = torch.ops.aten._flash_attention_forward
        return attention(*parts, bounds, bounds, longest, longest, dropout, False, False)[0].flatten(1)
    # So that all but that one call is tested without a GPU.
    own = ([each[start:stop].transpose(0, 1) for each in parts] for start, stop in pairwise(bounds.tolist()))
    attended = [functional.scaled_dot_product_attention(q, k, v, dropout_p=dropout) for q, k, v in own]
    return torch.cat(attended, 1).transpose(0, 1).flatten(1)


def halving[Item, Result](work: Callable[[list[Item]], Result], batch: list[Item]) -> list[Result]:
    """The work on the whole batch, or on parts of it where the GPU's memory runs out."""
    try:
        return [work(batch)]
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise
    torch.cuda.empty_cache()  # here, since the error held on to the tensors
    return halving(work, batch[: len(batch) // 2]) + halving(work, batch[len(batch) // 2 :])


def save(fused: Fused[NDArray[np.float32]], path: Path) -> None:
    """A product adds itself to its residual in place, if it has no bias. So each such bias moves up into the
    normalisation that makes the residual, and the other projection that reads from there takes it out again.
    """
    steps = [fused.norm, *chain.from_iterable(fused.layers)]
    for at in range(0, len(steps) - 1, 3):
        norm, reading, adding = steps[at : at + 3]
        steps[at] = norm._replace(bias=norm.bias + adding.bias)
        steps[at + 1] = reading._replace(bias=reading.bias - reading.weight @ adding.bias)
    named = {"pooler": fused.pooler, "head": fused.head} | {str(at): each for at, each in enumerate(steps)}
    arrays = {f"{name}.{part}": own for name, each in named.items() if each for part, own in each._asdict().items()}
    arrays |= {name: each for name in ("words", "positions", "types") if (each := getattr(fused, name)) is not None}
    shape = json.dumps([len(fused.layers), fused.heads, fused.epsilon])
    save_file({name: each.astype(np.float16) for name, each in arrays.items()}, path, {"shape": shape})


def _load(path: Path, device: str, dtype: torch.dtype) -> Fused[torch.Tensor]:
    with safe_open(path, "pt", device) as file:
        tensors = {name: file.get_tensor(name).to(dtype) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
        count, heads, epsilon = json.loads(file.metadata()["shape"])

    def affine(name: object) -> Any:
        return Affine(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) if f"{name}.bias" in tensors else None

    size = len(Layer._fields)
    layers = [Layer(*map(affine, range(at, at + size))) for at in range(1, count * size, size)]
    embeddings = tensors["words"], tensors["positions"], tensors.get("types")
    return Fused(*embeddings, affine(0), layers, affine("pooler"), affine("head"), heads, epsilon)


class _Batch:
    def __init__(self, sequences: Sequence[Tokens], device: torch.device) -> None:
        self._device, self._sequences = device, sequences
        self.lengths = np.array([len(each.ids) for each in sequences])
        self.starts = np.append(0, self.lengths.cumsum())
        self.bounds, self.longest = self.sent(self.starts), int(self.lengths.max())

    def sent(self, values: NDArray[Any]) -> torch.Tensor:
        """From pinned memory, the copy waits its turn on the GPU while Python goes on."""
        own = torch.from_numpy(values.astype(np.int32, copy=False))
        return own.pin_memory().to(self._device, non_blocking=True) if self._device.type == "cuda" else own

    def joined(self, field: str) -> torch.Tensor:
        values = chain.from_iterable(getattr(each, field) for each in self._sequences)
        return self.sent(np.fromiter(values, np.int32, self.starts[-1]))

    @cached_property
    def owners(self) -> torch.Tensor:
        """The number of each token's sequence."""
        return torch.repeat_interleave(self.bounds.diff(), output_size=int(self.starts[-1]))

    @cached_property
    def positions(self) -> torch.Tensor:
        return torch.arange(len(self.owners), device=self._device) - self.bounds[self.owners]


class _Queued(NamedTuple):
    starts: list[int]
    results: list[torch.Tensor]  # on the host, and whole once `arrived` has passed
    arrived: Any


class PackedEncoder(Encoder):
    def __init__(self, path: Path, task: Task, device: str = "cuda", dtype: torch.dtype = torch.float16) -> None:
        self._weights, self._task, self._device = _load(path, device, dtype), task, torch.device(device)

    def run(self, sequences: Iterable[Tokens]) -> list[Logits]:
        found: list[Logits] = []
        for starts, (output,) in self._overlapped(_filled(sequences, lambda each: len(each.ids)), self._queue):
            found += _split(output, starts) if self._task in (Task.READ, Task.TAG) else list(output)
        return found

    def spans(self, windows: Iterable[Sought]) -> Iterator[Found]:
        batches = _filled(windows, lambda each: len(each.tokens.ids))
        for starts, (output, spans) in self._overlapped(batches, self._queue_windows):
            yield from zip(_split(output, starts), *spans.tolist(), strict=True)

    def _overlapped[Item](
        self, batches: Iterable[list[Item]], queue: Callable[[list[Item]], _Queued]
    ) -> Iterator[tuple[list[int], list[Logits]]]:
        """While the GPU works on one batch, the next is made and the last is used."""
        waiting: deque[_Queued] = deque()
        for batch in chain(batches, [[]]):
            waiting += halving(queue, batch) if batch else []
            while len(waiting) > _AHEAD * bool(batch):
                starts, results, arrived = waiting.popleft()
                if arrived:
                    arrived.synchronize()
                if not np.isfinite(results[0].numpy()).all():  # which would pass for "no answer"
                    raise ModelUnavailable("a model overflows in half precision; set CUDA_VISIBLE_DEVICES= for the CPU")
                yield starts, [each.numpy().copy() for each in results]

    @torch.inference_mode()
    def _queue(self, sequences: list[Tokens]) -> _Queued:
        batch = _Batch(sequences, self._device)
        return self._fetching(batch, self._forward(batch))

    @torch.inference_mode()
    def _queue_windows(self, windows: list[Sought]) -> _Queued:
        batch = _Batch([each.tokens for each in windows], self._device)
        logits = self._forward(batch)
        return self._fetching(batch, logits, _best_spans(batch, windows, logits))

    def _fetching(self, batch: _Batch, *results: torch.Tensor) -> _Queued:
        copies = [each.to("cpu", non_blocking=True) for each in results]
        arrived = torch.cuda.current_stream().record_event() if self._device.type == "cuda" else None
        return _Queued(batch.starts.tolist(), copies, arrived)

    def _forward(self, batch: _Batch) -> torch.Tensor:
        own = self._weights
        normalised = partial(_normalised, epsilon=own.epsilon)
        states = own.words.index_select(0, batch.joined("ids")).add_(own.positions.index_select(0, batch.positions))
        if own.types is not None:
            states += own.types.index_select(0, batch.joined("types"))
        states = normalised(states, own.norm)
        for layer in own.layers:
            attended = attend(functional.linear(states, *layer.projections), own.heads, batch.bounds, batch.longest, 0)
            if self._task is Task.RANK and layer is own.layers[-1]:  # nothing will look at the other tokens
                states, attended = states[batch.bounds[:-1]], attended[batch.bounds[:-1]]
            states = normalised(states.addmm_(attended, layer.attended.weight.T), layer.attended_norm)
            # cuBLAS applies GELU as it writes the product. Its tanh form is within 0.0005 of the exact one.
            widened = torch._addmm_activation(layer.widened.bias, states, layer.widened.weight.T, use_gelu=True)
            states = normalised(states.addmm_(widened, layer.narrowed.weight.T), layer.norm)
        if own.pooler:
            states = functional.linear(states, *own.pooler).tanh_()
        if own.head:
            return functional.linear(states, *own.head).float()
        return torch.segment_reduce(states.float(), "mean", offsets=batch.bounds, unsafe=True)


def _normalised(states: torch.Tensor, norm: Affine[torch.Tensor], epsilon: float) -> torch.Tensor:
    return functional.layer_norm(states, norm.bias.shape, *norm, epsilon)


def _best_spans(batch: _Batch, windows: Sequence[Sought], logits: torch.Tensor) -> torch.Tensor:
    """The positions of their first tokens, and of their last."""
    limits = np.array([(each.passage.start, each.passage.stop, each.longest) for each in windows]).T
    (start, stop, longest), most = batch.sent(limits)[:, batch.owners], int(limits[2].max())
    room = torch.minimum(longest, stop - batch.positions) * (batch.positions >= start)
    reachable = functional.pad(logits[:, 1], (0, most - 1)).unfold(0, most, 1)
    ends, more = reachable.masked_fill(torch.arange(most, device=room.device) >= room[:, None], -torch.inf).max(1)
    scores = logits.new_full((len(windows), batch.longest), -torch.inf)
    scores[batch.owners, batch.positions] = logits[:, 0] + ends
    firsts = scores.argmax(1)
    return torch.stack([firsts, firsts + more[batch.bounds[:-1] + firsts]])


def _filled[Item](items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, room = [], _FIRST_BATCH_TOKENS
    for item in items:
        batch.append(item)
        if (room := room - length(item)) <= 0:
            yield batch
            batch, room = [], BATCH_TOKENS
    if batch:
        yield batch


def _split(output: Logits, starts: list[int]) -> list[Logits]:
    return [output[start:stop] for start, stop in pairwise(starts)]
