"""What each worker does once a second, to make up for lost messages and dead workers."""

import itertools
import logging
import time

from celery.worker import WorkController, state

from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.store import workers
from filingloop.store.tables import Stage
from filingloop.worker.broker import check, prune, wake
from filingloop.worker.tasks import app, plan, settings, units, workspace

SWEEP_SECONDS = 1
_SELDOM, _PRUNE_EVERY = 5, 60  # sweeps
_DEAF_AFTER = 4  # sweeps in which it woke itself, and heard nothing

log = logging.getLogger(__name__)


def heartbeat(trouble: str = "") -> None:
    queues = ("schedule" if plan.schedule and queue == "cpu" else queue for queue in plan.queues)
    own = workers.describe_self(plan.name, tuple(queues), plan.processes, plan.owner, trouble)
    workers.heartbeat(workspace().database, own, settings.lease_seconds)


class Sweep:
    def __init__(self, worker: WorkController) -> None:
        self._worker = worker
        self._next_beat = self._trusted_from = 0.0
        self._taken = self._unheard = 0
        self._outage = ""

    def run(self) -> None:
        """Returns when the worker must stop."""
        for count in itertools.count():
            try:
                self._wake(self._look(count))
                if not plan.broker_file and (self._outage or count % _SELDOM == 0):
                    check(app)
                if count % _PRUNE_EVERY == 0:
                    prune(plan.broker(settings))
                self._outage = ""
            except Unavailable as error:
                if str(error) != self._outage:
                    log.warning("Waiting, as %s", error)
                self._outage = str(error)
            except BadInput as error:
                return log.error("Stopping, as %s", error)
            except Exception:
                log.exception("The sweep failed, and will be tried again")
            time.sleep(SWEEP_SECONDS)

    def _look(self, count: int) -> list[Stage]:
        """The stages that have work for an idle process."""
        try:
            if time.monotonic() > self._next_beat:
                heartbeat(self._outage)
                self._next_beat = time.monotonic() + settings.lease_seconds / 4
            if count % _SELDOM == 0:
                workspace().database.is_up_to_date()
            if time.monotonic() > self._trusted_from:
                units().expire()
            return list(filter(units().is_due, plan.stages)) if len(state.reserved_requests) < plan.processes else []
        except Unavailable:
            self._trusted_from = time.monotonic() + settings.lease_seconds  # as nobody could renew a lease meanwhile
            raise

    def _wake(self, stages: list[Stage]) -> None:
        for stage in stages:
            wake(app, stage)
        taken = state.all_total_count[0]
        self._unheard, self._taken = (self._unheard + 1) * (bool(stages) and taken == self._taken), taken
        if self._unheard >= _DEAF_AFTER and self._taken and not plan.broker_file:
            # An acknowledgement that fails while Redis is down leaves Celery waiting for it, and so deaf for good.
            consumer, self._unheard = self._worker.consumer, 0
            consumer.call_soon(_throw, OSError("it has stopped delivering"))


def _throw(error: Exception) -> None:
    raise error
