"""The tasks. Each claims a bundle of units, keeps its lease alive, and runs the job."""

import errno
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from uuid import uuid4

from billiard.exceptions import TimeLimitExceeded, WorkerLostError
from celery import Task, signals

from filingloop.schemas.errors import FilingloopError, ModelUnavailable, Unavailable
from filingloop.schemas.secrets import cause_of
from filingloop.schemas.settings import Settings
from filingloop.store.tables import JOB_STAGES, Stage, Unit
from filingloop.store.units import CRASHED, Lease, LeaseLost, Units
from filingloop.store.workspace import Workspace
from filingloop.worker import logs
from filingloop.worker.broker import TICK, make_app, wake
from filingloop.worker.plan import Plan

Work = Callable[[Workspace, Sequence[Unit], Lease], None]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_PAUSE_SECONDS = 1  # of a process that has met an outage
_AVOID_SECONDS = 60

log = logging.getLogger(__name__)
settings, plan = Settings(), Plan.from_environment()
logs.set_up(settings.log_format, plan.name)
signals.setup_logging.connect(lambda **_: None, weak=False)  # which keeps Celery from setting up its own
app = make_app(plan.broker(settings))
app.conf.include = [__name__]  # for the spawned children


@cache
def workspace() -> Workspace:
    return Workspace(settings.workspace)


@cache
def units() -> Units:
    return Units(workspace().database, plan.owner)


# The jobs are imported by the children alone, and each only if its queue is served.


@app.task(name=f"filingloop.{Stage.INGEST}", bind=True, time_limit=settings.parse_seconds)
def ingest(task: Task) -> None:
    from filingloop.jobs import ingest as job

    with _outages():
        idle = [stage for stage in (Stage.ANSWER, Stage.PREDICT, Stage.INDEX) if not units().is_due(stage)]
        _work(task, Stage.INGEST, job.BUNDLE_BYTES, job.ingest)
        for stage in filter(units().is_due, idle):
            wake(app, stage)


@app.task(name=f"filingloop.{Stage.ANSWER}", bind=True)
def answer(task: Task) -> None:
    from filingloop.jobs import answer as job

    _work(task, Stage.ANSWER, job.bundle_questions(), partial(job.answer, threads=plan.threads))


@app.task(name=f"filingloop.{Stage.PREDICT}", bind=True)
def predict(task: Task) -> None:
    from filingloop.jobs import predict as job

    _work(task, Stage.PREDICT, job.bundle_characters(), partial(job.predict, threads=plan.threads))


@app.task(name=f"filingloop.{Stage.INDEX}", bind=True)
def index(task: Task) -> None:
    from filingloop.jobs import index as job

    _work(task, Stage.INDEX, job.BUNDLE_BYTES, job.index)


@app.task(name=f"filingloop.{Stage.EMBED}", bind=True)
def embed(task: Task) -> None:
    from filingloop.jobs import index as job

    _work(task, Stage.EMBED, job.embedded_bytes(), partial(job.embed, threads=plan.threads))


@app.task(name=f"filingloop.{Stage.TRAIN}", bind=True)
def train(task: Task) -> None:
    def job(opened: Workspace, bundle: Sequence[Unit], lease: Lease) -> None:
        from filingloop.jobs.retrain import retrain  # once the job is claimed, as torch is slow to load

        retrain(opened, bundle, lease, plan.threads)

    _work(task, Stage.TRAIN, 1, job)


@app.task(name=f"filingloop.{Stage.PUSH}", bind=True)
def push(task: Task) -> None:
    from filingloop.jobs.transfer import transfer

    _work(task, Stage.PUSH, 1, partial(transfer, settings=settings))


@app.task(name=f"filingloop.{Stage.PULL}", bind=True)
def pull(task: Task) -> None:
    from filingloop.jobs.transfer import transfer

    _work(task, Stage.PULL, 1, partial(transfer, settings=settings))


@app.task(name=TICK)
def tick() -> None:
    """A server that is down holds up neither the retraining nor the next tick."""
    from filingloop.jobs import schedule

    own = plan.schedule
    assert own
    for step in (
        lambda: schedule.sync(workspace(), settings, own),
        lambda: schedule.start_due_training(workspace(), own, datetime.now(UTC)),
    ):
        try:
            step()
        except FilingloopError as error:
            log.warning("%s", error)
        except Exception:
            log.exception("The tick failed, and will be tried again")


@contextmanager
def _outages() -> Iterator[None]:
    """The sweep takes the work up again once the outage is over."""
    try:
        yield
    except Unavailable as error:
        log.warning("Waiting, as %s", error)
        time.sleep(_PAUSE_SECONDS)


@_outages()
def _work(task: Task, stage: Stage, size: int, job: Work) -> None:
    lease, started = Lease(f"{task.request.id}/{uuid4().hex[:8]}", plan.name, settings.lease_seconds), time.monotonic()
    if not (bundle := units().claim(stage, lease, size)):
        return
    owner = bundle[0].owner
    with _renewing(lease):
        try:
            # One message is passed along for as long as there is work.
            with suppress(Unavailable):
                if units().is_due(stage):
                    wake(app, stage)
            job(workspace(), bundle, lease)
        except LeaseLost:
            return log.warning(
                "Units of %s were cancelled, or went to another worker; their results are dropped", owner
            )
        except (FilingloopError, OSError) as error:
            _settle(lease, owner, stage, error)
    fields = {"owner": owner, "stage": stage, "units": len(bundle), "seconds": round(time.monotonic() - started, 3)}
    log.debug("Finished a bundle", extra={"fields": fields})
    if stage in JOB_STAGES:
        from filingloop.jobs.status import job_statuses

        (status,) = job_statuses(workspace(), owner)
        log.info("Job %s (%s) is %s: %s", owner, status.kind, status.state, status.note)


def _settle(lease: Lease, owner: str, stage: Stage, error: FilingloopError | OSError) -> None:
    """An outage costs the units nothing. A job's foreseen error would only come again, so it ends the job at once."""
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        error = Unavailable(f"the disk of {plan.name} is full")
    if isinstance(error, ModelUnavailable) and settings.has_cluster and stage not in JOB_STAGES:
        # It fails in no time, so it would use up every unit's attempts before a sound machine got to them.
        units().avoid(owner, _AVOID_SECONDS)
        error = Unavailable(f"on {plan.name}, {cause_of(error)}")
    if isinstance(error, Unavailable):
        while True:
            with _outages():
                units().postpone(lease, str(error))
                break
        raise error
    if stage not in JOB_STAGES or isinstance(error, OSError):
        raise error
    units().refuse(lease, cause_of(error))


@contextmanager
def _renewing(lease: Lease) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(lease.seconds / 4):
            with suppress(Unavailable):
                units().renew(lease)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


@signals.task_failure.connect
def _record_failure(task_id: str, exception: BaseException, **_: object) -> None:
    """Called in the child when a job raises, and in the parent when the child dies or is killed for hanging."""
    hung = isinstance(exception, TimeLimitExceeded)
    if hung:
        cause = f"reading it took longer than the limit of {settings.parse_seconds} seconds"
    elif isinstance(exception, WorkerLostError):
        cause = CRASHED
    else:
        cause = f"{type(exception).__name__}: " * (not isinstance(exception, FilingloopError)) + cause_of(exception)
    with suppress(Unavailable):  # its lease will lapse instead
        units().fail(plan.name, cause, message=task_id, hung=hung)
