"""A table model as it is stored and served."""

import math
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from filingloop.models.table import heads, steps
from filingloop.models.table.forms import SCALES, Derivation, Head
from filingloop.models.table.layers import Layers
from filingloop.models.table.trunk import Input, encode, scale_chances, stacked
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import BUILT_IN, ModelVersion
from filingloop.schemas.training import Decoder

WEIGHTS = "model.safetensors"
SHIPPED = Path(__file__).parent
DECODERS = {Decoder.STEPS: steps, Decoder.TREE: heads}
_LEAST_CHANCE = 0.002


def load_weights(version: ModelVersion) -> dict[str, np.ndarray]:
    folder = SHIPPED if version == BUILT_IN else version.path
    try:
        return {name: each.astype(np.float32) for name, each in load_file(folder / WEIGHTS).items()}
    except (OSError, SafetensorError) as error:
        raise ModelUnavailable(f"the table model in {folder} cannot be read: {error}") from error


def decoder_of(weights: dict[str, np.ndarray]) -> Decoder:
    return Decoder.TREE if "symbols" in weights else Decoder.STEPS


class TableModel:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._layers = Layers(weights)
        self._decoder = DECODERS[decoder_of(weights)]

    def derive(self, given: Input) -> list[tuple[Derivation, float]]:
        """The likely derivations, with their chances."""
        encoded = encode(self._layers, stacked([given]))
        scales, found = scale_chances(self._layers, encoded)[0], []
        for derivation, chance in self._decoder.search(self._layers, encoded):
            if derivation.head in (Head.SPAN, Head.ARITHMETIC) and derivation.operands:
                by_scale = zip(SCALES, scales[derivation.operands[0]], strict=True)
                found += [(derivation._replace(scale=scale), math.exp(chance + own)) for scale, own in by_scale]
            else:
                found.append((derivation, math.exp(chance)))
        return [each for each in found if each[1] >= _LEAST_CHANCE]
