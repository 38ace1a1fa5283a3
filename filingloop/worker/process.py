"""One Celery worker, started by `runner`. It lives until its standard input closes, so it cannot outlive its owner."""

import os
import signal
import sys
import threading
from contextlib import suppress

from celery import signals
from celery.beat import Service
from celery.worker import WorkController

from filingloop.schemas.errors import Unavailable
from filingloop.store import workers
from filingloop.store.tables import QUEUES, Stage
from filingloop.worker.broker import TICK, queue_key
from filingloop.worker.sweep import Sweep, heartbeat
from filingloop.worker.tasks import app, plan, workspace

stopping = threading.Event()


def sweep(worker: WorkController) -> None:
    Sweep(worker).run()
    stopping.set()


def beat(seconds: float) -> None:
    """A tick that could not be taken up before the next is dropped."""
    options = {"queue": queue_key(QUEUES[Stage.PULL]), "expires": seconds}
    app.conf.beat_schedule = {TICK: {"task": TICK, "schedule": seconds, "options": options}}
    app.send_task(TICK, queue=options["queue"])
    Service(app, scheduler_cls="celery.beat:Scheduler").start()


def watch_owner() -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()


def stop_when_told(worker: WorkController) -> None:
    try:
        stopping.wait()
        signals.task_failure.receivers.clear()  # the children that die now are not failing
        for child in worker.pool.info["processes"]:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        workers.retire(workspace().database, plan.name)
    finally:
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    app.set_current()
    with suppress(Unavailable):
        heartbeat()
    worker = app.Worker(
        hostname=plan.name,
        queues=list(map(queue_key, plan.queues)),
        concurrency=plan.processes,
        max_tasks_per_child=1 if "train" in plan.queues else None,  # which frees what training took
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    threading.Thread(target=watch_owner, daemon=True).start()
    for target in (stop_when_told, sweep):
        threading.Thread(target=target, args=(worker,), daemon=True).start()
    if plan.schedule and QUEUES[Stage.PULL] in plan.queues:
        threading.Thread(target=beat, args=(plan.schedule.pull_seconds,), daemon=True).start()
    worker.start()
