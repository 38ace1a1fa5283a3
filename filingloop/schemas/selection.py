"""Requests and reports of the labelling loop."""

from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.model import Subject, Task

RANDOM_SHARE = 0.3


class StrategyName(StrEnum):
    DEFAULT = "default"
    RANDOM = "random"
    LEAST_CONFIDENCE = "least-confidence"
    MARGIN = "margin"
    ENTROPY = "entropy"


class PushRequest(Struct, frozen=True, kw_only=True):
    task: Task = Task.READ
    batch: str | None = None  # None chooses from all
    count: int = 100
    strategy: StrategyName = StrategyName.DEFAULT
    random_share: float = RANDOM_SHARE
    uncertain: bool = False  # every doubtful cell of the batch, in place of a selection
    seed: int = 0
    queries: tuple[str, ...] = ()  # whose hits in the collection are sent, in place of cells
    # These are for a classifier, a scorer or a tagger.
    model: str = ""
    classes: tuple[str, ...] = ()  # or tags, to offer beside those that it knows
    is_multi_label: bool = False

    @property
    def subject(self) -> Subject:
        return Subject.of(self.task, self.model)


class Pushed(Struct, frozen=True, kw_only=True):
    sent: int
    random: int  # of those sent
    waiting: int  # for a reviewer, in all
    project: int
    url: str


class SetAside(Struct, frozen=True):
    place: str
    reason: str


class Pulled(Struct, frozen=True, kw_only=True):
    fetched: int  # tasks that had changed on the server
    changed: int  # labels that are new, edited or withdrawn
    # The rest are totals.
    labels: int
    waiting: int
    skipped: int
    conflicts: list[SetAside]
    invalid: list[SetAside]
    reviewed_twice: int
    agreement: float | None  # the share of those on which all reviewers agree
    gone: list[str] = []  # the tasks, or task and model, whose project the server does not have


class Imported(Struct, frozen=True, kw_only=True):
    imported: int
    unchanged: int
    invalid: list[SetAside]
    models: list[str] = []  # that the classes, scores or tags are for; "" stands for the next new one


class Exported(Struct, frozen=True, kw_only=True):
    exported: int
    left_out: int  # that the format cannot hold


class Schedule(Struct, frozen=True, kw_only=True):
    pull_seconds: float = 60
    queue_size: int = 0  # tasks to keep waiting in Label Studio; 0 pushes none
    cron: str = "0 2 * * *"
    timezone: str = ""  # empty is the machine's
    min_labels: int = 50  # new ones, before a retrain
    pretrain_filings: int = 0  # new ones, before an encoder is pre-trained again; 0 is never
