"""Work units and their leases.

    ready -> running -> done | unreadable
               |-> ready    handed back; or, after a pause, it crashed and has attempts left
               '-> failed   it has none left

A unit's results and its "done" commit together, and only while it holds the lease. So a message that is lost or
repeated, or a worker that wakes up late, costs time and never data.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, case, update
from sqlmodel import Session, col, select

from filingloop.store.database import Database
from filingloop.store.tables import JOB_STAGES, Batch, Stage, State, Unit

MOST_ATTEMPTS = 3
MOST_BUNDLED = 100
PAUSES = {1: 2.0, 2: 10.0}  # seconds, after each failed attempt
OUTAGE_PAUSE = 5.0
CRASHED = "it crashed its worker, or used up the memory"
COPY_LOST = "its stored copy is missing or damaged, and the original was not found; run the same command again"
_BRIEFLY = 5  # seconds, for a transaction of a statement or two
_IS_RUNNING = col(Unit.state) == State.RUNNING


class LeaseLost(Exception):
    """The units were cancelled, or given to another worker, so this one's results are dropped."""


@dataclass(frozen=True)
class Lease:
    id: str  # no two claims share one, even for the same message
    worker: str
    seconds: float


class Units:
    def __init__(self, database: Database, only: str | None = None) -> None:
        """With `only`, no other batch's or job's units are claimed."""
        self._database, self._only = database, only
        self._last_served: dict[Stage, str] = {}
        self._avoided: dict[str, float] = {}

    def claim(self, stage: Stage, lease: Lease, size: int) -> list[Unit]:
        """A bundle of one owner's ready units, of about this size in all. Batches take turns.

        Jobs go in their order, since a ranker's training depends on the reader's that was queued before it.
        """
        with self._database.writing(within=_BRIEFLY) as session:
            ready = select(Unit.id, Unit.owner, Unit.attempts, Unit.size).where(*self._is_due(stage))
            is_job = stage in JOB_STAGES
            ready = ready.order_by(*[col(Unit.owner)] * (not is_job), col(Unit.id)).with_for_update(skip_locked=True)
            last = self._last_served.get(stage, "")
            following = ready if is_job or self._only else ready.where(Unit.owner > last)
            if not (first := session.exec(following.limit(1)).first() or session.exec(ready.limit(1)).first()):
                return []
            first_id, owner, has_failed, total = first
            ids, self._last_served[stage] = [first_id], owner
            # A unit that has failed before goes alone, so that one bad file takes no other down with it.
            others = ready.where(Unit.owner == owner, col(Unit.id) > first_id).limit(MOST_BUNDLED - 1)
            for unit_id, _, attempts, weight in session.exec(others).all() if total < size and not has_failed else ():
                if attempts or (total := total + weight) > size:
                    break
                ids.append(unit_id)
            held = {"worker": lease.worker, "lease": lease.id, "lease_until": self._database.now + lease.seconds}
            claimed = update(Unit).where(col(Unit.id).in_(ids))
            session.connection().execute(claimed.values(state=State.RUNNING, attempts=col(Unit.attempts) + 1, **held))
            return list(session.exec(select(Unit).where(Unit.lease == lease.id).order_by(col(Unit.id))))

    def avoid(self, owner: str, seconds: float) -> None:
        """Leaves an owner's units to other workers for a while."""
        self._avoided[owner] = time.monotonic() + seconds

    def is_due(self, stage: Stage) -> bool:
        """Whether there is something to claim."""
        with self._database.reading() as session:
            due = select(Unit.id).where(*self._is_due(stage)).order_by(col(Unit.owner), col(Unit.id))
            return session.exec(due.limit(1)).first() is not None

    def renew(self, lease: Lease) -> bool:
        """Whether it is still held."""
        renewal = update(Unit).where(col(Unit.lease) == lease.id).values(lease_until=self._database.now + lease.seconds)
        with self._database.writing(within=_BRIEFLY) as session:
            return bool(session.connection().execute(renewal).rowcount)

    @contextmanager
    def finishing(self, lease: Lease, *, alone: bool = False) -> Iterator[Session]:
        """The transaction that stores the results of the lease's units. One that only adds rows is not `alone`."""
        with self._database.writing(within=None if alone else lease.seconds) as session:
            if not _release(session, col(Unit.lease) == lease.id, state=State.DONE, error="", until=self._database.now):
                raise LeaseLost
            yield session

    def fail(self, worker: str, cause: str, *, message: str = "", hung: bool = False) -> None:
        """What a worker holds, or what it claimed for one message.

        A unit that hung on its own is not tried again, as each try costs the whole time limit.
        """
        held = _IS_RUNNING & (col(Unit.worker) == worker) & col(Unit.lease).startswith(message)
        with self._database.writing(within=_BRIEFLY) as session:
            is_final = hung and len(session.exec(select(Unit.id).where(held).limit(2)).all()) == 1
            _release(session, held, error=cause, **({"state": State.FAILED} if is_final else self._after_failure()))

    def refuse(self, lease: Lease, cause: str) -> None:
        """For work that cannot be done, however often it is tried."""
        with self._database.writing(within=_BRIEFLY) as session:
            _release(session, col(Unit.lease) == lease.id, state=State.UNREADABLE, error=cause)

    def postpone(self, lease: Lease, cause: str) -> None:
        """For an outage, which is not the units' fault and so costs no attempt."""
        self._hand_back(col(Unit.lease) == lease.id, error=cause, until=self._database.now + OUTAGE_PAUSE)

    def hand_back(self, worker: str) -> None:
        """Frees a stopped worker's units. Being stopped costs no attempt either."""
        self._hand_back(_IS_RUNNING & (col(Unit.worker) == worker))

    def expire(self) -> None:
        late = select(Unit.id).where(_IS_RUNNING, col(Unit.lease_until) < self._database.now)
        with self._database.reading() as session:
            if not session.exec(late.limit(1)).first():
                return
        with self._database.writing(within=_BRIEFLY) as session:
            unlocked = col(Unit.id).in_(late.with_for_update(skip_locked=True))
            _release(session, unlocked, error="its worker stopped responding", **self._after_failure())

    def is_running(self, *stages: Stage) -> bool:
        live = select(Unit.id).where(_IS_RUNNING, col(Unit.lease_until) > self._database.now)
        with self._database.reading() as session:
            return session.exec(live.where(col(Unit.stage).in_(stages)).limit(1)).first() is not None

    def cancel(self, owner: str) -> int:
        """Returns how many units were left. A unit that finishes meanwhile may line up others, so it looks again."""
        count, left = 0, (col(Unit.owner) == owner) & col(Unit.state).in_((State.READY, State.RUNNING))
        while True:
            with self._database.writing() as session:
                session.exec(
                    update(Batch).where(col(Batch.id) == owner, col(Batch.unqueued) > 0).values(is_cancelled=True)
                )
                count += _release(session, left, state=State.CANCELLED, error="it was cancelled")
                if not session.exec(select(Unit.id).where(left).limit(1)).first():
                    return count

    def _is_due(self, stage: Stage) -> list[ColumnElement[bool]]:
        # As a difference, or SQLite takes the index that has the time in it, and sorts the whole batch for each claim.
        is_past_pause = col(Unit.lease_until) - self._database.now <= 0
        due = [col(Unit.state) == State.READY, col(Unit.stage) == stage, is_past_pause]
        due += [col(Unit.owner) != owner for owner, until in self._avoided.items() if until > time.monotonic()]
        return [*due, col(Unit.owner) == self._only] if self._only else due

    def _hand_back(self, which: ColumnElement[bool], **values: Any) -> None:
        with self._database.writing(within=_BRIEFLY) as session:
            _release(session, which, state=State.READY, attempts=col(Unit.attempts) - 1, **values)

    def _after_failure(self) -> dict[str, Any]:
        return {
            "state": case((col(Unit.attempts) >= MOST_ATTEMPTS, State.FAILED.value), else_=State.READY.value),
            "until": self._database.now + case(PAUSES, value=col(Unit.attempts), else_=0.0),
        }


