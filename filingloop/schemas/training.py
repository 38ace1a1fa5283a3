"""A request to train, and the record of what came of it."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.model import Language, ModelVersion, Subject, Task


class Tuning(StrEnum):
    HEAD = "head"
    LORA = "lora"
    FULL = "full"


class RankLoss(StrEnum):
    POINTWISE = "pointwise"
    PAIRWISE = "pairwise"
    BOTH = "both"


class Decoder(StrEnum):
    STEPS = "steps"
    TREE = "tree"


class Annealing(StrEnum):
    LOG = "log"
    LINEAR = "linear"
    EXP = "exp"
    NONE = "none"


class Exercise(StrEnum):
    """An objective of pre-training."""

    TOKENS = "tokens"
    ENTITIES = "entities"
    SPANS = "spans"
    CAPITALS = "capitals"
    ORDER = "order"
    PAIRS = "pairs"


RECIPES = {
    "mlm": (Exercise.TOKENS,),
    "epat": (Exercise.TOKENS, Exercise.ENTITIES),
    "fbert": (Exercise.SPANS, Exercise.CAPITALS, Exercise.ORDER, Exercise.PAIRS),
}
USUAL_RECIPE = "epat"
ALLOWANCE = 0.02  # of its teacher's F1, that a student may lose


class Pretraining(Struct, frozen=True, kw_only=True):
    exercises: tuple[Exercise, ...] = RECIPES[USUAL_RECIPE]
    tokens: int | None = None  # None leaves it to the hardware
    general: tuple[str, ...] = ()  # filings or parts of tables, that are mixed in
    tagger: ModelVersion | None = None
    corpus: str = ""  # a digest of the files, so that a workspace that has grown makes another job


class Distilling(Struct, frozen=True):
    teacher: ModelVersion
    layers: int
    allowance: float


class TrainingRequest(Struct, frozen=True, kw_only=True):
    task: Task
    name: str
    base: ModelVersion
    labels: str  # the key of its labels in the file store, so that later edits do not reach a job that resumes
    language: Language = Language.ENGLISH  # of the filings that a reader or a ranker is for
    from_file: bool = False
    unlabelled: tuple[str, ...] = ()  # filings or parts of tables, beside the workspace's
    semi_supervised: bool = True
    tuning: Tuning | None = None  # None leaves it to the number of labels and the hardware
    epochs: int | None = None
    rank_loss: RankLoss = RankLoss.BOTH
    decoder: Decoder = Decoder.STEPS
    annealing: Annealing | None = None  # None leaves it to the share of texts that have a label
    seed: int = 0
    is_scheduled: bool = False
    pretraining: Pretraining | None = None  # its labels then serve only to check the encoder
    distilling: Distilling | None = None

    @property
    def subject(self) -> Subject:
        return Subject.of(self.task, self.name, self.language)


class Recipe(Struct, frozen=True, kw_only=True):
    tuning: Tuning
    learning_rate: float
    epochs: int
    batch_size: int = 8
    epoch_steps: int | None = None  # None is one pass over the examples
    top_layers: int | None = None  # None tunes them all
    layer_decay: float = 0.9  # of the learning rate, from each layer to the one below
    tunes_words: bool = True  # their embeddings, which are most of a small encoder's weights
    new_boost: float = 1  # times the learning rate, for weights that start from nothing
    renews_types: bool = True  # with a boost, the embeddings of token types count among those
    annealing: Annealing = Annealing.NONE
    patience: int = 2  # epochs without a better validation score
    seed: int = 0


class Decision(Struct, frozen=True, kw_only=True):
    passed: bool
    reasons: list[str]
    labels: int = 0
    labels_needed: int = 0  # more held-out labels, where there were too few to tell
    p_value: float | None = None
    incumbent: dict[str, float | None] = {}
    candidate: dict[str, float | None] = {}


class VersionRecord(Struct, frozen=True, kw_only=True):
    request: TrainingRequest
    labels: str  # the key of all that it had: the request's, and those that it took over from the incumbent
    recipe: Recipe
    counts: dict[str, int]
    validation: dict[str, list[float]]  # by stage: the score at its start, and after each epoch
    used_unlabelled: bool
    against: str  # the incumbent
    gate: Decision
    questions: list[str] = []  # that it was taught
    is_general: bool = False  # it answers other questions too
    thresholds: dict[str, float] = {}
    classes: list[str] = []  # or tags


class VersionInfo(Struct, frozen=True, kw_only=True):
    version: str
    task: Task
    state: str  # serving, replaced, rolled back or not promoted
    created: datetime
    record: VersionRecord
