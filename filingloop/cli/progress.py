"""What `status` shows."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from filingloop.cli.terminal import SHOWN_FAULTS, out, say, show_drift, show_failures, show_table
from filingloop.schemas.status import BatchStatus, JobStatus, WorkerStatus

_SHOWN_DRIFTS = 3  # the newest batches, that a list warns of


def show(
    batches: Sequence[BatchStatus], jobs: Sequence[JobStatus], workers: Sequence[WorkerStatus], *, is_one: bool
) -> None:
    if batches:
        rows = (
            (
                each.batch,
                _when(each.submitted),
                each.state,
                each.filings,
                each.cells,
                each.done,
                each.failed,
                _span(each.seconds_left),
            )
            for each in batches
        )
        show_table(["batch", "submitted", "state", "filings", "cells", "done", "failed", "left"], rows)
    elif not is_one:
        out.print("There are no batches in this workspace.")
    if batches and is_one:
        stages = (
            (each.stage, each.done, each.running, each.waiting, each.failed, each.rate or "", _span(each.seconds_left))
            for each in batches[0].stages
        )
        show_table(["stage", "cells done", "running", "waiting", "failed", "a second", "left"], stages)
    if jobs:
        listed = [(each.job, _when(each.submitted), each.kind, each.state, each.note) for each in jobs]
        show_table(["job", "submitted", "kind", "state", "note"], listed[:SHOWN_FAULTS])
    if workers:
        show_table(
            ["worker", "queues", "processes", "trouble"],
            ((each.name, ",".join(each.queues), each.processes, each.trouble) for each in workers),
        )
    elif any(each.left for each in batches) or any(each.state in ("waiting", "running") for each in jobs):
        say("No worker is alive; `filingloop worker` starts one.")
    for each in batches:
        if each.holdup:
            say(f"Some work of batch {each.batch} will be tried again, as {each.holdup}")
    show_failures(batches[0].failures if batches and is_one else [])
    for each in batches[:_SHOWN_DRIFTS]:
        show_drift(each)


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _span(seconds: int | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=seconds))
