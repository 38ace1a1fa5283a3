"""What the collection holds. The database says so, and each machine's index follows it."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec
from sqlalchemy import delete
from sqlmodel import Session, col, select

from filingloop.answering.searching.passages import Passage, cut_passages
from filingloop.documents.questions import FilingNames
from filingloop.documents.trec import Row
from filingloop.jobs.fingerprints import passages_version
from filingloop.jobs.ingest import load_document, stored_copy
from filingloop.jobs.texts import kept_vectors
from filingloop.models.catalog import find_model
from filingloop.models.embedder import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from filingloop.models.texts.pooling import Pooler
from filingloop.retrieval import lucene
from filingloop.schemas.collection import Collected
from filingloop.schemas.errors import BadInput
from filingloop.schemas.filesystem import make_private_directory
from filingloop.schemas.model import Language, Task
from filingloop.store.database import in_parts
from filingloop.store.tables import CollectedFiling
from filingloop.store.workspace import Workspace

CORPUS_PART = ".corpus"  # ends the key of some rows of a corpus
_ENCODERS = {Language.ENGLISH: ENGLISH_ENCODER, Language.CHINESE: MULTILINGUAL_ENCODER}


def collected(workspace: Workspace) -> list[Collected]:
    with workspace.database.reading() as session:
        records = session.exec(
            select(CollectedFiling.record).order_by(col(CollectedFiling.source), col(CollectedFiling.content))
        )
        return list(map(msgspec.json.Decoder(Collected).decode, records))


def source_of(path: str, folder: str) -> str:
    """The same for one file, from whichever folder it is named."""
    return path if "://" in path else os.path.normpath(Path(folder, path))


def load_passages(workspace: Workspace, content: str) -> list[Passage]:
    """Cuts them unless this version has done so before."""
    if content.endswith(CORPUS_PART):
        rows = msgspec.msgpack.decode(stored_copy(workspace, content), type=list[Row])
        return [Passage(row.text or row.title, row.title, id=row.id) for row in rows]
    key = f"{content}.{passages_version()}"
    if stored := workspace.passages.get(key):
        return msgspec.msgpack.decode(stored, type=list[Passage])
    passages = cut_passages(load_document(workspace, content))
    workspace.passages.put(key, msgspec.msgpack.encode(passages))
    return passages


def pooler(language: Language, threads: int) -> Pooler:
    return Pooler(find_model(_ENCODERS[language], Task.EMBED), threads)


def vector_entries(workspace: Workspace, content: str, encoder: Pooler) -> list[lucene.Entry]:
    texts = [passage.whole for passage in load_passages(workspace, content)]
    encode = kept_vectors(workspace, encoder)
    return [lucene.Entry(vector=vector.tolist()) for part in in_parts(texts) for vector in encode(part)]


def index_folder(workspace: Workspace, *, of_vectors: bool = False) -> Path:
    make_private_directory(workspace.indexes)
    return workspace.indexes / passages_version() / ("vectors" if of_vectors else "terms")


def discard_indexes(workspace: Workspace, *, current_too: bool = False) -> None:
    """Those that another version of filingloop made."""
    for folder in workspace.indexes.glob("*"):
        if current_too or folder.name != passages_version():
            shutil.rmtree(folder, ignore_errors=True)


def drop_from_indexes(workspace: Workspace, contents: Collection[str]) -> None:
    for folder in (index_folder(workspace), index_folder(workspace, of_vectors=True)):
        if contents and folder.is_dir():
            with lucene.writing(folder) as writer:
                for content in contents:
                    writer.remove(content)


def remove_filings(workspace: Workspace, names: Iterable[str]) -> list[str]:
    """Each is a filing's path, or the end of just one's. Returns their paths."""
    with workspace.database.writing() as session:
        sources = sorted(set(session.exec(select(CollectedFiling.source))))
        known, meant = FilingNames(sources), []
        for name in names:
            if len(found := known.find(name)) != 1:
                cause = "fits several filings; give more of its path" if found else "is not in the collection"
                raise BadInput(f"{name!r} {cause}")
            meant.append(sources[found[0]])
        contents = [content for source in meant for content in contents_of(session, source)]
        forget(session, contents)
    drop_from_indexes(workspace, contents)
    return list(dict.fromkeys(meant))


def contents_of(session: Session, source: str) -> Iterator[str]:
    yield from session.exec(select(CollectedFiling.content).where(CollectedFiling.source == source)).all()


def forget(session: Session, contents: Iterable[str]) -> None:
    for part in in_parts(contents):
        session.exec(delete(CollectedFiling).where(col(CollectedFiling.content).in_(part)))
