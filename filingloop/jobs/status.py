"""How far each batch and job has come."""

from collections import Counter
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import func
from sqlmodel import Session, col, select

from filingloop.jobs.drift import drift_warnings
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.status import BatchStatus, Failure, JobStatus, StageStatus
from filingloop.store.jobs import jobs_with_units
from filingloop.store.tables import Batch, BatchFiling, BatchQuestion, Stage, State, Unit
from filingloop.store.workers import live_workers
from filingloop.store.workspace import Workspace

MOST_FAILURES = 1_000  # that a status lists; the sheet has all
_LEFT = (State.READY, State.RUNNING)
FAILED = (State.UNREADABLE, State.FAILED)
_RECENT = 120  # seconds, over which a rate is taken


def find_batch(workspace: Workspace, batch_id: str) -> Batch:
    with workspace.database.reading() as session:
        if batch_id.isprintable() and (batch := session.get(Batch, batch_id)):
            return batch
    raise BadInput(f"there is no batch {batch_id!r} in this workspace; `filingloop status` lists them")


def all_statuses(workspace: Workspace) -> list[BatchStatus]:
    """The newest first."""
    with workspace.database.reading() as session:
        ids = session.exec(select(Batch.id).order_by(col(Batch.submitted))).all()
    return [batch_status(workspace, batch_id) for batch_id in ids][::-1]


def batch_status(workspace: Workspace, batch_id: str) -> BatchStatus:
    batch = find_batch(workspace, batch_id)
    with workspace.database.reading() as session:
        status = _status(session, session.get_one(Batch, batch_id), session.exec(select(workspace.database.now)).one())
    if status.left:
        return replace(status, workers=live_workers(workspace.database, batch_id))
    has_answers = batch.stage == Stage.ANSWER and not status.cancelled
    return replace(status, drift=drift_warnings(workspace, batch)) if has_answers else status


def job_statuses(workspace: Workspace, job_id: str | None = None) -> list[JobStatus]:
    """The newest first."""
    states: dict[str, Literal["waiting", "running", "done", "cancelled"]] = {
        State.READY: "waiting",
        State.RUNNING: "running",
        State.DONE: "done",
        State.CANCELLED: "cancelled",
    }
    with workspace.database.reading() as session:
        return [
            JobStatus(
                job=job.id,
                kind=f"{job.stage} {job.topic}",
                submitted=datetime.fromtimestamp(round(job.submitted), UTC),
                state=states.get(unit.state) or "failed",
                note=job.progress if unit.state == State.RUNNING else unit.error or job.progress,
            )
            for job, unit in jobs_with_units(session, job_id)
        ]


def cells_left(workspace: Workspace, batch_id: str) -> int:
    """Of those that have been queued."""
    left = select(func.sum(Unit.cells)).where(Unit.owner == batch_id, col(Unit.state).in_(_LEFT))
    with workspace.database.reading() as session:
        return session.exec(left).one() or 0


def holdup(session: Session, owner: str) -> str:
    """Why some units wait for another try."""
    paused = select(Unit.error).where(Unit.owner == owner, Unit.state == State.READY, Unit.lease_until > 0)
    return session.exec(paused.limit(1)).first() or ""


def check_submitted(batch: Batch) -> None:
    if batch.unqueued:
        raise FilingloopError(f"batch {batch.id} is not wholly submitted; if that was cut short, submit it again")


def check_finished(workspace: Workspace, batch: Batch) -> None:
    check_submitted(batch)
    if left := cells_left(workspace, batch.id):
        raise FilingloopError(
            f"batch {batch.id} has {left:,} of {batch.cells:,} cells still to do; `filingloop worker` works on them"
        )


