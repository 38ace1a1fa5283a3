"""A manifest of checksums in a model's directory. Weights with a changed byte still load, and give wrong answers."""

import json
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from filingloop.schemas.filesystem import sync_path

MANIFEST = "checksums.json"


def encode_manifest(paths: Iterable[Path]) -> bytes:
    return json.dumps({path.name: _get_checksum(path) for path in paths if path.name != MANIFEST}).encode()


def write_manifest(directory: Path) -> None:
    """Lists the files at the top level of `directory`, and flushes them to the disk."""
    paths = [path for path in directory.iterdir() if path.is_file() and path.suffix != ".lock"]
    (directory / MANIFEST).write_bytes(encode_manifest(paths))
    for path in (*paths, directory / MANIFEST, directory):
        sync_path(path)


def find_damaged_file(directory: Path) -> str | None:
    """The name of a file that is missing or differs from the manifest. Version 0.1.0 wrote no manifest."""
    try:
        checksums = json.loads((directory / MANIFEST).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        return MANIFEST
    for name, checksum in checksums.items():
        if not (directory / name).is_file() or _get_checksum(directory / name) != checksum:
            return str(name)
    return None


def is_intact(directory: Path) -> bool:
    return directory.is_dir() and not find_damaged_file(directory)


def _get_checksum(path: Path) -> int:
    status = path.stat()
    return _compute_checksum(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@cache
def _compute_checksum(path: Path, file_version: tuple[int, ...]) -> int:
    """CRC-32, since each worker reads hundreds of megabytes as it starts. `file_version` only keys the cache."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
