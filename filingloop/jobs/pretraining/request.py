"""What a pre-training is asked to do."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random

from sqlmodel import Session, col, select

from filingloop.jobs.fingerprints import digest
from filingloop.jobs.model_names import text_subjects
from filingloop.jobs.models import record_of, shared
from filingloop.jobs.predict import find_text_model
from filingloop.jobs.text_material import fold_of
from filingloop.jobs.texts import load_texts, store_all
from filingloop.jobs.train import load_labels, named_base, usual_encoder
from filingloop.jobs.training_labels import labels_to_teach, workspace_labels
from filingloop.models.embedder import ENGLISH_ENCODER
from filingloop.models.texts.model import read_description
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.label import Label
from filingloop.schemas.model import ModelVersion, Subject, Task
from filingloop.schemas.prediction import Split
from filingloop.store import registry
from filingloop.store.tables import BatchFiling
from filingloop.store.workspace import Workspace

LEAST_CHECKED = 50  # labels
_SAMPLED_FILES, _SAMPLED_TEXTS = 20, 200  # for their language


def workspace_contents(session: Session) -> list[str]:
    query = select(BatchFiling.content).where(BatchFiling.content != "").distinct()
    return list(session.exec(query.order_by(col(BatchFiling.content))))


def state_of(contents: Sequence[str]) -> str:
    return digest(sorted(contents))


def store_texts(workspace: Workspace, sources: Sequence[str]) -> tuple[str, ...]:
    """A corpus is too large to parse here. The training counts the files that it cannot read."""
    return tuple(dict.fromkeys(each.content for each in store_all(workspace, sources, parse=False)))


def choose_encoder(workspace: Workspace, name: str, base: str | None, contents: Sequence[str]) -> ModelVersion:
    """Without a `base`, the one that this name began with before, or else the usual one for the texts' language."""
    found = named_base(workspace, Subject(Task.EMBED, name), base)
    if found and (base or found.name != ENGLISH_ENCODER):
        return found
    texts: list[str] = []
    for content in Random(0).sample(contents, min(len(contents), _SAMPLED_FILES)):
        with suppress(UnreadableFiling):
            texts += (each.text for each in islice(load_texts(workspace, content, Split.PARAGRAPH), _SAMPLED_TEXTS))
    return usual_encoder(texts)


def find_tagger(workspace: Workspace, name: str) -> ModelVersion:
    if read_description(found := find_text_model(workspace.folder, name)).task is not Task.TAG:
        raise BadInput(f"{name} is not a tagger; `filingloop train tag` makes one")
    return shared(workspace, found)


def check_labels(workspace: Workspace, path: Path | None, say: Callable[[str], None]) -> list[Label]:
    """A file's; or else those of the workspace's classifier that has most, if they are enough."""
    if path:
        labels = labels_to_teach(workspace, Subject(Task.CLASSIFY), path, say)
        if not _can_check(labels):
            raise BadInput(f"a check takes {LEAST_CHECKED} labelled texts of two classes or more; {path} has fewer")
        return labels
    with workspace.database.reading() as session:
        subjects = [each for each in sorted(text_subjects(session)) if each.task is Task.CLASSIFY]
        serving = [record_of(version).labels for each in subjects if (version := registry.serving(session, each))]
    sets = [
        *(workspace_labels(workspace, each) for each in subjects),
        *(load_labels(workspace, key) for key in serving),
    ]
    # The fold that judges a tuned classifier must have no say in its encoder.
    fair = ([label for label in each if fold_of(label.text)] for each in sets)
    return max(filter(_can_check, fair), key=len, default=[])


def _can_check(labels: Sequence[Label]) -> bool:
    return len(labels) >= LEAST_CHECKED and len({label.classes[:1] for label in labels}) > 1