def _status(session: Session, batch: Batch, now: float) -> BatchStatus:
    tally = select(Unit.state, Unit.stage, func.sum(Unit.cells)).where(Unit.owner == batch.id)
    cells = Counter(
        {
            (state, stage): count
            for state, stage, count in session.exec(tally.group_by(col(Unit.state), col(Unit.stage)))
        }
    )

    def count(states: tuple[State, ...], *stages: Stage) -> int:
        return sum(cells[state, stage] for state in states for stage in stages or Stage)

    stages, later = [], Stage(batch.stage)
    passed = [Stage.INGEST, later, *[Stage.EMBED] * bool(count(tuple(State), Stage.EMBED))]
    for number, stage in enumerate(passed, 1):
        left, rate = count(_LEFT, *passed[:number]), _rate(session, batch.id, stage, now)
        stages.append(
            StageStatus(
                stage=stage,
                done=cells[State.DONE, stage],
                running=cells[State.RUNNING, stage],
                waiting=left - cells[State.RUNNING, stage],
                failed=count(FAILED, stage),
                rate=round(rate, 2) if left else 0,
                seconds_left=round(left / rate) if left and rate else None,
            )
        )
    unfetched, failures = _failures(session, batch, has_failed=bool(count(FAILED)))
    failed, cancelled = count(FAILED) + unfetched, count((State.CANCELLED,))
    # Until all is queued, cells that have no unit cannot be told from those that were answered before.
    done = cells[State.DONE, later] if batch.unqueued else batch.cells - count(_LEFT) - failed - cancelled
    if batch.is_cancelled:
        cancelled = batch.cells - done - failed
    states: dict[Literal["submitting", "running", "waiting", "cancelled", "done"], int] = {
        "submitting": batch.unqueued and not batch.is_cancelled,
        "running": count((State.RUNNING,)),
        "waiting": count(_LEFT),
        "cancelled": cancelled,
        "done": 1,
    }
    return BatchStatus(
        batch=batch.id,
        submitted=datetime.fromtimestamp(round(batch.submitted), UTC),
        state=next(state for state, holds in states.items() if holds),
        filings=batch.filings,
        cells=batch.cells,
        done=done,
        failed=failed,
        cancelled=cancelled,
        failures=failures,
        stages=stages,
        seconds_left=stages[-1].seconds_left,
        holdup=holdup(session, batch.id),
    )


def _rate(session: Session, batch_id: str, stage: Stage, now: float) -> float:
    """Cells a second, since the first of the recent bundles was finished."""
    finished = col(Unit.lease_until)
    own = [col(Unit.owner) == batch_id, col(Unit.state) == State.DONE, col(Unit.stage) == stage]
    if not (first := session.exec(select(func.min(finished)).where(*own, finished > now - _RECENT)).one()):
        return 0
    return (session.exec(select(func.sum(Unit.cells)).where(*own, finished > first)).one() or 0) / max(now - first, 1)


def _failures(session: Session, batch: Batch, *, has_failed: bool) -> tuple[int, list[Failure]]:
    """Also returns the number of cells whose files could not be fetched."""
    filings = select(BatchFiling.position, BatchFiling.path, BatchFiling.error).where(BatchFiling.batch_id == batch.id)
    found, unfetched = {}, 0
    if missing := session.exec(filings.where(BatchFiling.content == "")).all():
        asked = Counter(session.exec(select(BatchQuestion.filing).where(BatchQuestion.batch_id == batch.id)))
        for position, path, error in missing:
            if cells := asked[None] + asked[position] + (batch.stage != Stage.ANSWER):
                found[position], unfetched = Failure(path, error), unfetched + cells
    if has_failed:
        broken = select(BatchFiling.position, BatchFiling.path, Unit.error).where(BatchFiling.content == Unit.content)
        broken = broken.where(BatchFiling.batch_id == batch.id, Unit.owner == batch.id, col(Unit.state).in_(FAILED))
        found |= {
            position: Failure(path, error)
            for position, path, error in session.exec(broken.order_by(col(BatchFiling.position)).limit(MOST_FAILURES))
        }
    return unfetched, [found[position] for position in sorted(found)[:MOST_FAILURES]]
