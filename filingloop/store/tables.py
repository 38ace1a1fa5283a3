"""The database's tables. A change here needs a migration; a test holds the two equal."""

from datetime import date
from enum import StrEnum

from sqlalchemy import JSON, Index
from sqlmodel import Field, SQLModel

from filingloop.schemas.settings import PRECISION


class Batch(SQLModel, table=True):
    id: str = Field(primary_key=True)
    submitted: float  # seconds since the epoch
    stage: str = "answer"  # what is done with its filings once they are parsed
    models: str  # as JSON, by its stage: a ModelSet, a PredictionRequest or an IngestRequest
    parser: str  # the version of the parser that its profiles are stored under
    filings: int
    cells: int
    precision: float = PRECISION
    chances: str = ""  # by question, once it is done: what drift is measured on, as JSON
    readings: str = ""  # their key, if it predicts
    unqueued: int = 0  # its files that a submission has yet to write
    is_cancelled: bool = False  # which also stops that submission


class BatchFiling(SQLModel, table=True):
    __tablename__ = "batch_filing"
    __table_args__ = (Index("batch_filing_by_content", "content"),)

    batch_id: str = Field(primary_key=True, foreign_key="batch.id")
    position: int = Field(primary_key=True)
    path: str
    content: str  # its key in the file store; empty if it could not be fetched
    error: str = ""
    texts: int = 0  # where it is no filing but a part of a table, how many of its rows


class BatchQuestion(SQLModel, table=True):
    __tablename__ = "batch_question"

    batch_id: str = Field(primary_key=True, foreign_key="batch.id")
    position: int = Field(primary_key=True)
    question_id: str
    text: str
    type: str
    concept: str
    filing: int | None  # the position of the one filing that it is asked of
    key: str  # the question and all else that shapes its answer, but for the filing


class FilingProfile(SQLModel, table=True):
    __tablename__ = "filing_profile"

    content: str = Field(primary_key=True)
    parser: str = Field(primary_key=True)
    company: str
    cik: str
    form: str
    period_end: date | None
    note: str


class StoredAnswer(SQLModel, table=True):
    """Shared by every batch that asks this of these bytes."""

    __tablename__ = "answer"

    content: str = Field(primary_key=True)
    question_key: str = Field(primary_key=True)
    answer: str  # a Prediction's best guess, as JSON
    route: str = ""
    chance: float | None = None  # these three are a Prediction's
    rival: float | None = None
    leads: str = "[]"


class StoredReadings(SQLModel, table=True):
    """What a model made of the texts of one filing, or of one part of a table."""

    __tablename__ = "readings"

    content: str = Field(primary_key=True)
    key: str = Field(primary_key=True)  # the model and all else that shapes them
    readings: bytes  # each Text with its Reading, in MessagePack


class StoredVector(SQLModel, table=True):
    """A text as an encoder that is not trained further sees it. With these, a new head costs next to nothing."""

    __tablename__ = "vector"

    key: str = Field(primary_key=True)  # the encoder and the text
    vector: bytes


class TextSource(SQLModel, table=True):
    """A filing, or a part of a table, that a named model has been given. It learns from these, and asks about them."""

    __tablename__ = "text_source"

    model: str = Field(primary_key=True)
    content: str = Field(primary_key=True)
    split: str
    path: str


class CollectedFiling(SQLModel, table=True):
    """A filing, or a part of a corpus, that is searched. Every index is made from these."""

    __tablename__ = "collected"
    __table_args__ = (Index("collected_by_source", "source"),)

    content: str = Field(primary_key=True)
    source: str  # its absolute path, or its URL
    size: int  # bytes
    record: str  # a Collected as JSON


class Stage(StrEnum):
    INGEST = "ingest"
    ANSWER = "answer"
    PREDICT = "predict"
    INDEX = "index"
    EMBED = "embed"
    PUSH = "push"
    PULL = "pull"
    TRAIN = "train"


# "gpu" runs on the CPU where there is no GPU.
QUEUES = {
    **dict.fromkeys([Stage.INGEST, Stage.INDEX, Stage.PUSH, Stage.PULL], "cpu"),
    **dict.fromkeys([Stage.ANSWER, Stage.PREDICT, Stage.EMBED], "gpu"),
    Stage.TRAIN: "train",
}
QUEUE_NAMES = tuple(dict.fromkeys(QUEUES.values()))
JOB_STAGES = (Stage.PUSH, Stage.PULL, Stage.TRAIN)


