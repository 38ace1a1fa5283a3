"""How far a batch has come."""

from datetime import datetime
from typing import Literal

from msgspec import Struct


class Failure(Struct, frozen=True):
    document: str
    cause: str


class StageStatus(Struct, frozen=True, kw_only=True):
    """In cells. Those that were answered for an earlier batch pass through no stage."""

    stage: str
    done: int
    running: int
    waiting: int  # for this stage or an earlier one
    failed: int
    rate: float  # a second, of late
    seconds_left: int | None


class WorkerStatus(Struct, frozen=True):
    name: str
    host: str
    queues: list[str]
    processes: int
    trouble: str  # what keeps it from working


class BatchStatus(Struct, frozen=True, kw_only=True):
    batch: str
    submitted: datetime
    state: Literal["submitting", "waiting", "running", "done", "cancelled"]
    filings: int
    cells: int  # rows of the sheet
    done: int
    failed: int
    cancelled: int
    failures: list[Failure]
    stages: list[StageStatus]
    seconds_left: int | None
    holdup: str  # why some work waits for another try
    workers: list[WorkerStatus] = []  # that are alive, while there is work left
    drift: list[str] = []  # warnings that confidence has fallen since earlier batches

    @property
    def left(self) -> int:
        return self.cells - self.done - self.failed - self.cancelled


class JobStatus(Struct, frozen=True, kw_only=True):
    job: str
    kind: str
    submitted: datetime
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    note: str  # how far it is, or why it failed


class Removed(Struct, frozen=True, kw_only=True):
    batches: list[str]
    files: int
    bytes: int


class Checked(Struct, frozen=True):
    """One of the things that filingloop depends on. A `note` is of what only some commands need."""

    check: str
    state: Literal["ok", "note", "failed"]
    found: str
    fix: str = ""


class Reported(Struct, frozen=True, kw_only=True):
    batch: str
    cells: int
    earlier: str = ""  # the batch that it is compared with
    changed: int = 0
