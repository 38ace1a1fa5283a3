"""The batch that adds filings to the collection: they are parsed, indexed, and if asked for, given vectors."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import count, groupby
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlmodel import Session, col, select

from filingloop.answering.searching.scope import company_of, names_of, year_of
from filingloop.documents.sources import Locations
from filingloop.documents.text import language_of
from filingloop.documents.trec import read_corpus
from filingloop.jobs import collection
from filingloop.jobs.fingerprints import digest, parser_version, passages_version
from filingloop.jobs.ingest import load_document
from filingloop.jobs.queueing import Input, Inputs, in_sized_parts, queue_batch, store_filings
from filingloop.jobs.status import find_batch
from filingloop.models.device import has_cuda
from filingloop.retrieval import lucene
from filingloop.schemas.collection import Collected, IngestRequest
from filingloop.store.database import in_parts, insert_missing, to_json
from filingloop.store.tables import Batch, BatchFiling, CollectedFiling, Stage, State, Unit
from filingloop.store.units import Lease, Units, new_unit
from filingloop.store.workspace import Workspace

BUNDLE_BYTES = 3_000_000  # that are indexed in one commit
DENSE_BYTES = 2_000_000  # of a corpus, up to which a CPU makes vectors by default. That takes a few minutes.
_PART_CHARACTERS = 200_000  # of a corpus's rows, that are stored together

_pooler = cache(collection.pooler)


def submit(workspace: Workspace, sources: Sequence[str], dense: bool | None, *, rebuild: bool = False) -> str:
    """The same request resumes its batch. With `rebuild`, all that the collection holds is indexed again."""
    with workspace.storing():
        kept = list(_held(workspace)) if rebuild or dense else []
        new = Inputs(_store(workspace, sources))
        inputs = Inputs(each for part in (kept, new) for each in part)
        request = IngestRequest(folder=str(Path.cwd()), is_dense=_is_dense(workspace, new) if dense is None else dense)
        batch = Batch(
            id=_batch_id(workspace, digest(inputs.digest, request, rebuild, passages_version())),
            submitted=time.time(),
            stage=Stage.INDEX,
            models=to_json(request),
            parser=parser_version(),
            filings=sum(1 for _ in groupby(each.path for each in inputs)),
            cells=inputs.count,
        )
        with workspace.database.reading() as session:
            is_new = session.get(Batch, batch.id) is None
        collection.discard_indexes(workspace, current_too=rebuild and is_new)
        queue_batch(workspace, batch, [], inputs, partial(_units, batch.id, request, rebuild))
    return batch.id


def _held(workspace: Workspace) -> Iterator[Input]:
    with workspace.database.reading() as session:
        rows = session.exec(select(CollectedFiling).order_by(col(CollectedFiling.source), col(CollectedFiling.content)))
        yield from (Input(row.source, row.content, row.size) for row in rows)


def _store(workspace: Workspace, sources: Iterable[str]) -> Iterator[Input]:
    corpora = ((source, read_corpus(Path(source).expanduser())) for source in dict.fromkeys(sources))
    for is_filing, group in groupby(corpora, lambda each: each[1] is None):
        if is_filing:
            yield from store_filings(workspace, Locations([source for source, _ in group], [workspace.folder]))
            continue
        parts = ((source, part) for source, rows in group for part in in_sized_parts(rows or [], _PART_CHARACTERS))
        for source, part in parts:
            data = msgspec.msgpack.encode(part)
            workspace.filings.put(content := hashlib.sha256(data).hexdigest() + collection.CORPUS_PART, data)
            yield Input(os.path.expanduser(source).encode(errors="replace").decode(), content, len(data))  # noqa: PTH111


def _is_dense(workspace: Workspace, new: Inputs) -> bool:
    """A collection goes on as it began. On a CPU, vectors take twenty times as long as parsing and indexing do."""
    if filings := collection.collected(workspace):
        return all(each.is_dense for each in filings)
    is_corpus = all(each.content.endswith(collection.CORPUS_PART) for each in new)
    return has_cuda() or (is_corpus and sum(each.size for each in new) <= DENSE_BYTES)


def _batch_id(workspace: Workspace, key: str) -> str:
    """A finished batch is not resumed, since its filings may have been removed from the collection since."""
    with workspace.database.reading() as session:
        for batch_id in (digest(key, number)[:12] for number in count()):
            known = session.get(Batch, batch_id)
            left = select(Unit.id).where(Unit.owner == batch_id, col(Unit.state).not_in((State.DONE, State.UNREADABLE)))
            if not known or known.unqueued or session.exec(left.limit(1)).first():
                return batch_id
    raise AssertionError


def _units(
    batch_id: str, request: IngestRequest, rebuild: bool, session: Session, inputs: list[tuple[int, Input]]
) -> list[dict[str, Any]]:
    """One for each distinct file that the collection lacks."""
    sizes = {each.content: each.size for _, each in inputs if each.content}
    known = session.exec(select(CollectedFiling.record).where(col(CollectedFiling.content).in_(sizes)))
    held = (msgspec.json.decode(record, type=Collected) for record in known)
    done = {each.content for each in held if each.is_dense >= request.is_dense and not rebuild}
    copies = Counter(each.content for _, each in inputs)
    return [
        new_unit(
            batch_id, Stage.INDEX if key.endswith(collection.CORPUS_PART) else Stage.INGEST, key, size, copies[key], []
        )
        for key, size in sizes.items()
        if key not in done
    ]


def index(workspace: Workspace, units: Sequence[Unit], lease: Lease) -> None:
    """The index is written first. A filing that is added to it again takes its own place there."""
    batch = find_batch(workspace, units[0].owner)
    request = msgspec.json.decode(batch.models, type=IngestRequest)
    with workspace.database.reading() as session:
        own = select(BatchFiling.content, BatchFiling.path).where(BatchFiling.batch_id == batch.id)
        named = own.where(col(BatchFiling.content).in_([unit.content for unit in units]))
        paths = dict(session.exec(named.order_by(col(BatchFiling.position).desc())).all())
    described = [_described(workspace, unit.content, paths[unit.content]) for unit in units]
    with lucene.writing(collection.index_folder(workspace)) as writer:
        for filing, entries in described:
            writer.add(filing.content, entries)
    outdated: list[str] = []
    with Units(workspace.database).finishing(lease, alone=True) as session:
        for unit, (filing, _) in zip(units, described, strict=True):
            source = collection.source_of(filing.document, request.folder)
            if known := session.get(CollectedFiling, filing.content):
                before = msgspec.json.decode(known.record, type=Collected)
                source, filing = known.source, replace(filing, document=before.document, is_dense=before.is_dense)
            session.merge(
                CollectedFiling(content=filing.content, source=source, size=unit.size, record=to_json(filing))
            )
            # A file that has changed takes the place of what it was.
            others = [each for each in collection.contents_of(session, source) if each != filing.content]
            current = {
                each
                for part in in_parts(others)
                for each, _ in session.exec(own.where(col(BatchFiling.content).in_(part)))
            }
            outdated += [each for each in others if each not in current and not known]
        collection.forget(session, outdated)
        following = [new_unit(batch.id, Stage.EMBED, unit.content, unit.size, unit.cells, []) for unit in units]
        insert_missing(session, Unit, following if request.is_dense else [])
    collection.drop_from_indexes(workspace, outdated)


def _described(workspace: Workspace, content: str, path: str) -> tuple[Collected, list[lucene.Entry]]:
    passages = collection.load_passages(workspace, content)
    opening = " ".join(passage.text for passage in passages[:20])
    language = language_of(opening)
    filing = Collected(content=content, document=path, language=language, passages=len(passages))
    if not content.endswith(collection.CORPUS_PART):
        document = load_document(workspace, content)
        about = {"company": company_of(document), "form": document.profile.form, "year": year_of(document)}
        filing = replace(filing, names=tuple(names_of(document, path)), pages=len(document.page_starts), **about)
    return filing, [passage.entry for passage in passages]


def embedded_bytes() -> int:
    """In one bundle"""
    return BUNDLE_BYTES if has_cuda() else _PART_CHARACTERS


def embed(workspace: Workspace, units: Sequence[Unit], lease: Lease, threads: int) -> None:
    with workspace.database.reading() as session:
        rows = [session.get(CollectedFiling, unit.content) for unit in units]
    filings = [msgspec.json.decode(row.record, type=Collected) for row in rows if row]
    entries = [collection.vector_entries(workspace, each.content, _pooler(each.language, threads)) for each in filings]
    with lucene.writing(collection.index_folder(workspace, of_vectors=True)) as writer:
        for filing, own in zip(filings, entries, strict=True):
            writer.add(filing.content, own)
    with Units(workspace.database).finishing(lease, alone=True) as session:
        for filing in filings:
            if row := session.get(CollectedFiling, filing.content):
                row.record = to_json(replace(filing, is_dense=True))
