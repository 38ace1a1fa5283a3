"""Sees a batch or a job through, on workers of its own or on a cluster's; and keeps standing workers."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filingloop.jobs.runtimes import register_runtime
from filingloop.jobs.status import batch_status, cells_left, holdup, job_statuses
from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.schemas.selection import Schedule
from filingloop.schemas.settings import Settings
from filingloop.schemas.status import JobStatus
from filingloop.store.tables import QUEUE_NAMES, QUEUES, Stage
from filingloop.store.units import Units
from filingloop.store.workers import live_workers
from filingloop.store.workspace import Workspace
from filingloop.worker.broker import SHARED_BROKER, Broker, create_broker, make_app, wake
from filingloop.worker.supervisor import Supervisor

LOG = "worker.log"
_POLL_SECONDS = 0.1
_NOTICE_SECONDS = 3  # between looks at why work may be held up
_LEAST_ROOM = 1_000_000  # bytes
_CELLS_A_PIECE = 50

Progress = Callable[[int, int], None]  # the cells that are finished, and all of them
Say = Callable[[str], None]


def announce(workspace: Workspace, settings: Settings, owner: str) -> None:
    """Wakes whatever workers serve the workspace. If the broker is down, their sweeps find the work later."""
    create_broker(broker := _shared_broker(workspace, settings))
    with make_app(broker) as app, suppress(Unavailable):
        for stage in filter(Units(workspace.database, owner).is_due, Stage):
            wake(app, stage)


def work_through(workspace: Workspace, settings: Settings, batch_id: str, progress: Progress, say: Say) -> None:
    status = batch_status(workspace, batch_id)

    def is_finished() -> bool:
        progress(status.cells - (left := cells_left(workspace, batch_id)), status.cells)
        return not left

    pieces = max(status.filings, status.left // (1 if status.stages[1].stage == Stage.INDEX else _CELLS_A_PIECE))
    _finish(workspace, settings, batch_id, [QUEUES[Stage.INGEST], QUEUES[Stage.ANSWER]], pieces, is_finished, say)


def work_on_job(workspace: Workspace, settings: Settings, job_id: str, say: Say) -> JobStatus:
    said, said_at = "", 0.0

    def is_finished() -> bool:
        nonlocal said, said_at
        (status,) = job_statuses(workspace, job_id)
        is_new_stage = status.note.split()[:1] != said.split()[:1]
        if status.state == "running" and status.note != said and (is_new_stage or time.monotonic() > said_at + 20):
            said, said_at = status.note, time.monotonic()
            say(said[:1].upper() + said[1:])
        return status.state not in ("waiting", "running")

    stage = Stage(job_statuses(workspace, job_id)[0].kind.split()[0])
    _finish(workspace, settings, job_id, [QUEUES[stage]], 1, is_finished, say)
    return job_statuses(workspace, job_id)[0]


def serve(workspace: Workspace, settings: Settings, queues: Sequence[str]) -> None:
    """Works on every batch and job of the workspace, until interrupted."""
    if unknown := set(queues) - set(QUEUE_NAMES):
        raise BadInput(f"there is no queue {unknown.pop()!r}; the queues are {', '.join(QUEUE_NAMES)}")
    workspace.check_settings()
    if settings.has_cluster and QUEUES[Stage.ANSWER] in queues:
        register_runtime(workspace)
    with Supervisor(workspace, settings, _shared_broker(workspace, settings), queues, settings.cores) as supervisor:
        _keep(supervisor)


def keep_schedule(workspace: Workspace, settings: Settings, schedule: Schedule) -> None:
    """Runs Celery beat, and a worker for its ticks, until interrupted. Without a cluster it does the training too."""
    queues = [QUEUES[Stage.PULL], *[QUEUES[Stage.TRAIN]] * (not settings.has_cluster)]
    with _own_broker(workspace) as broker, Supervisor(workspace, settings, broker, queues, 1, schedule=schedule) as own:
        _keep(own)


def _keep(supervisor: Supervisor) -> None:
    while True:
        supervisor.mend()
        time.sleep(_POLL_SECONDS)


def _finish(
    workspace: Workspace,
    settings: Settings,
    owner: str,
    queues: list[str],
    pieces: int,
    is_finished: Callable[[], bool],
    say: Say,
) -> None:
    """It waits out an outage, and says so."""
    if is_finished():
        return
    with ExitStack() as stack:
        supervisor, noticed_at, notice = None, time.monotonic(), ""
        if settings.has_cluster:
            announce(workspace, settings, owner)
        else:
            broker, log = stack.enter_context(_own_broker(workspace)), (workspace.folder / LOG).open("ab")
            own = Supervisor(workspace, settings, broker, queues, pieces, owner=owner, log=stack.enter_context(log))
            supervisor = stack.enter_context(own)
        while True:
            started, latest = time.monotonic(), notice
            try:
                if is_finished():
                    return
                if started > noticed_at + _NOTICE_SECONDS:
                    noticed_at, latest = started, _notice(workspace, settings, owner, queues)
            except Unavailable as error:
                latest = f"Waiting, as {error}"
            if latest and latest != notice:
                say(latest)
            notice = latest
            if supervisor:
                supervisor.mend()
                if shutil.disk_usage(workspace.folder).free < _LEAST_ROOM:
                    raise Unavailable(f"the disk of {workspace.folder} is full; make room, and run the same command")
            # A huge batch takes a while to count, and its workers need the time more.
            time.sleep(min(max(_POLL_SECONDS, 20 * (time.monotonic() - started)), _NOTICE_SECONDS))


def _notice(workspace: Workspace, settings: Settings, owner: str, queues: Sequence[str]) -> str:
    alive = live_workers(workspace.database, owner)
    served = {queue for worker in alive if not worker.trouble for queue in worker.queues}
    if settings.has_cluster and (unserved := [queue for queue in queues if queue not in served]):
        trouble = next((f" {each.name} waits, as {each.trouble}" for each in alive if each.trouble), "")
        return f"Waiting for a `filingloop worker` that serves {' and '.join(unserved)}.{trouble}"
    with workspace.database.reading() as session:
        return (cause := holdup(session, owner)) and f"Some work will be tried again, as {cause}"


def _shared_broker(workspace: Workspace, settings: Settings) -> Broker:
    return settings.broker.get_secret_value() or workspace.folder / SHARED_BROKER


@contextmanager
def _own_broker(workspace: Workspace) -> Iterator[Path]:
    """So that no other work's messages slow this."""
    folder = workspace.folder / "runs" / uuid4().hex
    folder.mkdir(parents=True)
    try:
        yield folder / SHARED_BROKER
    finally:
        shutil.rmtree(folder, ignore_errors=True)
