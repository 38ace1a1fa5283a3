"""What there is to run models on."""

import ctypes
import os
from functools import cache


def has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@cache
def gpus() -> tuple[str, ...]:
    """Each as CUDA_VISIBLE_DEVICES names it."""
    # Loading torch takes seconds, and without the driver there is nothing to ask it.
    if not has_driver() or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return ()
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(map(str.strip, visible.split(",")[:count]) if visible else map(str, range(count)))


def has_cuda() -> bool:
    return bool(gpus())


def torch_device() -> str:
    return "cuda" if has_cuda() else "cpu"
