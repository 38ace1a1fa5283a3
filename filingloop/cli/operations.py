"""The commands that keep workers, and follow and steer batches and jobs."""

import socket
import time
from typing import Annotated

import typer

from filingloop.cli.options import INTERRUPTED, SOME_FAILED, AsJson, Detach, Workspace
from filingloop.schemas.status import BatchStatus, JobStatus

Owner = Annotated[str, typer.Argument(help="A batch's or a job's id.", metavar="BATCH")]
_WATCH_SECONDS = 2


def worker(
    queues: Annotated[
        str,
        typer.Option("--queues", "-Q", help="cpu parses; gpu answers, on the CPU if there is no GPU; train trains."),
    ] = "cpu,gpu,train",
    workspace: Workspace = None,
) -> None:
    """Work on the workspace's batches and jobs until stopped."""
    from filingloop import api
    from filingloop.cli import terminal

    terminal.say_unless_logging(f"Serving the queues {queues}. Ctrl-C stops.")
    try:
        api.serve([name.strip() for name in queues.split(",")], workspace=workspace)
    except KeyboardInterrupt:
        terminal.say_unless_logging("Stopped.")


def status(
    batch: Annotated[str | None, typer.Argument(help="One batch's or job's id; without it, all are listed.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Follow it until nothing is left to do.")] = False,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Show how far batches and jobs have come, the workers, what failed, and whether confidence has drifted."""
    from filingloop import api
    from filingloop.cli import progress, terminal
    from filingloop.schemas.errors import Unavailable

    def show() -> bool:
        """Whether anything is left to do."""
        every: list[BatchStatus | JobStatus]
        if batch:
            every = [api.status(batch, workspace=workspace)]
        else:
            every = [*api.batches(workspace=workspace), *api.jobs(workspace=workspace)]
        statuses = [record for record in every if isinstance(record, BatchStatus)]
        jobs = [record for record in every if isinstance(record, JobStatus)]
        if as_json:
            terminal.print_json(every[0] if batch else statuses)
        else:
            workers = api.workers(workspace=workspace)
            if watch:
                terminal.out.clear()
            progress.show(statuses, jobs, workers, is_one=bool(batch))
        return any(each.state in ("submitting", "waiting", "running") for each in every)

    try:
        is_left = show()
        while watch and is_left:
            time.sleep(_WATCH_SECONDS)
            try:
                is_left = show()
            except Unavailable as error:
                terminal.say(f"Waiting, as {error}")
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


def cancel(batch: Owner, workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Stop a batch or a job. What is finished is kept."""
    from filingloop import api
    from filingloop.cli import terminal

    found = api.cancel(batch, workspace=workspace)
    how = f" `filingloop retry {batch}` goes on with it." * (found.state == "cancelled")
    terminal.report(found, f"{batch} is {found.state}.{how}", as_json)


def retry(batch: Owner, detach: Detach = False, workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Try again what failed or was cancelled."""
    from filingloop import api
    from filingloop.cli import terminal

    with terminal.resumable(), terminal.watching() as watcher:
        found = api.retry(batch, detach=detach, workspace=workspace, watcher=watcher)
    terminal.report(found, f"{batch} is {found.state}.", as_json)
    if isinstance(found, BatchStatus) and found.failed and not detach:
        terminal.show_failures([] if as_json else found.failures)
        raise typer.Exit(SOME_FAILED)
    if isinstance(found, JobStatus) and found.state == "failed":
        terminal.say(found.note)
        raise typer.Exit(1)


def remove(
    batches: Annotated[list[str] | None, typer.Argument(help="Finished or cancelled batches.")] = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Also every finished batch this old.")
    ] = None,
    workspace: Workspace = None,
    as_json: AsJson = False,
) -> None:
    """Remove batches, and the files that nothing refers to. Labels, their filings and trained models stay."""
    from filingloop import api
    from filingloop.cli import terminal

    gone = api.remove(batches or (), older_than=older_than, workspace=workspace)
    text = f"Removed {len(gone.batches):,} batches, and {gone.files:,} files of {gone.bytes / 1e6:,.1f} MB."
    terminal.report(gone, text, as_json)


def health(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Exit with 0 if a worker or a scheduler on this host is alive and reaches its servers, and otherwise with 1."""
    from filingloop import api
    from filingloop.cli import terminal

    here = [each for each in api.workers(workspace=workspace) if each.host == socket.gethostname()]
    troubles = [f"{each.name} waits, as {each.trouble}" for each in here if each.trouble]
    terminal.report(here, "\n".join(troubles) or f"{len(here)} workers are alive on this host.", as_json)
    raise typer.Exit(0 if here and not troubles else 1)


def doctor(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Check the settings, broker, database, store, models, GPU and Label Studio, and name the fix for each fault."""
    from filingloop import api
    from filingloop.cli import terminal

    checks = api.doctor(workspace=workspace)
    lines = (
        f"{each.state:<7}{each.check:<14}{each.found}" + f"\n{'':<21}Fix: {each.fix}" * bool(each.fix)
        for each in checks
    )
    terminal.report(checks, "\n".join(lines), as_json)
    raise typer.Exit(1 if any(each.state == "failed" for each in checks) else 0)
