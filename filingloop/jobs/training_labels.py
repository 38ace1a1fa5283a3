"""Which labels a training gets, and whether they can teach anything."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from filingloop.annotation.classes import of_model
from filingloop.documents import text
from filingloop.jobs.label_files import labels_in
from filingloop.jobs.models import record_of
from filingloop.jobs.train import load_labels
from filingloop.schemas.errors import BadInput, NothingToLearn
from filingloop.schemas.label import Label
from filingloop.schemas.model import BY_LANGUAGE, TEXT_TASKS, Language, Subject, Task
from filingloop.store import registry
from filingloop.store.labels import text_labels, valid_labels
from filingloop.store.workspace import Workspace

# The labels that each model learns from
TEACHING = {Task.READ: (Task.READ,), Task.RANK: (Task.READ, Task.RANK), Task.TABLE: (Task.READ,)}
LEAST_TEXTS, MOST_CLASSES = 4, 500
_SHOWN_FAULTS = 5


def labels_to_teach(
    workspace: Workspace, subject: Subject, path: Path | None, say: Callable[[str], None]
) -> list[Label]:
    """A file's, or else the workspace's. The serving version's are added when the training starts."""
    with workspace.database.reading() as session:
        incumbent = registry.serving(session, subject) if subject.name else None
    labels = _file_labels(workspace, subject, path, say) if path else workspace_labels(workspace, subject)
    if incumbent and not path:
        labels = labels or load_labels(workspace, record_of(incumbent).labels)
    if not labels:
        raise BadInput(f"{path or 'this workspace'} has no labels that teach a model to {subject.task}")
    if subject.name and not incumbent:
        check_teachable(subject.task, labels)
    return labels


def language_of(label: Label) -> Language:
    """Of its filing, which decides the model that answers it. A label with no passage goes by its question."""
    return text.language_of(" ".join(passage.text for passage in label.passages) or label.question)


def of_language(labels: Sequence[Label], subject: Subject) -> list[Label]:
    return [label for label in labels if subject.task not in BY_LANGUAGE or language_of(label) is subject.language]


def in_one_language(
    labels: Sequence[Label], task: Task, language: Language | None, say: Callable[[str], None]
) -> tuple[Language, list[Label]]:
    """Without a `language`, the one that most of them are in."""
    if task not in BY_LANGUAGE:
        return Language.ENGLISH, list(labels)
    counts = Counter(map(language_of, labels))
    language = language or max(Language, key=counts.__getitem__)
    if not counts[language]:
        raise BadInput(f"none of the labels is of a filing in {language.name.title()}")
    for other in counts.keys() - {language}:
        say(f"{counts[other]:,} labels are of filings in {other.name.title()}; `--language {other}` trains on those.")
    return language, of_language(labels, Subject(task, language=language))


def _file_labels(workspace: Workspace, subject: Subject, path: Path, say: Callable[[str], None]) -> list[Label]:
    labels, invalid, _ = labels_in(workspace, path, subject.task)
    for fault in invalid[:_SHOWN_FAULTS]:
        say(f"Set aside: {fault.place}: {fault.reason}")
    if len(invalid) > _SHOWN_FAULTS:
        say(f"And {len(invalid) - _SHOWN_FAULTS:,} more.")
    teaching = [label for label in labels if label.task in TEACHING.get(subject.task, [subject.task])]
    return [replace(label, model=subject.name) for label in of_model(teaching, subject.name)]


def workspace_labels(workspace: Workspace, subject: Subject) -> list[Label]:
    """Those that were imported for no model in particular go to a model that has none, unless another took them."""
    with workspace.database.reading() as session:
        if subject.task not in TEXT_TASKS:
            return valid_labels(session, TEACHING[subject.task])
        own, unnamed = text_labels(session, subject), text_labels(session, Subject(subject.task))
        if not unnamed or registry.serving(session, subject):
            return own
        records = [record_of(version) for version in registry.versions(session) if version.task == subject.task]
    taken = {
        (each.text, each.classes, each.score) for record in records for each in load_labels(workspace, record.labels)
    }
    free = [label for label in unnamed if (label.text, label.classes, label.score) not in taken]
    return own + [replace(label, model=subject.name) for label in free or unnamed * (not own)]


def check_teachable(task: Task, labels: Sequence[Label]) -> None:
    """Of a classifier, a scorer or a tagger."""
    names = {name for label in labels for name in label.names}
    if len(labels) < LEAST_TEXTS:
        raise NothingToLearn(f"there is nothing to learn from {len(labels)} labelled texts; it takes {LEAST_TEXTS}")
    if task is not Task.TAG and len({(label.classes, label.score) for label in labels}) < 2:
        raise NothingToLearn("there is nothing to learn: every text has the same label; label some others")
    if task is Task.TAG and not names:
        raise NothingToLearn("there is nothing to learn: no text has a marked entity")
    if len(names) > MOST_CLASSES or (task is Task.CLASSIFY and len(names) > max(0.8 * len(labels), 20)):
        raise NothingToLearn(
            f"there are {len(names):,} classes or tags in {len(labels):,} texts. The limit is {MOST_CLASSES}, and"
            " most need several texts; `train score` learns numbers"
        )
