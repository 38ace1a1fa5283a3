"""The one seam between the models and the hardware that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.models.catalog import model_folder
from filingloop.models.conversion import PACKED, converted
from filingloop.models.device import has_cuda
from filingloop.schemas.model import ModelVersion, Task

Logits = NDArray[np.float32]


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]


class Sought(NamedTuple):
    """A span of at most `longest` tokens, among those at the positions of `passage`."""

    tokens: Tokens
    passage: range
    longest: int


Found = tuple[Logits, int, int]  # with the positions of the best span's first and last tokens


class Encoder(ABC):
    """Sequences may be made as they are asked for, which a GPU overlaps with its work on the earlier ones."""

    @abstractmethod
    def run(self, sequences: Iterable[Tokens]) -> list[Logits]:
        """For each sequence: a ranker's logits, a reader's or a tagger's for each token, or a mean vector."""

    def spans(self, windows: Iterable[Sought]) -> Iterator[Found]:
        windows = list(windows)
        for (_, passage, longest), logits in zip(windows, self.run(each.tokens for each in windows), strict=True):
            starts, ends = logits[passage.start : passage.stop].T
            reachable = np.lib.stride_tricks.sliding_window_view(np.append(ends, [-np.inf] * (longest - 1)), longest)
            first, more = divmod(int((starts[:, None] + reachable).argmax()), longest)
            yield logits, passage.start + first, passage.start + first + more


def load_encoder(version: ModelVersion, task: Task, threads: int = 1) -> Encoder:
    """Half precision on CUDA where there is a GPU, and int8 on the CPU where there is none."""
    folder = converted(version, task)
    if not has_cuda():
        from filingloop.models.onnx_encoder import OnnxEncoder

        return OnnxEncoder(folder, threads)
    from filingloop.models import packed

    if (folder / PACKED).exists() and packed.has_fast_attention():
        return packed.PackedEncoder(folder / PACKED, task)
    from filingloop.models.torch_encoder import TorchEncoder

    return TorchEncoder(model_folder(version), task, device="cuda", dtype="float16")
