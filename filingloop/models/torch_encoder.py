"""Encoders as transformers runs them: to train, to serve any architecture on CUDA, and as the fp32 reference."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import (
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from filingloop.models.encoder import Encoder, Logits, Tokens
from filingloop.models.hub import verify_snapshot
from filingloop.models.packed import halving
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import Task

BATCH_TOKENS = 32_768  # padding included
_KINDS = {
    Task.READ: AutoModelForQuestionAnswering,
    Task.RANK: AutoModelForSequenceClassification,
    Task.TAG: AutoModelForTokenClassification,
    Task.EMBED: AutoModel,
}


class Network(torch.nn.Module):
    """A transformers model with plain tensors in and out, as ONNX needs them too."""

    def __init__(self, folder: Path, task: Task, *, new_head: bool = False, **options: object) -> None:
        """With `new_head`, a head that the weights lack, or have in another shape, is initialised to be trained."""
        super().__init__()
        verify_snapshot(folder)
        self.model, loading_info = _KINDS[task].from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,  # they are reported below, with the missing ones
            output_loading_info=True,
            **options,
        )
        if random_keys := _find_random_keys(self.model, loading_info, allows_new_head=new_head or task is Task.EMBED):
            raise ModelUnavailable(
                f"the weights in {folder} do not match its config.json: {len(random_keys)} parameters are missing or"
                f" have another shape, such as {random_keys[0]}"
            )
        self.task = task
        self.has_segments: bool = getattr(self.model.config, "type_vocab_size", 1) > 1
        self.is_unpadded = False  # see `training.unpadded`
        self.eval()

    def forward(self, ids: torch.Tensor, types: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return self._result(self.output(types, mask, input_ids=ids), ids, mask)

    def with_states(self, ids: torch.Tensor, types: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The result, and the last layer's vector of each token."""
        states = []
        with self.model.base_model.register_forward_hook(lambda _, given, output: states.append(output[0])):
            return self(ids, types, mask), *states

    def output(self, types: torch.Tensor, mask: torch.Tensor | None, **words: torch.Tensor) -> Any:
        """`words` are the `input_ids` or the `inputs_embeds`."""
        segments = {"token_type_ids": types} if self.has_segments else {}
        return self.model(**words, **segments, **{"is_token" if self.is_unpadded else "attention_mask": mask})

    def _result(self, output: Any, ids: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        if self.task is Task.EMBED:
            weights = (torch.ones_like(ids) if mask is None else mask).unsqueeze(-1)
            return (output.last_hidden_state * weights).sum(1) / weights.sum(1)
        if self.task is Task.READ:
            return torch.stack([output.start_logits, output.end_logits], dim=-1)
        return output.logits

    def padded(self, batch: Sequence[Tokens]) -> torch.Tensor:
        """Ids, types and mask, on the model's device."""
        inputs = np.zeros((3, len(batch), max(len(tokens.ids) for tokens in batch)), np.int64)
        inputs[0] = self.model.config.pad_token_id or 0
        for row, (ids, types) in enumerate(batch):
            inputs[0, row, : len(ids)], inputs[1, row, : len(ids)], inputs[2, row, : len(ids)] = ids, types, 1
        return torch.from_numpy(inputs).to(self.model.device, non_blocking=True)


def _find_random_keys(model: Any, loading_info: dict[str, Any], *, allows_new_head: bool) -> list[str]:
    """The parameters that transformers initialised at random. The pooler counts as a part of the head."""
    keys = {*loading_info["missing_keys"], *(key for key, *_ in loading_info["mismatched_keys"])}
    if allows_new_head:
        prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
        keys = {key for key in keys if key.startswith(prefix) and not key.startswith(f"{prefix}pooler")}
    return sorted(keys)


class TorchEncoder(Encoder):
    def __init__(self, folder: Path, task: Task, device: str = "cpu", dtype: str = "float32") -> None:
        self._network = Network(folder, task, dtype=dtype).to(device)

    def run(self, sequences: Iterable[Tokens]) -> list[Logits]:
        sequences, results = list(sequences), {}
        # Every batch is queued before any result is fetched, so that the GPU does not wait for Python.
        queued = [each for batch in _batches(sequences) for each in halving(partial(self._queue, sequences), batch)]
        for batch, output in queued:
            for index, logits in zip(batch, output.float().cpu().numpy(), strict=True):
                results[index] = logits[: len(sequences[index].ids)] if logits.ndim == 2 else logits
        return [results[index] for index in range(len(sequences))]

    @torch.inference_mode()
    def _queue(self, sequences: Sequence[Tokens], batch: list[int]) -> tuple[list[int], torch.Tensor]:
        return batch, self._network(*self._network.padded([sequences[index] for index in batch]))


def _batches(sequences: Sequence[Tokens]) -> Iterator[list[int]]:
    """The longest first, so that each batch holds sequences of about one length."""
    order = sorted(range(len(sequences)), key=lambda index: -len(sequences[index].ids))
    start = 0
    while start < len(order):
        count = max(BATCH_TOKENS // len(sequences[order[start]].ids), 1)
        yield order[start : start + count]
        start += count
