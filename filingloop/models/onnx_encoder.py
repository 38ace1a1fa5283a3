"""Encoders in int8 on the CPU, through ONNX Runtime."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from filingloop.models.conversion import GRAPH
from filingloop.models.encoder import Encoder, Logits, Tokens
from filingloop.schemas.errors import ModelUnavailable

_SLOWER = ["SkipLayerNormFusion"]  # its kernel takes several times as long as the two that it replaces


class OnnxEncoder(Encoder):
    """Runs each sequence alone.

    Dynamic quantisation takes one scale for a whole batch, so batch-mates would change each other's scores. Alone, a
    sequence also needs no padding, and a core is as busy with 24 tokens as with 256.
    """

    def __init__(self, folder: Path, threads: int = 1) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                str(folder / GRAPH), options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER
            )
        except Exception as error:  # its errors share no base class
            raise ModelUnavailable(f"the converted model is damaged; delete {folder} and run again") from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def run(self, sequences: Iterable[Tokens]) -> list[Logits]:
        return list((self._pool.map if self._pool else map)(self._run_one, sequences))

    def _run_one(self, tokens: Tokens) -> Logits:
        feed = {name: np.array([getattr(tokens, name)], np.int64) for name in self._inputs}
        logits: Logits = self._session.run(None, feed)[0][0]
        return logits
