"""The runtime that will run a batch's models. Int8 and half precision give different scores, so keys include it."""

import os
from importlib.metadata import version

from filingloop.models.device import has_driver
from filingloop.schemas.settings import read_settings
from filingloop.store.files import PARTIAL
from filingloop.store.workspace import Workspace

_DIRECTORY = "runtimes"  # in the store: an empty file for each runtime that a cluster's workers have used


def get_local_runtime() -> str:
    """Asks the driver and not torch, which takes seconds to import."""
    if has_driver() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        return f"cuda-fp16-torch-{version('torch')}"
    return f"cpu-int8-onnxruntime-{version('onnxruntime')}"


def register_runtime(workspace: Workspace) -> None:
    workspace.store.put(f"{_DIRECTORY}/{get_local_runtime()}", b"")


def get_worker_runtimes(workspace: Workspace) -> list[str]:
    """On a cluster, all that have been registered: the live workers' would change a batch's id with each restart."""
    registered = workspace.store.folders(_DIRECTORY) if read_settings().has_cluster else set()
    return sorted(name for name in registered if not name.startswith(PARTIAL)) or [get_local_runtime()]
