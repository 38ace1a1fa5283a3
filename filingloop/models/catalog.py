"""Finds a model by its name or folder, and checks that it can do its task."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import msgspec

from filingloop.documents.text import HAN_CHARACTER
from filingloop.models import adapter
from filingloop.models.hub import (
    FILE_PATTERNS,
    fetch_snapshot,
    find_cached_snapshot,
    find_incomplete_weights,
    has_weights,
)
from filingloop.schemas.checksums import find_damaged_file
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.lessons import Lessons
from filingloop.schemas.model import (
    BUILT_IN,
    CHINESE,
    CHINESE_RANKER,
    CHINESE_READER,
    DEFAULT_RANKER,
    DEFAULT_READER,
    Language,
    ModelSet,
    ModelVersion,
    Task,
)

LESSONS = "lessons.json"
DESCRIPTION = "texts.json"  # of a classifier, a scorer or a tagger
HEAD = "head.safetensors"
_LEARNED = [LESSONS, DESCRIPTION, HEAD]

_HEADS = {Task.READ: "ForQuestionAnswering", Task.RANK: "ForSequenceClassification", Task.TABLE: "ForTables"}
_ROLES = {Task.READ: "reader", Task.RANK: "ranker", Task.TABLE: "table model"}
_PINNED = {version.name: (version, task) for task, version in (CHINESE | {Task.TABLE: BUILT_IN}).items()}
# The commits that the confidences and the search weights were fitted with
_REVISIONS = {
    DEFAULT_READER: "12b287c9df677e28b07f0a023850dba68c997dbf",
    DEFAULT_RANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    CHINESE_RANKER.name: CHINESE_RANKER.revision,
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
}
_SOME_CHINESE = 2_000  # characters in a vocabulary. English ones have a few hundred.


def find_models(reader: str = DEFAULT_READER, ranker: str = DEFAULT_RANKER) -> ModelSet:
    return ModelSet(find_model(reader, Task.READ), find_model(ranker, Task.RANK))


def find_model(name: str, task: Task) -> ModelVersion:
    """Downloads the model unless it is on this machine already, and pins its version. Any encoder can EMBED."""
    local = Path(name).expanduser()
    if name in _PINNED:
        pinned, own = _PINNED[name]
        if task not in (own, Task.EMBED):
            raise ModelUnavailable(f"{name} cannot be the {_ROLES[task]}: it is a {_ROLES[own]}")
        return pinned
    if local.is_dir():
        version = ModelVersion(str(local.resolve()), _digest(local, FILE_PATTERNS), lessons=_digest(local, _LEARNED))
    else:
        version = ModelVersion(name, fetch_snapshot(name, _REVISIONS.get(name)).name)
    folder = model_folder(version)
    if not has_weights(folder):
        raise ModelUnavailable(f"{name} needs a config.json and safetensors weights; pickled weights are never loaded")
    if file_name := find_incomplete_weights(folder):
        raise ModelUnavailable(f"the model {name} is incomplete: {file_name} is missing or truncated")
    if not has_head(folder, task):
        found = ", ".join(_architectures(folder)) or "of no stated architecture"
        raise ModelUnavailable(f"{name} cannot be the {_ROLES[task]}: it is {found}, not a model {_HEADS[task]}")
    return version


def is_fetched(name: str) -> bool:
    """Whether a model of Hugging Face's can be used with no network."""
    return bool(find_cached_snapshot(name, _REVISIONS.get(name)))


def read_lessons(version: ModelVersion) -> Lessons:
    if not version.lessons:
        return Lessons()
    path = version.path / LESSONS
    try:
        lessons = msgspec.json.decode(path.read_bytes(), type=Lessons)
    except (OSError, msgspec.DecodeError) as error:
        raise ModelUnavailable(f"{path} cannot be read: {error}") from error
    if not (fallback := lessons.fallback) or not fallback.folder:
        return lessons
    # It is found beside this version, so that the workspace can be moved.
    beside = msgspec.structs.replace(fallback, folder=str(path.parent.with_name(Path(fallback.folder).name)))
    return msgspec.structs.replace(lessons, fallback=beside)


def has_head(folder: Path, task: Task) -> bool:
    return task not in _HEADS or any(architecture.endswith(_HEADS[task]) for architecture in _architectures(folder))


def model_folder(version: ModelVersion) -> Path:
    folder = version.path
    if version == CHINESE_READER:
        return adapter.merged(model_folder(CHINESE_RANKER))
    if not folder.is_absolute():
        return fetch_snapshot(version.name, version.revision)
    if version.folder and not has_weights(folder):
        raise ModelUnavailable(f"the weights of {version.name} are no longer in {folder}")
    check_intact(version)
    if not version.folder and not version.copy and _digest(folder, FILE_PATTERNS) != version.revision:
        raise ModelUnavailable(f"the model in {folder} has changed or gone since the batch was submitted")
    return folder


def check_intact(version: ModelVersion) -> None:
    """Compares a trained version, or a copy from the store, with its manifest."""
    if (version.folder or version.copy) and (file_name := find_damaged_file(version.path)):
        raise ModelUnavailable(
            f"{version.path / file_name} is missing or damaged; restore it from a backup, or train {version.name} again"
        )


def languages_of(version: ModelVersion) -> set[Language]:
    """Those that its vocabulary is made for."""
    if version in CHINESE.values():
        return {Language.CHINESE}
    folder = model_folder(version)
    paths = (path for name in ("tokenizer.json", "vocab.txt", "vocab.json") if (path := folder / name).is_file())
    vocabulary = next((path.read_text("utf-8", errors="replace") for path in paths), "")
    if len(set(HAN_CHARACTER.findall(vocabulary))) < _SOME_CHINESE:
        return {Language.ENGLISH}
    is_multilingual = len(set(re.findall("[a-z]{4,}", vocabulary))) > 10_000
    return set(Language) if is_multilingual else {Language.CHINESE}


def model_files(folder: Path) -> set[Path]:
    """Those that are ever loaded."""
    return {path for pattern in (*FILE_PATTERNS, *_LEARNED) for path in folder.glob(pattern)}


def copy_encoder(source: Path, target: Path) -> None:
    for path in model_files(source) - {source / name for name in _LEARNED}:
        shutil.copyfile(path, target / path.name)


def _architectures(folder: Path) -> list[str]:
    return json.loads((folder / "config.json").read_bytes()).get("architectures") or []


def _digest(folder: Path, patterns: list[str]) -> str:
    """Empty if there is no such file."""
    paths, digest = sorted({path for pattern in patterns for path in folder.glob(pattern)}), hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest() if paths else ""
