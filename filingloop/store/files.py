"""The file store: a folder, or anything that fsspec opens, such as S3."""

import hashlib
import logging
import posixpath
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.schemas.filesystem import make_private_directory, replace_durably
from filingloop.schemas.secrets import cause_of

PARTIAL = ".partial-"  # begins the name of a file that is being written
_CHECKSUM_BYTES = 32

log = logging.getLogger(__name__)


class Store:
    """Names are paths below its root. A file appears whole or not at all."""

    def __init__(self, address: str, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called before its first use, and again where a file is missed."""
        self.address, self.check = address, check

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        import fsspec

        try:
            system, root = fsspec.core.url_to_fs(self.address, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise BadInput(f"FILINGLOOP_STORE cannot be opened: {cause_of(error)}") from None
        self.check()
        return system, root.rstrip("/")

    @cached_property
    def has_folders(self) -> bool:
        """An object store has none, and each of its writes is atomic."""
        return not self._opened[0].async_impl

    def get(self, name: str) -> bytes | None:
        with self._reaching(name) as (system, path), suppress(FileNotFoundError):
            return bytes(system.cat_file(path))
        return None

    def size(self, name: str) -> int | None:
        with self._reaching(name) as (system, path), suppress(FileNotFoundError):
            return int(system.size(path))
        return None

    def put(self, name: str, data: bytes | Path, *, is_durable: bool = True) -> None:
        """Without `is_durable`, a power failure may leave the file damaged."""
        from fsspec.implementations.local import LocalFileSystem

        with self._reaching(name) as (system, path):

            def write(target: str) -> None:
                system.put_file(str(data), target) if isinstance(data, Path) else system.pipe_file(target, data)

            if not self.has_folders:
                return write(path)
            directory, is_local = posixpath.dirname(path), isinstance(system, LocalFileSystem)
            partial = f"{directory}/{PARTIAL}{uuid4().hex}"
            try:
                if is_local:
                    make_private_directory(Path(directory))
                else:
                    system.makedirs(directory, exist_ok=True)
                write(partial)
                if is_local and is_durable:
                    replace_durably(Path(partial), Path(path))
                else:
                    system.mv(partial, path)
            except BaseException:
                with suppress(OSError):
                    system.rm_file(partial)
                raise

    def download(self, name: str, target: Path) -> None:
        with self._reaching(name) as (system, path), system.open(path, "rb") as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy, 1 << 24)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of the files below a folder, by their names from there."""
        with self._reaching(folder) as (system, path):
            found = system.find(path, detail=True)
            return {name.removeprefix(f"{path}/"): entry["size"] for name, entry in found.items()}

    def folders(self, folder: str) -> set[str]:
        with self._reaching(folder) as (system, path), suppress(FileNotFoundError):
            return {posixpath.basename(name.rstrip("/")) for name in system.ls(path, detail=False)}
        return set()

    def remove(self, names: list[str]) -> None:
        with self._reaching("") as (system, root):
            if names and not self.has_folders:
                return system.rm([root + name for name in names])  # a thousand to a request
            for name in names:
                with suppress(FileNotFoundError):
                    system.rm_file(root + name)

    @contextmanager
    def _reaching(self, name: str) -> Iterator[tuple[Any, str]]:
        system, root = self._opened
        try:
            yield system, f"{root}/{name}"
        except Exception as error:  # each file system raises its own
            cause = getattr(error, "strerror", None) or cause_of(error)
            raise Unavailable(f"the file store cannot be used: {cause}") from None


class Files:
    """One directory of the store, whose keys begin with the SHA-256 of their file's content."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder

    def get(self, key: str) -> bytes | None:
        """None if the file is missing, or does not match the hash in `key`."""
        data = self._store.get(self._name(key))
        if data is None:
            self._store.check()
        elif not key.startswith(hashlib.sha256(data).hexdigest()):
            log.warning("The stored file %s does not match its hash", self._name(key))
            return None
        return data

    def put(self, key: str, data: bytes) -> None:
        """Repairs a damaged file, and does not send an intact one again."""
        if self._store.get(self._name(key)) != data:
            self._store.put(self._name(key), data)

    def contains(self, key: str) -> bool:
        return self._store.size(self._name(key)) is not None

    def prefixes(self) -> set[str]:
        return self._store.folders(self._folder)

    def sizes(self, prefix: str) -> dict[str, int]:
        """By key, of those that begin with these two hexadecimal digits; and of half-written files among them."""
        return self._store.sizes(f"{self._folder}/{prefix}")

    def remove(self, prefix: str, keys: list[str]) -> None:
        self._store.remove([f"{self._folder}/{prefix}/{key}" for key in keys])

    def _name(self, key: str) -> str:
        return f"{self._folder}/{key[:2]}/{key}"


class CachedFiles(Files):
    """Results that can be computed again. A key names the inputs, so each file begins with its own SHA-256."""

    def get(self, key: str) -> bytes | None:
        """None if the file is missing or damaged."""
        stored = self.get_unverified(key) or b""
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return data if hashlib.sha256(data).digest() == checksum else None

    def get_unverified(self, key: str) -> bytes | None:
        """For the files of version 0.1.0, which have no checksum."""
        return self._store.get(self._name(key))

    def put(self, key: str, data: bytes) -> None:
        self._store.put(self._name(key), hashlib.sha256(data).digest() + data, is_durable=False)
