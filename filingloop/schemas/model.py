"""What models do, and which of them a batch uses."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

DEFAULT_READER = "deepset/tinyroberta-squad2"
DEFAULT_RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_TABLE_MODEL = "filingloop-table"  # it comes with the package

Glossary = tuple[tuple[str, tuple[str, ...]], ...]  # a user's: each name that filings use, with other names for it


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"


class Task(StrEnum):
    READ = "read"  # the span of a passage that answers a question
    RANK = "rank"  # how well a passage answers a question
    TABLE = "table"  # an answer from a table and the text around it, often by arithmetic
    CLASSIFY = "classify"
    SCORE = "score"
    TAG = "tag"
    EMBED = "embed"  # a text as a vector


DEFAULTS = {Task.READ: DEFAULT_READER, Task.RANK: DEFAULT_RANKER, Task.TABLE: DEFAULT_TABLE_MODEL}
TEXT_TASKS = (Task.CLASSIFY, Task.SCORE, Task.TAG)  # they have no default model, and any number of named ones
NAMED_TASKS = (*TEXT_TASKS, Task.EMBED)  # so have pre-trained encoders
BY_LANGUAGE = (Task.READ, Task.RANK)  # filings in each language have a model of their own
REVIEWED_TASKS = (Task.READ, Task.RANK, *TEXT_TASKS)  # that have a page in Label Studio


class Subject(NamedTuple):
    """What has one serving version: a task, in one language if it is BY_LANGUAGE; or for NAMED_TASKS, one name.

    Both languages share the English subject's project in Label Studio.
    """

    task: Task
    name: str = ""
    language: Language = Language.ENGLISH

    @classmethod
    def of(cls, task: str, name: str, language: Language = Language.ENGLISH) -> Subject:
        return cls(
            Task(task), name if task in NAMED_TASKS else "", language if task in BY_LANGUAGE else Language.ENGLISH
        )

    @classmethod
    def from_key(cls, key: str) -> Subject:
        key, _, language = key.partition("/")
        task, _, name = key.partition(" ")
        return cls(Task(task), name, Language(language or Language.ENGLISH))

    @property
    def key(self) -> str:
        return f"{self.task} {self.name}".strip() + f"/{self.language}" * (self.language is not Language.ENGLISH)

    @property
    def default(self) -> str:
        """The name of the model that serves until another is promoted."""
        return CHINESE[self.task].name if self.language is Language.CHINESE else DEFAULTS[self.task]


class ModelVersion(Struct, frozen=True, omit_defaults=True):
    name: str  # a Hugging Face name, the absolute path of a folder, or a trained version such as "clauses@3"
    revision: str  # the hub's commit, or a digest of the folder
    folder: str = ""  # where a trained version is kept
    lessons: str = ""  # a digest of what it learned beside its weights
    copy: str = ""  # a folder with the same weights, which spares fetching them

    @property
    def path(self) -> Path:
        """Of its files on this machine; not absolute for a model that Hugging Face has."""
        return Path(self.copy or self.folder or self.name)

    def __str__(self) -> str:
        return self.name if self.folder else f"{self.name}@{self.revision[:8]}"


BUILT_IN = ModelVersion(DEFAULT_TABLE_MODEL, "built-in")
# Pinned, so that a batch names them without fetching them: only a Chinese filing does that. The reader is an adapter
# for this very revision of the ranker, and comes with the package.
CHINESE_RANKER = ModelVersion("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "1427fd652930e4ba29e8149678df786c240d8825")
CHINESE_READER = ModelVersion("filingloop-chinese-reader", "built-in")
CHINESE = {Task.READ: CHINESE_READER, Task.RANK: CHINESE_RANKER}
_ROLES = {
    Subject(Task.READ): "reader",
    Subject(Task.RANK): "ranker",
    Subject(Task.TABLE): "table",
    Subject(Task.READ, language=Language.CHINESE): "chinese_reader",
    Subject(Task.RANK, language=Language.CHINESE): "chinese_ranker",
}
ANSWERING = tuple(_ROLES)  # the subjects that a batch of questions has a model for


class ModelSet(Struct, frozen=True):
    """All that a batch's answers depend on, beside the code."""

    reader: ModelVersion
    ranker: ModelVersion
    table: ModelVersion = BUILT_IN
    chinese_reader: ModelVersion = CHINESE_READER
    chinese_ranker: ModelVersion = CHINESE_RANKER
    glossary: Glossary = ()

    @property
    def versions(self) -> tuple[ModelVersion, ...]:
        return tuple(map(self.of, ANSWERING))

    def of(self, subject: Subject) -> ModelVersion:
        version: ModelVersion = getattr(self, _ROLES[subject])
        return version

    def using(self, subject: Subject, version: ModelVersion) -> ModelSet:
        return structs.replace(self, **{_ROLES[subject]: version})

    def with_each(self, change: Callable[[ModelVersion], ModelVersion]) -> ModelSet:
        return structs.replace(self, **{role: change(getattr(self, role)) for role in _ROLES.values()})
