"""The weights of a BERT, a RoBERTa or an XLM-R, laid out for the fast passes in `graph.py` and `packed.py`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.schemas.model import Task

_FAMILIES = ("bert", "roberta", "xlm-roberta")


class Affine[Array](NamedTuple):
    """A projection, whose weight has a row for each output, or a normalisation."""

    weight: Array
    bias: Array


class Layer[Array](NamedTuple):
    projections: Affine[Array]  # queries, keys and values at once
    attended: Affine[Array]
    attended_norm: Affine[Array]
    widened: Affine[Array]
    narrowed: Affine[Array]
    norm: Affine[Array]


class Fused[Array](NamedTuple):
    words: Array
    positions: Array
    types: Array | None  # None where all tokens have one type, which the positions then include
    norm: Affine[Array]
    layers: list[Layer[Array]]
    pooler: Affine[Array] | None  # a ranker's, of the first token
    head: Affine[Array] | None
    heads: int  # of attention
    epsilon: float


def can_fuse(config: Any) -> bool:
    """Others run as transformers has them. Fast attention needs heads whose width is a multiple of 8, up to 256."""
    return bool(
        config.model_type in _FAMILIES
        and config.hidden_act == "gelu"
        and not getattr(config, "is_decoder", False)
        and config.hidden_size % (8 * config.num_attention_heads) == 0
        and config.hidden_size <= 256 * config.num_attention_heads
    )


def fuse(model: Any, task: Task) -> Fused[NDArray[np.float32]]:
    """Of a transformers model in fp32."""
    body, config = model.base_model, model.config
    words, positions, types = (
        getattr(body.embeddings, f"{name}_embeddings").weight.detach().numpy()
        for name in ("word", "position", "token_type")
    )
    positions = positions[0 if config.model_type == "bert" else config.pad_token_id + 1 :]
    pooler, head = None, getattr(model, "qa_outputs" if task is Task.READ else "classifier", None)
    if task is Task.RANK:
        pooler, head = (body.pooler.dense, head) if config.model_type == "bert" else (head.dense, head.out_proj)  # type: ignore[union-attr]
    return Fused(
        words=words,
        positions=positions if len(types) > 1 else positions + types,
        types=types if len(types) > 1 else None,
        norm=_joined(body.embeddings.LayerNorm),
        layers=list(map(_layer, body.encoder.layer)),
        pooler=pooler and _joined(pooler),
        head=head and _joined(head),
        heads=config.num_attention_heads,
        epsilon=config.layer_norm_eps,
    )


def _layer(layer: Any) -> Layer[NDArray[np.float32]]:
    own, attended = layer.attention.self, layer.attention.output
    others = attended.dense, attended.LayerNorm, layer.intermediate.dense, layer.output.dense, layer.output.LayerNorm
    return Layer(_joined(own.query, own.key, own.value), *map(_joined, others))


def _joined(*modules: Any) -> Affine[NDArray[np.float32]]:
    return Affine(*(np.concatenate([getattr(each, part).detach() for each in modules]) for part in Affine._fields))
