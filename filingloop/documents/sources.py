"""Finds the filings that the user means by files, folders, globs, archives and URLs."""

import glob
import lzma
import os
import re
import sqlite3
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, NoReturn

from filingloop.documents import limits
from filingloop.documents.remote import RemoteFile, RemoteNames, download, hash_download, list_remote_files
from filingloop.documents.text import decode
from filingloop.documents.writing import is_report
from filingloop.schemas.answer import SHEET_MARK
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.urls import is_url, redact_url, strip_query

_PACKAGE_METADATA = re.compile(r"([^/]+/)?META-INF/(?:reportPackage\.json|taxonomyPackage\.xml)")
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# What lies beside filings in a folder: indexes, question lists and sheets, and what systems leave behind
_LISTS = (".csv", ".tsv", ".jsonl", ".yaml", ".yml", ".parquet")
_CLUTTER = re.compile(r"\.[^.].*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini", re.IGNORECASE)
_DAMAGE = (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)


class Source(NamedTuple):
    path: str
    data: bytes = b""
    error: str = ""


class Location(NamedTuple):
    path: str  # as the sheet shows it
    size: int
    open: Callable[[], IO[bytes]]


class Locations:
    """Each file once. They are found as they are gone through, so that a million take no memory."""

    def __init__(self, arguments: Iterable[str], ignore: Collection[Path] = ()) -> None:
        """`ignore` has the files and folders that a folder's filings do not include."""
        self._ignored, self._arguments = ignore, list(arguments)
        for argument in self._arguments:
            if next(self._matches(argument), None) is None:
                raise BadInput(f"no filings were found at {redact_url(argument).url}")

    def __iter__(self) -> Iterator[Location]:
        """Downloads each remote file as it is reached."""
        with closing(sqlite3.connect("")) as seen:  # a set that spills to disk
            seen.execute("CREATE TABLE seen (identity PRIMARY KEY) WITHOUT ROWID")
            names = RemoteNames(seen)
            for index, match in enumerate(chain.from_iterable(map(self._matches, self._arguments)), 1):
                if isinstance(match, Path):
                    size = match.stat().st_size if match.exists() else 0
                    location = Location(_printable(str(match)), size, partial(_open_file, match))
                    identity = str(match.resolve())
                else:
                    location = _download(match, names, index)
                    identity = location.path
                if seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", [os.fsencode(identity)]).rowcount:
                    yield location

    def _matches(self, argument: str) -> Iterator[Path | RemoteFile]:
        if _is_remote(argument):
            return list_remote_files(argument, lambda name: _is_filing(Path(Path(name).name)))
        return find_local_files([argument], self._ignored)


def find_local_files(arguments: Iterable[str], ignore: Collection[Path] = ()) -> Iterator[Path]:
    """The files on this machine that `arguments` name. URLs are skipped."""
    ignored_paths = {path.expanduser().resolve() for path in ignore}
    for argument in arguments:
        if not _is_remote(argument) and (pattern := argument.removeprefix("file://")):
            yield from _local(pattern, ignored_paths)


def _is_remote(argument: str) -> bool:
    return is_url(argument) and not argument.startswith("file://")


def fetch(location: Location, depth: int = 0) -> Iterator[Source]:
    """The file's bytes, or those of each filing in it if it is an archive. What goes wrong costs that file alone."""
    is_zip = strip_query(location.path).lower().endswith(".zip")
    try:
        with location.open() as file:
            if _is_archive(location.path) and not (is_zip and _is_report_package(file)):
                yield from _fetch_members(location, (_zip_members if is_zip else _tar_members)(location, file), depth)
                return
            limits.check_size(location.size)
            data = file.read(limits.FILE_BYTES + 1) if not location.size else file.read()
        limits.check_size(len(data))
        yield Source(location.path, data)
    except UnreadableFiling as error:
        yield Source(location.path, error=str(error))
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or "it is cut short or damaged"
        yield Source(location.path, error=f"the file cannot be read: {cause}")


