"""Downloads models from Hugging Face, and checks that a model's files are complete and undamaged."""

import hashlib
import json
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from filingloop.schemas.errors import ModelUnavailable

# No pickled weights and no code: neither is ever fetched.
FILE_PATTERNS = ["config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "model*.safetensors*"]
_VOCABULARIES = (["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"], ["*.model"])  # any one will do
_MAX_TIMEOUT_SECONDS = 86_400


def fetch_snapshot(name: str, revision: str | None) -> Path:
    """Uses no network if the cache has all of the model's files. Without a `revision`, it takes the main branch."""
    if snapshot := find_cached_snapshot(name, revision):
        return snapshot
    from huggingface_hub import constants, snapshot_download

    # Some mirrors are used with a timeout of decades, which overflows the HTTP client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    try:
        snapshot = Path(snapshot_download(name, revision=revision, allow_patterns=FILE_PATTERNS))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        cause = type(error).__name__
        raise ModelUnavailable(
            f"the model {name!r} is no folder, and could not be fetched from Hugging Face ({cause});"
            " with no network, bring it with `filingloop models fetch -o FOLDER`"
        ) from error
    # The client trusts any file that exists, and offline it returns whatever the cache has.
    if file_name := _find_incomplete_download(snapshot):
        raise _make_damage_error(snapshot, f"{file_name} is missing or incomplete")
    return snapshot


def find_cached_snapshot(name: str, revision: str | None) -> Path | None:
    """By the documented layout of the hub's cache. Its own function would load an HTTP client first."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    with suppress(OSError, ValueError):
        snapshot = repository / "snapshots" / (revision or (repository / "refs/main").read_text())
        return snapshot if has_weights(snapshot) and not _find_incomplete_download(snapshot) else None
    return None


def has_weights(directory: Path) -> bool:
    return (directory / "config.json").is_file() and any(directory.glob("model*.safetensors"))


def find_incomplete_weights(directory: Path) -> str | None:
    """The name of a weights file that is truncated, or of a shard that is missing."""
    index = directory / "model.safetensors.index.json"
    names = {path.name for path in directory.glob("model*.safetensors")}
    if names and "model.safetensors" not in names:
        try:
            names.update(json.loads(index.read_bytes())["weight_map"].values())
        except OSError, ValueError, KeyError:
            return index.name
    for name in sorted(names):
        try:
            safe_open(directory / name, "numpy")  # which checks the header against the file's size
        except OSError, SafetensorError:
            return name
    return None


def verify_snapshot(directory: Path) -> None:
    """Compares a download with the hub's hashes. It reads every byte, so it is for conversions and trainings."""
    for name, entry in _read_listing(directory).items():
        if not (directory / name).exists():
            continue  # the user named a snapshot that another program fetched in part
        is_large = "lfs_sha256" in entry
        digest = hashlib.sha256() if is_large else hashlib.sha1(f"blob {entry['size']}\0".encode())  # Git's object id
        with (directory / name).open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
        if digest.hexdigest() != entry["lfs_sha256" if is_large else "blob_id"]:
            raise _make_damage_error(directory, f"{name} does not match its hash")


def get_listing_path(snapshot: Path) -> Path:
    """Where the hub's client records a commit's files, which it does before it downloads them."""
    return snapshot.parent.parent / "trees" / f"{snapshot.name}.json"


def _read_listing(snapshot: Path) -> dict[str, dict[str, Any]]:
    """Of the files that are loaded. Empty for a local model, and for a cache that an older client filled."""
    try:
        files = json.loads(get_listing_path(snapshot).read_bytes())["files"]
    except OSError, ValueError, KeyError:
        return {}
    return {
        name: entry
        for name, entry in files.items()
        if "/" not in name and any(fnmatch(name, pattern) for pattern in FILE_PATTERNS)
    }


def _find_incomplete_download(snapshot: Path) -> str | None:
    if listing := _read_listing(snapshot):
        for name, entry in listing.items():
            path = snapshot / name
            if not path.is_file() or path.stat().st_size != entry.get("lfs_size", entry["size"]):
                return name
        return None
    if not any(all(any(snapshot.glob(pattern)) for pattern in vocabulary) for vocabulary in _VOCABULARIES):
        return "the tokenizer's vocabulary"
    return find_incomplete_weights(snapshot)


def _make_damage_error(snapshot: Path, cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"the download in {snapshot.parent.parent} is damaged: {cause}; delete that directory,"
        " and run `filingloop models fetch`"
    )
