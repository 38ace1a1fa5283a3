"""Following and steering batches and jobs. `status` is asked for often, so this loads little."""

from collections.abc import Iterable, Sequence

from filingloop.api.options import PathLike, Watcher, as_list, open_workspace, settings_for
from filingloop.api.rows import Rows
from filingloop.jobs import status as statuses
from filingloop.schemas.status import BatchStatus, Checked, JobStatus, Removed, WorkerStatus
from filingloop.store.tables import QUEUE_NAMES
from filingloop.store.units import Units, retry_failed
from filingloop.store.workers import live_workers
from filingloop.store.workspace import Workspace


def serve(queues: Sequence[str] = QUEUE_NAMES, *, workspace: PathLike | None = None) -> None:
    """Works on the workspace's batches and jobs until interrupted."""
    from filingloop.worker import runner

    runner.serve(open_workspace(workspace, create=True), settings_for(workspace), as_list(queues))


def status(batch: str, *, workspace: PathLike | None = None) -> BatchStatus | JobStatus:
    """`batch` is the id of a batch or of a job."""
    return _batch_or_job(open_workspace(workspace), batch)


def batches(*, workspace: PathLike | None = None) -> Rows[BatchStatus]:
    """The newest first."""
    return Rows(BatchStatus, statuses.all_statuses(opened) if (opened := _if_any(workspace)) else [])


def jobs(*, workspace: PathLike | None = None) -> Rows[JobStatus]:
    """Trainings, and pushes and pulls that were queued. The newest first."""
    return Rows(JobStatus, statuses.job_statuses(opened) if (opened := _if_any(workspace)) else [])


def workers(*, workspace: PathLike | None = None) -> Rows[WorkerStatus]:
    """Those that have been heard from within a lease."""
    return Rows(WorkerStatus, live_workers(opened.database) if (opened := _if_any(workspace)) else [])


def cancel(batch: str, *, workspace: PathLike | None = None) -> BatchStatus | JobStatus:
    """Stops a batch or a job. What is finished is kept, and `retry` goes on with the rest."""
    opened = open_workspace(workspace)
    _batch_or_job(opened, batch)
    Units(opened.database).cancel(batch)
    return _batch_or_job(opened, batch)


def retry(
    batch: str, *, detach: bool = False, workspace: PathLike | None = None, watcher: Watcher | None = None
) -> BatchStatus | JobStatus:
    """Gives what failed or was cancelled of a batch or a job new attempts, and waits for it unless detached."""
    from filingloop.worker import runner

    opened, settings, watcher = open_workspace(workspace), settings_for(workspace), watcher or Watcher()
    if isinstance(found := _batch_or_job(opened, batch), BatchStatus):
        statuses.check_submitted(statuses.find_batch(opened, batch))
    with opened.database.writing() as session:
        retry_failed(session, batch, unreadable_too=True)
    if detach:
        runner.announce(opened, settings, batch)
    elif isinstance(found, JobStatus):
        runner.work_on_job(opened, settings, batch, watcher.say)
    else:
        runner.work_through(opened, settings, batch, watcher.advance, watcher.say)
    return _batch_or_job(opened, batch)


def remove(
    batches: Iterable[str] = (), *, older_than: float | None = None, workspace: PathLike | None = None
) -> Removed:
    """Removes these batches, the finished ones of more than `older_than` days, and the files that nothing refers to."""
    from filingloop.jobs import removal

    return removal.remove(open_workspace(workspace), as_list(batches), older_than)


def doctor(*, workspace: PathLike | None = None) -> Rows[Checked]:
    """Checks all that filingloop depends on, and names the fix for what is wrong. It starts and downloads nothing."""
    from filingloop.api.checks import check_all

    return Rows(Checked, check_all(workspace))


def _if_any(workspace: PathLike | None) -> Workspace | None:
    return open_workspace(workspace) if Workspace.exists(settings_for(workspace).workspace) else None


def _batch_or_job(workspace: Workspace, owner: str) -> BatchStatus | JobStatus:
    found = statuses.job_statuses(workspace, owner) if owner.isprintable() else []
    return found[0] if found else statuses.batch_status(workspace, owner)
