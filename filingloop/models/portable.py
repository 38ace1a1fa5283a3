"""A model as ONNX for other programs: in fp32, with the usual names, for padded batches of any size."""

import logging
import warnings
from pathlib import Path

import torch
from transformers.utils.logging import disable_progress_bar

from filingloop.models.torch_encoder import Network
from filingloop.schemas.model import Task


class _Usual(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        output = self.network(ids, types, mask)
        return (output[..., 0], output[..., 1]) if self.network.task is Task.READ else (output,)


def export_onnx(folder: Path, task: Task, path: Path) -> None:
    disable_progress_bar()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    network = Network(folder, task, dtype="float32", attn_implementation="eager")
    ids = torch.arange(5, 39).reshape(2, 17)
    inputs = {"input_ids": ids, "attention_mask": (ids < 35).long()}
    if network.has_segments:
        inputs["token_type_ids"] = torch.zeros_like(ids)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Usual(network).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["start_logits", "end_logits"]
            if task is Task.READ
            else ["vector" if task is Task.EMBED else "logits"],
            opset_version=18,
            dynamo=True,
            dynamic_shapes=[{0: "batch", 1: "length"}] * len(inputs),
            verbose=False,
        )
    program.save(path)
