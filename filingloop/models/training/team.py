"""Data-parallel training: torchrun's processes each take a share of every batch, and add up their gradients.

A training function's arguments and its result go through files beside its checkpoints, as msgpack and never as pickles.
"""

import inspect
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, cast, get_type_hints

import msgspec
import torch
from torch import distributed
from transformers.utils import logging

from filingloop.models.device import has_cuda, torch_device
from filingloop.schemas.errors import FilingloopError
from filingloop.schemas.settings import Settings

Report = Callable[[str, int, int], None]  # the stage, the steps that are done, and the most that there may be

_CALL, _RESULT, _LOG = "call.msgpack", "result.msgpack", "torchrun.log"
_STEP = "step\t"


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def own_share[Item](batch: Sequence[Item]) -> Sequence[Item]:
    return batch[rank() :: distributed.get_world_size()] if distributed.is_initialized() else batch


def add_up_gradients(network: torch.nn.Module) -> None:
    """A weight that no process used keeps no gradient, so that the optimizer leaves it alone."""
    if not distributed.is_initialized():
        return
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    users = torch.tensor([weight.grad is not None for weight in weights], dtype=torch.int32, device=weights[0].device)
    distributed.all_reduce(users)
    for weight, count in zip(weights, users.tolist(), strict=True):
        if count and weight.grad is None:
            weight.grad = torch.zeros_like(weight)
    for sum_in_flight in [
        distributed.all_reduce(each.grad, async_op=True) for each in weights if each.grad is not None
    ]:
        sum_in_flight.wait()


def agreed(score: float) -> float:
    """The first process's. GPUs round differently, and all must stop at the same step."""
    if not distributed.is_initialized():
        return score
    distributed.broadcast(shared := torch.tensor(score, dtype=torch.float64, device=torch_device()), 0)
    return float(shared)


def together[Result](
    folder: Path, threads: int, report: Report, function: Callable[..., Result], *arguments: object
) -> Result:
    """`function(*arguments, report)`, under torchrun if FILINGLOOP_TORCHRUN has options for it."""
    if not (options := Settings().torchrun):
        _set_up(threads)
        return function(*arguments, report)
    call = function.__module__, function.__name__, threads, arguments
    (folder / _CALL).write_bytes(msgspec.msgpack.encode(call, enc_hook=os.fspath))
    command = [sys.executable, "-P", "-m", "torch.distributed.run", *shlex.split(options), "-m", __name__, str(folder)]
    with (folder / _LOG).open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as launcher:
        try:
            for line in map(bytes.decode, launcher.stdout or ()):
                if line.startswith(_STEP):
                    report(*msgspec.json.decode(line.removeprefix(_STEP)))
        except BaseException:
            launcher.terminate()
            raise
    if launcher.returncode:
        raise FilingloopError(f"torchrun failed, and {folder / _LOG} says why")
    return cast(
        Result, msgspec.msgpack.decode((folder / _RESULT).read_bytes(), type=get_type_hints(function)["return"])
    )


def _set_up(threads: int) -> None:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    torch.set_num_threads(threads)


def _take_part(folder: Path) -> None:
    module, name, threads, given = msgspec.msgpack.decode((folder / _CALL).read_bytes())
    function = getattr(import_module(module), name)
    kinds = map(get_type_hints(function).get, inspect.signature(function).parameters)
    arguments = [msgspec.convert(each, kind, dec_hook=_path) for each, kind in zip(given, kinds, strict=False)]
    _set_up(max(threads // int(os.environ["LOCAL_WORLD_SIZE"]), 1))
    if has_cuda():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if has_cuda() else "gloo")
    result = function(*arguments, _tell)
    if rank() == 0:
        (folder / _RESULT).write_bytes(msgspec.msgpack.encode(result))
    distributed.destroy_process_group()


def _tell(*progress: object) -> None:
    """If the worker has died, this fails for want of a reader, which ends them all."""
    if int(os.environ["LOCAL_RANK"]) == 0:
        print(_STEP + msgspec.json.encode(progress).decode(), flush=True)


def _path(_: type, text: Any) -> Path:
    return Path(text)


if __name__ == "__main__":
    _take_part(Path(sys.argv[1]))
