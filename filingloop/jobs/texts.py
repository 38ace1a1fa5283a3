"""The texts in filings and tables, as classifiers, scorers and taggers are given them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
from sqlalchemy import update
from sqlmodel import Session, col, select

from filingloop.documents.records import NoHeader, file_kind, read_records
from filingloop.documents.sentences import split_sentences
from filingloop.documents.sources import Locations
from filingloop.documents.writing import unguarded
from filingloop.jobs.fingerprints import digest
from filingloop.jobs.ingest import load_document, stored_copy
from filingloop.jobs.queueing import Input, in_sized_parts, store_filings
from filingloop.jobs.runtimes import get_local_runtime
from filingloop.models.conversion import runtime
from filingloop.models.texts.pooling import Encode, Pooler, Vectors
from filingloop.schemas.document import Range
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.prediction import Split, Text
from filingloop.store.database import add_missing, in_parts, insert_missing
from filingloop.store.tables import StoredVector, TextSource
from filingloop.store.workspace import Workspace

PART_CHARACTERS = 20_000  # of a table's rows, that are stored and worked on together
_PART = ".texts"
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


def store_inputs(workspace: Workspace, sources: Iterable[str]) -> Iterator[Input]:
    tables = ((source, _table(Path(source).expanduser())) for source in dict.fromkeys(sources))
    for is_filing, group in groupby(tables, lambda each: each[1] is None):
        if is_filing:
            yield from store_filings(workspace, Locations([source for source, _ in group], [workspace.folder]))
        else:
            parts = ((source, part) for source, texts in group for part in in_sized_parts(texts or (), PART_CHARACTERS))
            yield from (_store_part(workspace, source, part) for source, part in parts)


def store_all(workspace: Workspace, sources: Iterable[str], *, parse: bool = True) -> list[Input]:
    """For a training, which must not go on without a file that it was given. `parse` also tries each filing now."""
    inputs = list(store_inputs(workspace, sources))
    check_inputs(workspace, inputs, parse=parse)
    return inputs


def check_inputs(workspace: Workspace, inputs: Sequence[Input], *, parse: bool = True) -> None:
    """Raises BadInput for the first that cannot be fetched or parsed. The parses are stored for the training."""
    for source in inputs:
        if source.error:
            raise BadInput(f"{source.path}: {source.error}")
    filings = [source for source in inputs if parse and not is_table_part(source.content)]
    for filing in filings:
        try:
            load_document(workspace, filing.content)
        except UnreadableFiling as error:
            raise BadInput(f"{filing.path}: {error}") from error


def _table(path: Path) -> list[Text] | None:
    """None for a filing, which a workbook with no column of texts is."""
    if file_kind(path) not in _TABLES or not path.exists():
        return None
    try:
        records = read_records(path, "text")
    except NoHeader:
        if file_kind(path) == ".xlsx":
            return None
        raise
    if not any(record.get("text") for record in records):
        raise BadInput(f"{path} has no rows with a `text`")
    return [
        Text(
            unguarded(record.get("text")).encode(errors="replace").decode(), unguarded(record.fields.get("id", f"{n}"))
        )
        for n, record in enumerate(records, 1)
    ]


def _store_part(workspace: Workspace, path: str, texts: list[Text]) -> Input:
    data = msgspec.msgpack.encode(texts)
    workspace.filings.put(content := hashlib.sha256(data).hexdigest() + _PART, data)
    return Input(path.encode(errors="replace").decode(), content, sum(len(each.text) for each in texts), len(texts))


def is_table_part(content: str) -> bool:
    return content.endswith(_PART)


def load_texts(workspace: Workspace, content: str, split: Split) -> list[Text]:
    """A table's rows are never split."""
    if is_table_part(content):
        return msgspec.msgpack.decode(stored_copy(workspace, content), type=list[Text])
    document = load_document(workspace, content)
    places: Sequence[Range] = [Range(0, len(document.text))] if split is Split.FILING else document.paragraphs
    if split is Split.SENTENCE:
        places = [sentence for each in places for sentence in split_sentences(document.text, each.start, each.end)]
    texts = [Text(document.slice(each), page=document.page_at(each.start), start=each.start) for each in places]
    return [text for text in texts if text.text.strip()]


def note_sources(session: Session, model: str, inputs: Iterable[Input], split: Split) -> None:
    """The latest way in which a filing was split stands."""
    for part in in_parts(each for each in inputs if each.content):
        rows = [{"model": model, "content": each.content, "split": split, "path": each.path} for each in part]
        insert_missing(session, TextSource, rows)
        known = update(TextSource).where(col(TextSource.model) == model, col(TextSource.split) != split)
        session.exec(known.where(col(TextSource.content).in_([each.content for each in part])).values(split=split))


def kept_vectors(workspace: Workspace, pooler: Pooler) -> Encode:
    """Encodes each text once in a workspace."""
    key = partial(digest, pooler.version.revision, runtime(), get_local_runtime())

    def encode(texts: Sequence[str]) -> Vectors:
        keys = {text: key(text) for text in texts}
        with workspace.database.reading() as session:
            query = select(StoredVector.key, StoredVector.vector)
            found = {
                name: vector
                for part in in_parts(keys.values())
                for name, vector in session.exec(query.where(col(StoredVector.key).in_(part)))
            }
        if new := [text for text, name in keys.items() if name not in found]:
            made = {keys[text]: vector.tobytes() for text, vector in zip(new, pooler.encode(new), strict=True)}
            with workspace.database.writing(within=30) as session:
                add_missing(session, [StoredVector(key=name, vector=vector) for name, vector in made.items()])
            found |= made
        return np.frombuffer(b"".join(found[keys[text]] for text in texts), np.float16).reshape(len(texts), -1)

    return encode
