"""Trains a BERT, a RoBERTa or an XLM-R without its padding, and in fewer kernels, on the model's own weights."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions

from filingloop.models.packed import attend
from filingloop.models.torch_encoder import Network


def unpad(network: Network) -> None:
    """It takes and gives padded batches as before, and saves as the model that it was."""
    if not network.is_unpadded:
        body = network.model.base_model
        body.encoder, network.is_unpadded = _Layers(body.encoder.layer), True


class _Layers(nn.Module):
    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layer = layers

    def forward(self, padded: torch.Tensor, is_token: torch.Tensor, **_: object) -> Any:
        places, lengths = is_token.flatten().nonzero()[:, 0], is_token.sum(1)
        bounds = functional.pad(lengths.cumsum(0), (1, 0)).int()
        states = padded.flatten(0, 1).index_select(0, places)
        # Scoring runs in fp32, which fast attention lacks.
        is_scoring = padded.is_cuda and not torch.is_autocast_enabled()
        with torch.autocast("cuda", torch.bfloat16) if is_scoring else nullcontext():
            for layer in self.layer:
                own = layer.attention.self
                dropout = own.dropout.p * own.training
                attended = attend(_projections(own, states), own.num_attention_heads, bounds, padded.shape[1], dropout)
                states = layer.attention.output(attended, states)
                states = layer.output(layer.intermediate(states), states)
        whole = torch.zeros_like(padded, dtype=states.dtype).flatten(0, 1).index_copy(0, places, states)
        return BaseModelOutputWithPastAndCrossAttentions(last_hidden_state=whole.view_as(padded))


def _projections(attention: nn.Module, states: torch.Tensor) -> torch.Tensor:
    parts = attention.query, attention.key, attention.value
    if not isinstance(attention.query, nn.Linear):  # LoRA has wrapped them
        return torch.cat([each(states) for each in parts], 1)
    weight, bias = torch.cat([each.weight for each in parts]), torch.cat([each.bias for each in parts])
    return functional.linear(states, weight, bias)