def _fetch_members(archive: Location, members: Iterable[Location], depth: int) -> Iterator[Source]:
    if depth >= limits.ARCHIVE_DEPTH:
        raise UnreadableFiling(f"archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
    name_counts: Counter[str] = Counter()
    for member in members:
        if _is_filing(PurePosixPath(member.path.removeprefix(f"{archive.path}/"))):
            name_counts[member.path] += 1
            yield from fetch(_numbered(member, name_counts[member.path]), depth + 1)
    if not name_counts:
        raise UnreadableFiling("the archive holds no filings")


def _numbered(member: Location, count: int) -> Location:
    """An archive may hold one name twice."""
    path = PurePosixPath(member.path)
    return (
        member
        if count == 1
        else member._replace(path=f"{member.path.removesuffix(path.suffix)} ({count}){path.suffix}")
    )


def _is_archive(name: str) -> bool:
    return strip_query(name).lower().endswith((".zip", *_TARS))


def _is_filing(relative: PurePosixPath | Path) -> bool:
    return not any(map(_CLUTTER.fullmatch, relative.parts)) and not relative.name.lower().removesuffix(".gz").endswith(
        _LISTS
    )


def _local(argument: str, ignore: set[Path]) -> Iterator[Path]:
    named = Path(argument).expanduser()
    if named.is_dir() and named.resolve() in ignore:
        raise BadInput(f"the folder {argument} is the workspace; keep the filings apart from it")
    if named.is_dir():
        paths = (path for path in _walk(named, ignore) if _is_wanted(path, ignore))
    elif os.path.lexists(named):
        paths = (path for path in [named])
    else:
        matches = map(Path, sorted(glob.glob(str(named), recursive=True)))  # noqa: PTH207
        outside = (match for match in matches if ignore.isdisjoint([match.resolve(), *match.resolve().parents]))
        files = (path for match in outside for path in (_walk(match, ignore) if match.is_dir() else [match]))
        paths = (path for path in files if "__MACOSX" not in path.parts and _is_wanted(path, ignore))
    return paths


def is_markdown(name: str) -> bool:
    """The one thing that a file's name decides."""
    return strip_query(name).lower().removesuffix(".gz").endswith((".md", ".markdown"))


def _is_wanted(path: Path, ignore: set[Path]) -> bool:
    """Of a file that the user did not name. A broken link is kept, to fail; a pipe would never end."""
    is_file = path.is_file() or not path.exists()
    return is_file and _is_filing(Path(path.name)) and path.resolve() not in ignore and not is_sheet_or_report(path)


def is_sheet_or_report(path: Path) -> bool:
    """An earlier run's answers, read as a filing, would be counted twice."""
    if path.suffix.lower() != ".xlsx":
        return is_report(path)
    try:
        with zipfile.ZipFile(path) as workbook, workbook.open("docProps/core.xml") as properties:
            return SHEET_MARK.encode() in properties.read(10_000)
    except _DAMAGE:
        return False


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk(folder: Path, ignore: set[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise BadInput(f"the folder {error.filename} cannot be read: {error.strerror}")

    visited = set(ignore)
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = sorted(
            name for name in folders if not _CLUTTER.fullmatch(name) and Path(root, name).resolve() not in visited
        )
        yield from (Path(root, name) for name in sorted(names))


def _download(remote_file: RemoteFile, names: RemoteNames, index: int) -> Location:
    """A remote file is named after its download, since only its content tells a new signature from another file."""
    try:
        copy = download(remote_file, is_archive=_is_archive(redact_url(remote_file.url).url))
    except UnreadableFiling as error:
        return Location(names.assign_name(remote_file.url, f"failed-{index}"), 0, partial(_raise_error, error))
    name = names.assign_name(remote_file.url, hash_download(copy))
    return Location(name, os.fstat(copy.fileno()).st_size, lambda: copy)


def _raise_error(error: Exception) -> NoReturn:
    raise error


def _is_report_package(file: IO[bytes]) -> bool:
    """An XBRL report package is one filing. Its top-level directory has META-INF metadata and a `reports` directory."""
    with zipfile.ZipFile(file) as archive:
        names = set(archive.namelist())
    file.seek(0)
    roots = {match[1] or "" for name in names if (match := _PACKAGE_METADATA.fullmatch(name))}
    report_names = (name for root in roots for name in names if name.startswith(f"{root}reports/"))
    return any(not name.endswith("/") for name in report_names)


def _zip_members(archive: Location, file: IO[bytes]) -> Iterator[Location]:
    with zipfile.ZipFile(file) as opened:
        members = [member for member in opened.infolist() if not member.filename.endswith(("/", "\\"))]
        limits.check_unpacked(sum(member.file_size for member in members), archive.size)
        for member in members:
            yield Location(
                f"{archive.path}/{_member_name(member)}", member.file_size, partial(_open_member, opened, member)
            )


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise UnreadableFiling("the archive is password-protected")
    return archive.open(member)


def _member_name(member: zipfile.ZipInfo) -> str:
    """Unless it is flagged as UTF-8, a name is in whatever encoding its maker's system used."""
    is_known = member.flag_bits & 0x800 or member.filename.isascii()
    name = member.filename if is_known else decode(member.filename.encode("cp437")) or member.filename
    return name.replace("\\", "/")


def _tar_members(archive: Location, file: IO[bytes]) -> Iterator[Location]:
    with tarfile.open(fileobj=file, mode="r:*") as opened:
        unpacked = 0
        for member in opened:
            unpacked += member.size
            limits.check_unpacked(unpacked, archive.size)
            if member.isfile() or member.islnk():
                name = _printable(member.name.removeprefix("./"))
                yield Location(f"{archive.path}/{name}", member.size, partial(_open_entry, opened, member))
        if opened.fileobj and opened.fileobj.tell() < opened.offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError  # it stops without the empty block that ends an archive


def _open_entry(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return archive.extractfile(member) or BytesIO()


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