def new_unit(owner: str, stage: Stage, content: str, size: int, cells: int, questions: list[int]) -> dict[str, Any]:
    """For `insert_missing`."""
    return {"owner": owner, "stage": stage, "content": content, "size": size, "cells": cells, "questions": questions}


def mark_unreadable(session: Session, unit: Unit, cause: str) -> None:
    _release(session, col(Unit.id) == unit.id, state=State.UNREADABLE, error=cause)


def retry_failed(session: Session, owner: str, *, unreadable_too: bool = False) -> int:
    """And those that were cancelled, or whose stored copy was lost and may be back. Returns how many."""
    states = [State.FAILED, State.CANCELLED, *[State.UNREADABLE] * unreadable_too]
    is_copy_lost = (col(Unit.state) == State.UNREADABLE) & (col(Unit.error) == COPY_LOST)
    given_up = (col(Unit.owner) == owner) & (col(Unit.state).in_(states) | is_copy_lost)
    if count := _release(session, given_up, state=State.READY, attempts=0, error=""):
        session.exec(update(Batch).where(col(Batch.id) == owner).values(chances=""))
    return count


def _release(session: Session, which: ColumnElement[bool], *, until: Any = 0, **values: Any) -> int:
    released = update(Unit).where(which).values(lease=None, worker="", lease_until=until, **values)
    return session.connection().execute(released).rowcount
