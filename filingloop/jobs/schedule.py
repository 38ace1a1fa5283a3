"""What the scheduler does at each tick. All that it decides on is in the database, so any number may run."""

import logging
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec
from cronsim import CronSim, CronSimError
from msgspec.structs import replace
from sqlmodel import Session, col, select
from tzlocal import get_localzone

from filingloop.jobs.fingerprints import digest
from filingloop.jobs.model_names import check_name, text_subjects
from filingloop.jobs.models import record_of
from filingloop.jobs.pretraining.schedule import start_due_pretraining
from filingloop.jobs.train import choose_base, store_labels
from filingloop.jobs.training_labels import TEACHING, of_language, workspace_labels
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import Label
from filingloop.schemas.model import ANSWERING, Subject, Task
from filingloop.schemas.selection import PushRequest, Schedule
from filingloop.schemas.settings import Settings
from filingloop.schemas.training import TrainingRequest
from filingloop.store import registry
from filingloop.store.jobs import add_job, jobs_with_units
from filingloop.store.labels import of_subject
from filingloop.store.tables import Job, LabelState, Stage, State, StoredLabel
from filingloop.store.workspace import Workspace

log = logging.getLogger(__name__)


def next_retrain(schedule: Schedule) -> datetime:
    """Also checks the schedule."""
    if (
        not schedule.pull_seconds >= 1
        or min(schedule.queue_size, schedule.pretrain_filings, schedule.min_labels - 1) < 0
    ):
        raise BadInput(
            "the seconds between pulls and the least new labels must be 1 or more, and the queue size and the new"
            " filings 0 or more"
        )
    return _turn(schedule, datetime.now(UTC), last=False)


def sync(workspace: Workspace, settings: Settings, schedule: Schedule) -> None:
    """Pulls, and tops the queue up."""
    from filingloop.jobs.projects import connected, project_subjects  # the SDK is slow to load
    from filingloop.jobs.pull import pull, waiting
    from filingloop.jobs.push import MOST_TASKS, push

    if not schedule.queue_size and not project_subjects(workspace):
        return
    with connected(workspace, settings) as studio:
        if (pulled := pull(workspace, studio)).changed:
            faults = f"{len(pulled.conflicts)} conflicts, {len(pulled.invalid)} invalid"
            log.info("Pulled %d changes; there are %d labels (%s)", pulled.changed, pulled.labels, faults)
        for subject in project_subjects(workspace) or [Subject(Task.READ)]:
            room = min(schedule.queue_size - waiting(workspace, subject), MOST_TASKS)
            if subject.key not in pulled.gone and room > 0:
                pushed = push(workspace, studio, PushRequest(task=subject.task, model=subject.name, count=room))
                if pushed.sent:
                    log.info("Pushed %d tasks to %s", pushed.sent, pushed.url)


def start_due_training(workspace: Workspace, schedule: Schedule, now: datetime) -> list[str]:
    """Only the latest turn counts, so missed ones give one run. Its job is named after it, so it gives no more."""
    turn = _turn(schedule, now, last=True)
    started = start_due_pretraining(workspace, turn, schedule.pretrain_filings) if schedule.pretrain_filings else []
    with workspace.database.reading() as session:
        subjects = [*ANSWERING, *sorted(text_subjects(session))]
    for subject in subjects:
        job_id = digest(subject.key, turn.timestamp())[:12]
        with workspace.database.reading() as session:
            if not _is_due(session, subject, job_id, turn, schedule.min_labels):
                continue
        labels = of_language(workspace_labels(workspace, subject), subject)
        base, stored = choose_base(workspace, subject, None, labels), store_labels(workspace, labels)
        with workspace.database.writing() as session:
            if _is_due(session, subject, job_id, turn, schedule.min_labels):
                name = check_name(session, subject.task, subject.name or None, subject.language)
                request = TrainingRequest(
                    task=subject.task, name=name, language=subject.language, base=base, labels=stored, is_scheduled=True
                )
                if subject.name and (serving := registry.serving(session, subject)):
                    own = record_of(serving).request  # how it was last trained holds
                    request = replace(
                        request, semi_supervised=own.semi_supervised, tuning=own.tuning, annealing=own.annealing
                    )
                add_job(session, job_id, Stage.TRAIN, subject, request)
                log.info("Queued a retraining of %s, as job %s", name, job_id)
                started.append(job_id)
    return started


def _is_due(session: Session, subject: Subject, job_id: str, turn: datetime, least: int) -> bool:
    """Labels that were made after the turn wait for the next."""
    trainings = [
        each for each in jobs_with_units(session) if (each[0].stage, each[0].topic) == (Stage.TRAIN, subject.key)
    ]
    if session.get(Job, job_id) or any(unit.state in (State.READY, State.RUNNING) for _, unit in trainings):
        return False
    requests = ((job, unit, msgspec.json.decode(job.request, type=TrainingRequest)) for job, unit in trainings)
    last = next(
        (job.submitted for job, unit, request in requests if unit.state == State.DONE and not request.from_file), 0
    )
    new = select(StoredLabel.label).where(
        *(of_subject(subject) if subject.name else [col(StoredLabel.task).in_(TEACHING[subject.task])]),
        StoredLabel.state == LabelState.VALID,
        StoredLabel.stored > last,
        StoredLabel.labelled <= turn.timestamp(),
    )
    return len(of_language([msgspec.json.decode(each, type=Label) for each in session.exec(new)], subject)) >= least


def _turn(schedule: Schedule, now: datetime, *, last: bool) -> datetime:
    try:
        zone = ZoneInfo(schedule.timezone) if schedule.timezone else get_localzone()
    except (KeyError, ValueError, OSError) as error:
        raise BadInput(f"there is no time zone {schedule.timezone!r}; name one such as Asia/Shanghai") from error
    try:
        return next(CronSim(schedule.cron, now.astimezone(zone), reverse=last))
    except (CronSimError, StopIteration) as error:
        raise BadInput(f"{schedule.cron!r} is not a cron expression such as '0 2 * * *' ({error})") from error
