"""Removes old batches, and then whatever nothing refers to. Labels and their filings always stay."""

import time
from collections.abc import Iterator, Sequence

import msgspec
from sqlalchemy import delete
from sqlmodel import Session, col, select

from filingloop.jobs.fingerprints import parser_version, passages_version
from filingloop.jobs.models import record_of
from filingloop.jobs.status import cells_left, find_batch
from filingloop.jobs.train import load_labels
from filingloop.schemas.errors import BadInput
from filingloop.schemas.status import Removed
from filingloop.schemas.training import TrainingRequest
from filingloop.store import registry
from filingloop.store.database import in_parts
from filingloop.store.tables import (
    Batch,
    BatchFiling,
    BatchQuestion,
    CollectedFiling,
    FilingProfile,
    Job,
    Review,
    Stage,
    StoredAnswer,
    StoredLabel,
    StoredReadings,
    StoredVector,
    TextSource,
    Unit,
)
from filingloop.store.workspace import Workspace

_DAY = 24 * 3600


def remove(workspace: Workspace, batch_ids: Sequence[str], older_than: float | None) -> Removed:
    """`older_than` is in days, and spares the batches that are unfinished."""
    if older_than is not None and not older_than >= 0:
        raise BadInput("the age must be 0 days or more")
    with workspace.database.lock("store"):
        workspace.check_settings()
        for batch in (find_batch(workspace, each) for each in batch_ids):
            if cells_left(workspace, batch.id):
                raise BadInput(f"batch {batch.id} is not finished; `filingloop cancel {batch.id}` comes first")
        with workspace.database.reading() as session:
            old = select(Batch.id).where(Batch.submitted < time.time() - (older_than or 0) * _DAY)
            old = old.where((col(Batch.unqueued) == 0) | col(Batch.is_cancelled))
            aged = [] if older_than is None else session.exec(old.order_by(col(Batch.submitted))).all()
        doomed = list(dict.fromkeys([*batch_ids, *(each for each in aged if not cells_left(workspace, each))]))
        taught = _taught(workspace)
        for batch_id in doomed:
            _remove_batch(workspace, batch_id, taught)
        prefixes = workspace.filings.prefixes() | workspace.documents.prefixes() | workspace.passages.prefixes()
        sizes = [size for prefix in sorted(prefixes) for size in _collect(workspace, prefix, taught)]
    return Removed(batches=doomed, files=len(sizes), bytes=sum(sizes))


def _remove_batch(workspace: Workspace, batch_id: str, taught: set[str]) -> None:
    with workspace.database.writing() as session:
        batch = session.get_one(Batch, batch_id)
        if batch.readings:
            own = select(BatchFiling.content).where(BatchFiling.batch_id == batch_id)
            others = select(BatchFiling.content).where(BatchFiling.batch_id != batch_id)
            unused = select(TextSource.content).where(col(TextSource.content).in_(own.except_(others)))
            for part in in_parts(set(session.exec(unused)) - taught):
                session.exec(delete(TextSource).where(col(TextSource.content).in_(part)))
            # A vector does not say which file it came from, and is only a cache.
            session.exec(delete(StoredVector))
        session.exec(delete(Unit).where(col(Unit.owner) == batch_id))
        session.exec(delete(BatchQuestion).where(col(BatchQuestion.batch_id) == batch_id))
        session.exec(delete(BatchFiling).where(col(BatchFiling.batch_id) == batch_id))
        session.delete(batch)


def _taught(workspace: Workspace) -> set[str]:
    """The filings that labels, tasks in Label Studio, trainings and their versions need."""
    with workspace.database.reading() as session:
        contents = {
            *session.exec(select(StoredLabel.content).distinct()),
            *session.exec(select(Review.content).distinct()),
        }
        jobs = session.exec(select(Job.request).where(Job.stage == Stage.TRAIN))
        requests = [msgspec.json.decode(each, type=TrainingRequest) for each in jobs]
        label_sets = {
            *(each.labels for each in requests),
            *(record_of(each).labels for each in registry.versions(session)),
        }
    contents.update(content for request in requests for content in request.unlabelled)
    contents.update(content for each in requests if each.pretraining for content in each.pretraining.general)
    return contents | {label.content for key in label_sets for label in load_labels(workspace, key)}


def _collect(workspace: Workspace, prefix: str, taught: set[str]) -> Iterator[int]:
    """Among the keys with one prefix, so that memory stays flat. Yields the size of each file that it removes."""
    filings = workspace.filings.sizes(prefix)
    with workspace.database.writing() as session:
        kept = _referred_to(session, list(filings)) | taught
        gone = [content for content in filings if content not in kept]
        for part in in_parts(gone):
            for table in (FilingProfile, StoredReadings, StoredAnswer):
                session.exec(delete(table).where(col(table.content).in_(part)))
        unasked = col(StoredAnswer.question_key).not_in(select(BatchQuestion.key))
        for part in in_parts(kept.intersection(filings)):
            session.exec(delete(StoredAnswer).where(col(StoredAnswer.content).in_(part), unasked))
    workspace.filings.remove(prefix, gone)
    yield from map(filings.__getitem__, gone)
    for files, version in ((workspace.documents, parser_version()), (workspace.passages, passages_version())):
        # A half-written one may be a worker's at this moment; its unit is then tried again.
        sizes = files.sizes(prefix)
        stale = [key for key in sizes if (content := key.removesuffix(f".{version}")) == key or content not in kept]
        files.remove(prefix, stale)
        yield from map(sizes.__getitem__, stale)


def _referred_to(session: Session, contents: Sequence[str]) -> set[str]:
    return {
        content
        for part in in_parts(contents)
        for table in (BatchFiling, TextSource, CollectedFiling)
        for content in session.exec(select(table.content).where(col(table.content).in_(part)))
    }
