"""How a training keeps its lease, says how far it is, and gives way to batches."""

import time

from filingloop.store.jobs import update_job
from filingloop.store.tables import Stage
from filingloop.store.units import Lease, LeaseLost, Units
from filingloop.store.workspace import Workspace

_GIVE_WAY = 9  # times as long as it has worked, so that it is slowed and not stopped


class Pace:
    def __init__(self, workspace: Workspace, job_id: str, lease: Lease) -> None:
        self._database, self._job_id, self._lease = workspace.database, job_id, lease
        self._worked_from = time.monotonic()

    def step(self, stage: str, step: int, steps: int) -> None:
        self.say(f"{stage} step {step} of at most {steps}")
        self.give_way()

    def say(self, progress: str) -> None:
        if not Units(self._database).renew(self._lease):
            raise LeaseLost
        with self._database.writing() as session:
            update_job(session, self._job_id, progress=progress)

    def give_way(self) -> None:
        """While a batch is being worked on, training takes a tenth of the time."""
        now, units = time.monotonic(), Units(self._database)
        until = now + _GIVE_WAY * (now - self._worked_from)
        while time.monotonic() < until and units.is_running(Stage.INGEST, Stage.ANSWER, Stage.PREDICT):
            time.sleep(0.5)
        self._worked_from = time.monotonic()
