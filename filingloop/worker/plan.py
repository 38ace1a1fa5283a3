"""What a worker process is told when it starts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from filingloop.schemas.selection import Schedule
from filingloop.schemas.settings import Settings
from filingloop.store.tables import QUEUES, Stage

_VARIABLE = "FILINGLOOP_WORKER_PLAN"
MOST_PROCESSES = 8  # each holds the models in memory; further cores go to threads


class Share(NamedTuple):
    """One worker's part of a machine."""

    queues: tuple[str, ...]
    processes: int
    threads: int  # of each process
    gpu: str | None = None


class Plan(msgspec.Struct, frozen=True):
    name: str
    broker_file: str  # empty for the broker that the settings name
    queues: tuple[str, ...]
    processes: int
    threads: int
    gpu: str | None
    owner: str | None  # the only batch or job to work on
    schedule: Schedule | None = None  # a scheduler's workers do its jobs, and leave batches alone

    @property
    def stages(self) -> list[Stage]:
        own = [stage for stage, queue in QUEUES.items() if queue in self.queues]
        return [stage for stage in own if not (self.schedule and stage in (Stage.INGEST, Stage.INDEX))]

    def broker(self, settings: Settings) -> Path | str:
        return Path(self.broker_file) if self.broker_file else settings.broker.get_secret_value()

    def environment(self) -> dict[str, str]:
        # The libraries' own pools would put many threads on each core.
        own = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
        own["OMP_WAIT_POLICY"] = "PASSIVE"  # torch's threads would spin while another program has one's core
        own["DISABLE_TQDM"] = "1"  # bm25s's progress bars start a process, even when they are hidden
        own |= {} if self.gpu is None else {"CUDA_VISIBLE_DEVICES": self.gpu}
        own["TOKENIZERS_PARALLELISM"] = str(self.gpu is not None).lower()  # one thread cannot keep a GPU fed
        return {_VARIABLE: msgspec.json.encode(self).decode(), **own}

    @classmethod
    def from_environment(cls) -> Plan:
        return msgspec.json.decode(os.environ[_VARIABLE], type=cls)


def share_out(queues: Sequence[str], cores: int, pieces: int, gpus: Sequence[str] = ()) -> list[Share]:
    """Each GPU gets one process, and a core for it. Few pieces of work get few processes, with more threads."""
    if "train" in queues:
        # A worker of its own, so that no batch waits for a process that is training. It gives way to them.
        others = [queue for queue in queues if queue != "train"]
        trainer = Share(("train",), 1, cores, gpus[-1] if gpus else None)
        return [*(share_out(others, cores, pieces, gpus) if others else []), trainer]
    if gpus and "gpu" in queues:
        on_gpus = [Share(("gpu",), 1, 1, gpu) for gpu in gpus[: max(pieces, 1)]]
        rest = [queue for queue in queues if queue != "gpu"]
        return [*on_gpus, *(share_out(rest, max(cores - len(on_gpus), 1), pieces) if rest else [])]
    # Parsing has no use for threads, and holds no model.
    processes = max(min(cores, pieces, MOST_PROCESSES if "gpu" in queues else cores), 1)
    return [Share(tuple(queues), processes, cores // processes)]
