"""Jobs that are not batches. Each is one unit, so it has the same leases and attempts."""

import time

from sqlalchemy import update
from sqlmodel import Session, col, select

from filingloop.schemas.model import Subject
from filingloop.store.database import to_json
from filingloop.store.tables import Job, Stage, State, Unit
from filingloop.store.units import retry_failed


def add_job(session: Session, job_id: str, stage: Stage, subject: Subject, request: object) -> None:
    """A job that is there already is left to go on, or given another chance if it failed."""
    if session.get(Job, job_id):
        retry_failed(session, job_id, unreadable_too=True)
        return
    session.add(Job(id=job_id, stage=stage, topic=subject.key, submitted=time.time(), request=to_json(request)))
    session.add(Unit(owner=job_id, stage=stage, content="", questions=[], cells=1, size=1))


def jobs_with_units(session: Session, job_id: str | None = None) -> list[tuple[Job, Unit]]:
    """The newest first."""
    # Naming every state lets the index be used.
    query = select(Job, Unit).where(Unit.owner == Job.id, col(Unit.state).in_(State))
    query = query if job_id is None else query.where(Job.id == job_id)
    return list(session.exec(query.order_by(col(Job.submitted).desc())))


def update_job(session: Session, job_id: str, **values: str) -> None:
    session.exec(update(Job).where(col(Job.id) == job_id).values(**values))
