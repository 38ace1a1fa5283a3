"""Carries models between machines through the file store: trained versions, and those in a user's own folder."""

import hashlib
import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from msgspec.structs import replace

from filingloop.schemas.checksums import MANIFEST, encode_manifest, is_intact
from filingloop.schemas.filesystem import make_private_directory
from filingloop.schemas.model import ModelVersion
from filingloop.store.workspace import Workspace

_COPIES = "model-copies"
_CONTENTS = "contents"  # it lists a stored model's files, and is written last


def key_of(version: ModelVersion) -> str:
    """The name of its folder among the models. Empty for one that comes from Hugging Face or with the package."""
    if version.folder or not Path(version.name).is_absolute():
        return Path(version.folder).name
    return hashlib.sha256(f"{version.revision} {version.lessons}".encode()).hexdigest()[:24]


def portable(version: ModelVersion) -> ModelVersion:
    """Without the place of this machine's copy."""
    return replace(version, folder=Path(version.folder).name, copy="")


def is_stored(workspace: Workspace, key: str) -> bool:
    return workspace.has_own_store or bool(workspace.store.size(f"models/{key}/{_CONTENTS}"))


def publish(workspace: Workspace, key: str, files: Collection[Path]) -> None:
    if workspace.has_own_store:
        return
    contents: dict[str, bytes | Path] = {path.name: path for path in files}
    contents[MANIFEST] = encode_manifest(files)
    for name, data in contents.items():
        workspace.store.put(f"models/{key}/{name}", data)
    workspace.store.put(f"models/{key}/{_CONTENTS}", "\n".join(contents).encode())
    workspace.store.check()


def fetched(workspace: Workspace, version: ModelVersion) -> ModelVersion:
    """As this machine can load it. One that the store lacks is left to fail when it is loaded."""
    if not (key := key_of(version)) or workspace.has_own_store:
        return replace(version, folder=str(workspace.models / key)) if version.folder else version
    # Not where it is trained, since a machine may hold the remains of a training that another finished.
    if not is_intact(folder := workspace.folder / _COPIES / key):
        _fetch(workspace, key, folder)
    if version.folder:
        return replace(version, folder=str(folder))
    return replace(version, copy=str(folder)) if folder.is_dir() else version


def discard(workspace: Workspace, key: str) -> None:
    names = sorted(workspace.store.sizes(f"models/{key}"), key=lambda name: name != _CONTENTS)
    workspace.store.remove([f"models/{key}/{name}" for name in names])
    for folder in (workspace.models, workspace.folder / _COPIES):
        shutil.rmtree(folder / key, ignore_errors=True)


def _fetch(workspace: Workspace, key: str, folder: Path) -> None:
    make_private_directory(folder.parent)
    with FileLock(f"{folder}.lock"):
        if is_intact(folder) or not (contents := workspace.store.get(f"models/{key}/{_CONTENTS}")):
            return workspace.store.check()
        with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            (partial := Path(scratch, key)).mkdir()
            for name in contents.decode().split("\n"):
                workspace.store.download(f"models/{key}/{name}", partial / Path(name).name)
            shutil.rmtree(folder, ignore_errors=True)  # a damaged copy
            partial.rename(folder)
