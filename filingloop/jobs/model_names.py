"""The names that models go by."""

import re

from sqlmodel import Session, col, select

from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import TEXT_TASKS, Language, Subject, Task
from filingloop.store import registry
from filingloop.store.tables import Project, StoredLabel

_USUAL_NAMES = {
    **{Task.READ: "reader", Task.RANK: "ranker", Task.TABLE: "tables"},
    **{Task.CLASSIFY: "classes", Task.SCORE: "scores", Task.TAG: "entities", Task.EMBED: "encoder"},
}


def check_name(session: Session, task: Task, name: str | None, language: Language = Language.ENGLISH) -> str:
    """Without one, the serving model's; or of models that have names of their own, the only one's."""
    if name is None and task is Task.EMBED:
        name = _USUAL_NAMES[task]
    if name is None and task in TEXT_TASKS:
        names = sorted(subject.name for subject in text_subjects(session) if subject.task is task)
        if len(names) > 1:
            raise BadInput(f"several models {task} in this workspace; name one of {', '.join(names)}, or a new one")
        name = names[0] if names else _USUAL_NAMES[task]
    if name is None:
        serving = registry.serving(session, Subject.of(task, "", language))
        name = serving.name if serving else _USUAL_NAMES[task] + f"-{language}" * (language is not Language.ENGLISH)
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise BadInput("a model's name has up to 60 letters, digits, dots, dashes and underscores")
    if (known := task_named(session, name)) not in (None, task):
        raise BadInput(f"{name} is the name of a model that is to {known}; choose another")
    return name


def language_named(session: Session, name: str | None, wanted: Language | None) -> Language | None:
    """A name stays with the language of its first version."""
    versions = registry.versions(session, name) if name else []
    known = registry.subject_of(versions[0]).language if versions else None
    if known and wanted and known is not wanted:
        raise BadInput(f"{name} is the name of a model for {known.name.title()} filings; choose another")
    return wanted or known


def task_named(session: Session, name: str) -> Task | None:
    if versions := registry.versions(session, name):
        return Task(versions[0].task)
    return next((subject.task for subject in text_subjects(session) if subject.name == name), None)


def text_subjects(session: Session) -> set[Subject]:
    """The classifiers, scorers and taggers that have a version, a project or a label."""
    labelled = select(StoredLabel.task, StoredLabel.question).where(col(StoredLabel.task).in_(TEXT_TASKS)).distinct()
    subjects = {
        *map(registry.subject_of, registry.versions(session)),
        *map(Subject.from_key, session.exec(select(Project.task))),
        *(Subject.of(*each) for each in session.exec(labelled)),
    }
    return {subject for subject in subjects if subject.name and subject.task in TEXT_TASKS}
