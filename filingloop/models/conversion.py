"""Converts a model once into the files that workers load, and keeps them for all of the user's workspaces.

The conversion needs torch and transformers. It runs in a process of its own, so that a worker on the CPU never
loads either.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from filelock import FileLock

from filingloop.models import adapter
from filingloop.models.catalog import model_folder, read_lessons
from filingloop.models.device import has_cuda
from filingloop.schemas.checksums import is_intact, write_manifest
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import CHINESE_READER, Language, ModelSet, ModelVersion, Subject, Task
from filingloop.schemas.settings import Settings

GRAPH = "model.onnx"
PACKED = "packed.safetensors"
TOKENIZER = "tokenizer.json"
SHAPE = "shape.json"
_RECIPE = 4  # raise it whenever `convert` would write something else


def _folder(version: ModelVersion, task: Task) -> Path:
    revision = adapter.revision() if version == CHINESE_READER else version.revision
    key = hashlib.sha256(repr((revision, task.value, *runtime())).encode()).hexdigest()[:16]
    if version.folder:
        return Path(version.folder) / f"served-{key}"  # it has learned from the user's text, so it stays with it
    return Settings().cache / "models" / f"{Path(version.name).name}-{key}"


def runtime() -> tuple[bool, int]:
    """All that decides a model's outputs, beside its weights."""
    return has_cuda(), _RECIPE


def prepare(models: ModelSet, say: Callable[[str], None], languages: Iterable[Language] = (Language.ENGLISH,)) -> None:
    """Converts ahead of the work, so that a model that cannot be is reported once and not in every row."""
    for language, task in product(languages, (Task.RANK, Task.READ)):
        served = models.of(Subject(task, language=language))
        for version in filter(None, (served, read_lessons(served).fallback)):
            prepare_one(version, task, say)


def prepare_one(version: ModelVersion, task: Task, say: Callable[[str], None]) -> None:
    if not is_intact(_folder(version, task)):
        say(f"Preparing {version.name} for this machine. This is done once.")
        converted(version, task)


def converted(version: ModelVersion, task: Task) -> Path:
    """The folder with its tokenizer, and its weights as this machine runs them. A damaged one is converted again."""
    folder = _folder(version, task)
    if is_intact(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not is_intact(folder):
            for stale in (folder, *folder.parent.glob(f"{folder.name}.partial-*")):
                shutil.rmtree(stale, ignore_errors=True)
            partial = Path(f"{folder}.partial-{os.getpid()}")
            partial.mkdir()
            command = [sys.executable, "-P", "-m", __name__, str(model_folder(version)), str(partial), task]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if result.returncode:
                cause = "".join(result.stderr.strip().splitlines()[-1:])
                raise ModelUnavailable(f"the model {version.name} could not be loaded: {cause}")
            write_manifest(partial)
            partial.rename(folder)
    return folder


def convert(source: Path, target: Path, task: Task) -> None:
    from filingloop.models import fusing, graph, packed
    from filingloop.models.torch_encoder import Network

    network = Network(source, task, dtype="float32", attn_implementation="eager")
    save_tokenizer(source, target)
    if not fusing.can_fuse(network.model.config):
        if not has_cuda():
            graph.trace_graph(network, target / GRAPH)
    elif has_cuda():
        packed.save(fusing.fuse(network.model, task), target / PACKED)
    else:
        graph.write_graph(fusing.fuse(network.model, task), task, target / GRAPH)


def save_tokenizer(source: Path, target: Path) -> None:
    from transformers import AutoConfig, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelUnavailable("it has no tokenizer files")
    tokenizer.backend_tokenizer.save(str(target / TOKENIZER))
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    # RoBERTa's family counts its positions from 2.
    positions = config.max_position_embeddings - 2 * (config.max_position_embeddings % 8 == 2)
    (target / SHAPE).write_text(json.dumps({"positions": min(positions, tokenizer.model_max_length)}))


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]), Task(sys.argv[3]))
    except ModelUnavailable as refusal:
        sys.exit(str(refusal))
