"""Copies a batch's files into the store and its rows into the database, a part at a time, in flat memory."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlmodel import Session, SQLModel

from filingloop.documents.sources import Location, fetch
from filingloop.documents.trec import Row
from filingloop.jobs.fingerprints import content_key
from filingloop.schemas.errors import FilingloopError
from filingloop.schemas.prediction import Text
from filingloop.store.database import add_missing, in_parts, insert_missing
from filingloop.store.tables import Batch, BatchFiling, Unit
from filingloop.store.units import retry_failed
from filingloop.store.workspace import Workspace

_UPLOADS, _IN_FLIGHT = 16, 32_000_000  # at a time, and their bytes


class Input(NamedTuple):
    """A filing, or a part of a table."""

    path: str
    content: str  # its key in the file store; empty if it could not be fetched
    size: int
    texts: int = 0  # of a table's
    error: str = ""


class Inputs:
    """A list that is kept on disk."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._file, hashed = tempfile.TemporaryFile(), hashlib.sha256()  # noqa: SIM115 (it lives as long as this)
        self.count = 0
        for each in inputs:
            self._file.write(line := msgspec.json.encode(each) + b"\n")
            hashed.update(line)
            self.count += 1
        self.digest = hashed.hexdigest()

    def __iter__(self) -> Iterator[Input]:
        self._file.seek(0)
        yield from map(msgspec.json.Decoder(Input).decode, self._file)

    def __del__(self) -> None:
        self._file.close()


def in_sized_parts[Written: (Row, Text)](rows: Iterable[Written], characters: int) -> Iterator[list[Written]]:
    """A table's rows, as units of work. Even an empty row costs something."""
    part, size = [], 0
    for row in rows:
        part.append(row)
        if (size := size + len(row.text) + 10) >= characters:
            yield part
            part, size = [], 0
    if part:
        yield part


def store_filings(workspace: Workspace, locations: Iterable[Location]) -> Iterator[Input]:
    """Each is stored by the time that the last has been given. A server is sent several at once."""
    waiting: dict[str, bytes] = {}
    with ThreadPoolExecutor(_UPLOADS) as pool:
        each_of: Any = map if workspace.store.has_folders else pool.map
        for path, data, error in (source for location in locations for source in fetch(location)):
            yield Input(path, content := "" if error else content_key(data, path), len(data), error=error)
            waiting |= {content: data} if content else {}
            if len(waiting) >= 4 * _UPLOADS or sum(map(len, waiting.values())) > _IN_FLIGHT:
                list(each_of(workspace.filings.put, waiting, waiting.values()))
                waiting = {}
        list(each_of(workspace.filings.put, waiting, waiting.values()))


def queue_batch(
    workspace: Workspace,
    batch: Batch,
    questions: Sequence[SQLModel],
    inputs: Inputs,
    units_of: Callable[[Session, list[tuple[int, Input]]], list[dict[str, Any]]],
) -> None:
    """Workers begin on the first parts meanwhile. If this is cut short, the same request goes on with the rest."""
    with workspace.database.writing() as session:
        if known := session.get(Batch, batch.id):
            known.is_cancelled = False
            retry_failed(session, batch.id)
        else:
            batch.unqueued = inputs.count
            add_missing(session, [batch])
            add_missing(session, questions)
    for part in in_parts(islice(enumerate(inputs), inputs.count - (known or batch).unqueued, None)):
        with workspace.database.writing() as session:
            stored = session.get_one(Batch, batch.id)
            if stored.is_cancelled:
                raise FilingloopError(f"batch {batch.id} was cancelled")
            # Another submitter may be doing the same.
            if part := [(position, each) for position, each in part if position >= inputs.count - stored.unqueued]:
                filings = [
                    {
                        "batch_id": batch.id,
                        "position": at,
                        "path": path,
                        "content": content,
                        "error": error,
                        "texts": texts,
                    }
                    for at, (path, content, _, texts, error) in part
                ]
                insert_missing(session, BatchFiling, filings)
                insert_missing(session, Unit, units_of(session, part))
                stored.unqueued -= len(part)
