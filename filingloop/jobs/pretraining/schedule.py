"""Pre-trains again once enough new filings have come."""

import logging
from datetime import datetime

import msgspec
from msgspec.structs import replace
from sqlalchemy import func
from sqlmodel import Session, col, select

from filingloop.jobs.fingerprints import digest
from filingloop.jobs.model_names import check_name
from filingloop.jobs.pretraining.request import check_labels, choose_encoder, state_of, workspace_contents
from filingloop.jobs.train import store_labels
from filingloop.schemas.model import Task
from filingloop.schemas.training import Pretraining, TrainingRequest
from filingloop.store.jobs import add_job, jobs_with_units
from filingloop.store.tables import Batch, BatchFiling, Job, Stage, State
from filingloop.store.workspace import Workspace

log = logging.getLogger(__name__)


def start_due_pretraining(workspace: Workspace, turn: datetime, least: int) -> list[str]:
    """As the last one was asked for, with the workspace's filings beside its own texts; or else at the defaults."""
    job_id = digest(Task.EMBED, turn.timestamp())[:12]
    with workspace.database.reading() as session:
        jobs = [(job, unit) for job, unit in jobs_with_units(session) if job.topic.split()[:1] == [Task.EMBED]]
        if session.get(Job, job_id) or any(unit.state in (State.READY, State.RUNNING) for _, unit in jobs):
            return []
        done = (job for job, unit in jobs if unit.state == State.DONE)
        last = next(done, None)
        if _new_filings(session, last.submitted if last else 0, turn.timestamp()) < least:
            return []
        contents, usual = workspace_contents(session), check_name(session, Task.EMBED, None)
    if last:
        request = msgspec.json.decode(last.request, type=TrainingRequest)
    else:
        request = TrainingRequest(
            task=Task.EMBED, name=usual, base=choose_encoder(workspace, usual, None, contents), labels=""
        )
    labels = request.labels if request.from_file else store_labels(workspace, check_labels(workspace, None, log.info))
    given = tuple(dict.fromkeys([*request.unlabelled, *contents])) if request.unlabelled else ()
    plan = replace(request.pretraining or Pretraining(), corpus=state_of(contents))
    with workspace.database.writing() as session:
        if session.get(Job, job_id):
            return []
        request = replace(request, labels=labels, unlabelled=given, pretraining=plan, is_scheduled=True)
        add_job(session, job_id, Stage.TRAIN, request.subject, request)
    log.info("Queued a pre-training of %s, as job %s", request.name, job_id)
    return [job_id]


def _new_filings(session: Session, since: float, until: float) -> int:
    first = func.min(Batch.submitted)
    filings = (
        select(BatchFiling.content).join(Batch).where(BatchFiling.content != "").group_by(col(BatchFiling.content))
    )
    return session.exec(
        select(func.count()).select_from(filings.having(first > since, first <= until).subquery())
    ).one()
