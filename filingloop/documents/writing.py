"""Writing files that people open."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from filingloop.schemas.answer import REPORT_MARK
from filingloop.schemas.errors import BadInput, WriteError
from filingloop.schemas.filesystem import replace_durably

if TYPE_CHECKING:
    import polars as pl

REPORT_ENDINGS = (".html", ".htm")
# A spreadsheet would run text that starts so as a formula. A plain signed figure is not one.
_LOOKS_LIKE_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_PLAIN_FIGURE = r"^[+-]?[$€£]?[\d.,\s]*\d\s?(%|million|billion|thousand|(percentage|basis) points)?$|^-+$"
_GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\r])")


def check_writable(path: Path, what: str) -> None:
    """So that long work does not end on a path that cannot be written."""
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"the {what} cannot be written at {path}")


def is_report(path: Path) -> bool:
    """And not a filing in HTML."""
    if path.suffix.lower() in REPORT_ENDINGS:
        with suppress(OSError), path.open("rb") as file:
            return f'"generator" content="{REPORT_MARK}"'.encode() in file.read(200)
    return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields where to write. An earlier file at `path` stays whole until the new one is, which takes its permissions.

    Raises WriteError for an OSError, such as a full disk.
    """
    target = path.resolve()
    partial = target.with_name(f".{uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        previous = target.stat() if target.exists() else None
        if previous:
            partial.touch(mode=0o600)
        yield partial
        if previous:
            _copy_permissions(previous, partial)
        replace_durably(partial, target)
    except WriteError:
        raise
    except OSError as error:
        raise WriteError.from_cause(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(previous: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(previous.st_mode)
    try:
        os.chown(path, previous.st_uid if os.geteuid() == 0 else -1, previous.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG  # the file now has another group, which must not gain access
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        path.chmod(mode)


def write_csv(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            # Without the byte order mark, Excel garbles all but ASCII.
            _guarded(part).write_csv(file, include_bom=not number, include_header=not number)


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    import polars as pl  # it is slow to load, and a search has no other use for it

    guarded = (
        pl.when(pl.col(name).str.contains(_LOOKS_LIKE_FORMULA) & ~pl.col(name).str.contains(_PLAIN_FIGURE))
        .then("'" + pl.col(name))
        .otherwise(pl.col(name))
        .alias(name)
        for name, kind in frame.schema.items()
        if kind == pl.String
    )
    return frame.with_columns(guarded)


def unguarded(text: str) -> str:
    """Without the apostrophe that `write_csv` put before it."""
    return _GUARD.sub("", text)
