"""Lists and downloads the files at a URL, and names each without the URL's secrets."""

import glob
import hashlib
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from filingloop.documents import limits
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.urls import redact_url

_DIGEST_LENGTH = 12


class RemoteFile(NamedTuple):
    url: str  # may hold secrets
    size: int  # 0 if the server does not state it
    open: Callable[[], IO[bytes]]


def list_remote_files(url: str, is_filing: Callable[[str], bool]) -> Iterator[RemoteFile]:
    """`is_filing` filters the file names of a directory or a glob."""
    import fsspec

    is_web = url.lower().startswith(("http://", "https://"))
    try:
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()  # fsspec reuses a file system, and its listings, for the life of the process
        if is_web:
            # A page with links is not a directory, and "?" is no wildcard.
            entries = {path: {"size": system.info(path).get("size")}}
        elif system.isfile(path):
            entries = {path: system.info(path)}
        else:
            listed = system.glob(path, detail=True) if glob.has_magic(path) else system.find(path, detail=True)
            entries = {name: entry for name, entry in listed.items() if entry["type"] == "file" and is_filing(name)}
    except ImportError as error:
        raise BadInput(f"{redact_url(url).url} cannot be opened: {error}") from error
    except Exception as error:  # each file system raises its own, and their messages may repeat the URL's password
        raise BadInput(f"{redact_url(url).url} cannot be opened ({type(error).__name__})") from None
    options: dict[str, Any] = {"block_size": 0} if is_web else {}
    for name, entry in sorted(entries.items()):
        yield RemoteFile(
            url if name == path else system.unstrip_protocol(name),
            entry.get("size") or 0,
            lambda name=name: system.open(name, "rb", **options),  # type: ignore[misc]
        )


def download(remote_file: RemoteFile, *, is_archive: bool) -> IO[bytes]:
    """Returns a temporary file, since archives need to seek and many servers cannot."""
    if not is_archive:
        limits.check_size(remote_file.size)
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    try:
        with remote_file.open() as stream:
            while chunk := stream.read(1 << 20):
                copy.write(chunk)
                if not is_archive:
                    limits.check_size(copy.tell())
        copy.seek(0)
    except Exception as error:
        copy.close()
        if isinstance(error, UnreadableFiling):
            raise
        raise UnreadableFiling(f"the file cannot be fetched ({type(error).__name__})") from None
    return copy


def hash_download(copy: IO[bytes]) -> str:
    digest = hashlib.file_digest(copy, "sha256").hexdigest()  # type: ignore[call-overload]
    copy.seek(0)
    return digest[:_DIGEST_LENGTH]


class RemoteNames:
    """Gives different files different names, and one file the same name however its URL is signed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE remote_name (url PRIMARY KEY, digest) WITHOUT ROWID")

    def assign_name(self, url: str, digest: str) -> str:
        """Where the redacted `url` does not identify the file, the `digest` of its content follows as a fragment."""
        name, is_ambiguous = redact_url(url)
        if not is_ambiguous:
            key = name.encode(errors="replace")
            self._connection.execute("INSERT OR IGNORE INTO remote_name VALUES (?, ?)", [key, digest])
            (first_digest,) = self._connection.execute("SELECT digest FROM remote_name WHERE url = ?", [key]).fetchone()
            is_ambiguous = first_digest != digest
        return f"{name}#{digest}" if is_ambiguous else name
