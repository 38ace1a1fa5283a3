"""Starts workers on this machine, starts again those that die, and stops them."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import IO
from uuid import uuid4

from filingloop.models.device import gpus
from filingloop.schemas.errors import FilingloopError, Unavailable
from filingloop.schemas.selection import Schedule
from filingloop.schemas.settings import Settings
from filingloop.store import workers
from filingloop.store.units import CRASHED, Units
from filingloop.store.workspace import Workspace
from filingloop.worker.broker import Broker, create_broker, make_app
from filingloop.worker.plan import Plan, Share, share_out

_MOST_DEATHS, _IN_SECONDS = 3, 60  # past which starting them again is no use


class Supervisor:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        broker: Broker,
        queues: Sequence[str],
        pieces: int,
        *,
        owner: str | None = None,
        schedule: Schedule | None = None,
        log: IO[bytes] | None = None,
    ) -> None:
        self._database, self._broker, self._log = workspace.database, broker, log
        self._owner, self._schedule = owner, schedule
        self._shares = share_out(queues, settings.cores, pieces, gpus())
        if settings.torchrun:  # its processes take a GPU each
            self._shares = [each._replace(gpu=None) if "train" in each.queues else each for each in self._shares]
        others = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
        own = settings.model_copy(update={"workspace": workspace.folder}).environment()
        self._environment = others | own | {"C_FORCE_ROOT": "1"}
        self._running: dict[Share, tuple[str, subprocess.Popen[bytes]]] = {}
        self._deaths: list[float] = []

    def __enter__(self) -> Supervisor:
        make_app(self._broker).close()  # which says what a broker's driver lacks
        create_broker(self._broker)
        workers.retire_the_dead(self._database)
        for share in self._shares:
            self._start(share)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        """The database holds all that is finished, so there is nothing to wait for."""
        for _, process in self._running.values():
            _kill(process)
        for name, _ in self._running.values():
            with suppress(Unavailable):
                workers.retire(self._database, name)

    def mend(self) -> None:
        for share, (name, process) in self._running.items():
            if process.poll() is not None:
                _kill(process)  # and so its children
                with suppress(Unavailable):
                    self._database.is_up_to_date()
                    Units(self._database).fail(name, CRASHED)
                    workers.retire(self._database, name)
                self._deaths = [each for each in self._deaths if each > time.monotonic() - _IN_SECONDS]
                if len(self._deaths) >= _MOST_DEATHS * len(self._shares):
                    where = f"; {self._log.name} may say why" if self._log else ""
                    raise FilingloopError(f"the workers keep stopping{where}. Run the same command to resume.")
                self._deaths.append(time.monotonic())
                self._start(share)

    def _start(self, share: Share) -> None:
        name, file = f"{uuid4().hex[:8]}@{socket.gethostname()}", str(self._broker) * isinstance(self._broker, Path)
        plan = Plan(name, file, *share, self._owner, self._schedule)
        # In a session of its own, so that Ctrl-C reaches only this process, which then stops it in good order.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "filingloop.worker"],
            stdin=subprocess.PIPE,
            stdout=self._log or sys.stderr,
            stderr=self._log,
            env=self._environment | plan.environment(),
            start_new_session=True,
        )
        self._running[share] = name, process


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    process.wait()
