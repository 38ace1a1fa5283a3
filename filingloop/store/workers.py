"""Which workers are alive."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, update
from sqlmodel import col, select

from filingloop.schemas.status import WorkerStatus
from filingloop.store.database import Database, insert_missing
from filingloop.store.tables import Worker
from filingloop.store.units import CRASHED, Units

_FORGOTTEN = 24 * 3600  # seconds of silence


def this_machine() -> str:
    """Where process ids mean the same: one host since it started, or one container on it."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def heartbeat(database: Database, worker: Worker, seconds: float) -> None:
    """It counts as alive for so many seconds more."""
    with database.writing(within=seconds) as session:
        insert_missing(session, Worker, [worker.model_dump()])
        session.exec(
            update(Worker)
            .where(col(Worker.name) == worker.name)
            .values(alive_until=database.now + seconds, trouble=worker.trouble)
        )


def retire(database: Database, name: str) -> None:
    Units(database).hand_back(name)
    with database.writing(within=5) as session:
        session.exec(
            delete(Worker).where((col(Worker.name) == name) | (col(Worker.alive_until) < database.now - _FORGOTTEN))
        )


def retire_the_dead(database: Database) -> None:
    """Of this machine's workers, so that their units need not wait out their leases."""
    import psutil

    with database.reading() as session:
        here = session.exec(
            select(Worker.name, Worker.process, Worker.only).where(Worker.machine == this_machine())
        ).all()
    for name, process, only in here:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process).status() != psutil.STATUS_ZOMBIE:
                continue
        if not only:  # a `run` is killed by people, and a standing worker perhaps by one of its files
            Units(database).fail(name, CRASHED)
        retire(database, name)


def describe_self(name: str, queues: tuple[str, ...], processes: int, only: str | None, trouble: str) -> Worker:
    return Worker(
        name=name,
        machine=this_machine(),
        process=os.getpid(),
        queues=",".join(queues),
        processes=processes,
        only=only,
        trouble=trouble,
    )


def live_workers(database: Database, owner: str | None = None) -> list[WorkerStatus]:
    """With an `owner`, those that may work on that batch or job."""
    with database.reading() as session:
        alive = session.exec(select(Worker).where(col(Worker.alive_until) > database.now).order_by(col(Worker.name)))
        return [
            WorkerStatus(each.name, each.machine.split()[0], each.queues.split(","), each.processes, each.trouble)
            for each in alive
            if owner is None or each.only in (None, owner)
        ]