class State(StrEnum):
    READY = "ready"
    RUNNING = "running"
    DONE = "done"
    UNREADABLE = "unreadable"  # trying again would not help
    FAILED = "failed"  # it kept crashing or hanging; submitting the batch again gives it another chance
    CANCELLED = "cancelled"


class Unit(SQLModel, table=True):
    """One stage of one filing, for some of a batch's questions; or the whole of a job."""

    __table_args__ = (
        Index("unit_by_state", "state", "stage", "owner", "id"),
        Index("unit_by_owner", "owner", "state", "stage", "lease_until", "cells"),  # all that a status counts
        Index("unit_by_lease", "lease"),
    )

    id: int | None = Field(default=None, primary_key=True)
    owner: str  # the id of its batch or job
    stage: str
    content: str
    questions: list[int] = Field(sa_type=JSON)  # positions, once for each row of the sheet that waits on them
    cells: int
    size: int  # what it weighs when units are bundled: bytes to parse, or questions to answer
    state: str = State.READY
    attempts: int = 0
    worker: str = ""
    lease: str | None = None
    lease_until: float = 0  # for one that is ready, when it may be tried again; for one that is done, when it was
    error: str = ""


class Worker(SQLModel, table=True):
    name: str = Field(primary_key=True)
    machine: str  # its host's name, and then what tells that its `process` is one of ours
    process: int
    queues: str
    processes: int
    only: str | None  # the one batch or job that it works on
    trouble: str  # what keeps it from working
    alive_until: float = 0


class Identity(SQLModel, table=True):
    """One row, where the database and the file store are apart. The store holds the same id."""

    id: str = Field(primary_key=True)


class Job(SQLModel, table=True):
    """Work that is not a batch. Its one unit has its state."""

    id: str = Field(primary_key=True)
    stage: str
    topic: str  # its Subject's key
    submitted: float
    request: str  # JSON
    progress: str = ""


class LabelState(StrEnum):
    VALID = "valid"
    CONFLICT = "conflict"
    INVALID = "invalid"
    WITHDRAWN = "withdrawn"


class StoredLabel(SQLModel, table=True):
    __tablename__ = "label"
    __table_args__ = (Index("label_by_content", "content"),)

    key: str = Field(primary_key=True)  # what is labelled. It leaves out the models and the code, so it outlives them.
    origin: str = Field(primary_key=True)  # Label Studio or a file; of the two, the later one counts
    task: str
    content: str
    question: str  # in its plain form; or the name of the classifier, scorer or tagger
    type: str = ""  # the question's, and its concept in plain form; empty unless its task is "read"
    concept: str = ""
    state: str
    reason: str = ""  # why it is not valid
    reviewers: int = 1
    labelled: float  # when the person did it
    stored: float  # when it last changed here
    label: str  # a Label as JSON
    rows: str  # each row that it has put in a sheet, as JSON, so that an old sheet is not taken for a correction


class Review(SQLModel, table=True):
    """A cell that was chosen for Label Studio. It is written before it is sent, so that it is sent once."""

    key: str = Field(primary_key=True)  # its label's
    task: str  # its Subject's key
    content: str
    question: str
    type: str = ""  # these two are as in its label
    concept: str = ""
    is_random: bool
    position: int  # in the order in which reviewers should see them
    card: str  # what is sent, as JSON
    excerpt: str  # what near-duplicates of it are known by
    is_pushed: bool = False  # the push that chose it has finished
    project: str = ""  # the one that holds it
    task_ids: list[int] = Field(default=[], sa_type=JSON)  # there; more than one only if a slow server doubled it
    state: str = "open"  # or done, skipped or deleted


class Project(SQLModel, table=True):
    """A Subject's project in Label Studio."""

    task: str = Field(primary_key=True)  # its key
    marker: str  # in its description, so that it is found again even if its id was never stored
    url: str = ""
    project_id: int | None = None
    identity: str = ""  # another server may have another project under the same id
    pulled_until: str = ""  # by the server's clock


class Version(SQLModel, table=True):
    """A trained model. It never changes."""

    __table_args__ = (Index("version_by_name", "name", "number", unique=True),)

    id: str = Field(primary_key=True)  # its job's, and the name of its folder
    name: str
    number: int
    task: str
    created: float
    record: str  # a VersionRecord as JSON


class Promotion(SQLModel, table=True):
    """A Subject is served by its latest promotion that has not been rolled back, or else by the default model."""

    id: int | None = Field(default=None, primary_key=True)
    task: str  # its key
    version_id: str = Field(foreign_key="version.id")
    promoted: float
    rolled_back: float | None = None
