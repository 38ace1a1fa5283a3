"""The registry as users see it, and which models a new batch gets."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace
from sqlmodel import Session

from filingloop.documents.glossary import GLOSSARY, read_glossary
from filingloop.documents.writing import check_writable
from filingloop.models.catalog import (
    LESSONS,
    check_intact,
    find_model,
    languages_of,
    model_files,
    model_folder,
    read_lessons,
)
from filingloop.schemas.checksums import MANIFEST
from filingloop.schemas.errors import BadInput
from filingloop.schemas.lessons import Lessons
from filingloop.schemas.model import ANSWERING, NAMED_TASKS, Language, ModelSet, ModelVersion, Subject, Task
from filingloop.schemas.training import VersionInfo, VersionRecord
from filingloop.store import registry
from filingloop.store.model_files import fetched, is_stored, key_of, portable, publish
from filingloop.store.tables import Version
from filingloop.store.workspace import Workspace

CHECKPOINTS = "checkpoints"  # in a version's folder, until it is registered
HELD_OUT = "held-out.msgpack"  # there too: what it made of its labels' texts without having seen them


def choose_models(folder: Path, reader: str | None, ranker: str | None) -> ModelSet:
    """Those that serve in the workspace at this folder. A named one takes over the languages that it knows."""
    workspace = Workspace(folder) if Workspace.exists(folder) else None
    chosen: dict[Subject, ModelVersion] = {}
    for task, name in ((Task.READ, reader), (Task.RANK, ranker)):
        if name:
            version, languages = _named_model(workspace, task, name)
            chosen |= {Subject(task, language=language): version for language in languages}
    versions = (chosen.get(subject) or serving_model(workspace, subject) for subject in ANSWERING)
    return replace(ModelSet(*versions), glossary=read_glossary(folder.expanduser() / GLOSSARY))  # type: ignore[arg-type]


def choose_ranker(workspace_directory: Path, name: str | None) -> ModelVersion:
    workspace = Workspace(workspace_directory) if Workspace.exists(workspace_directory) else None
    return _named_model(workspace, Task.RANK, name)[0] if name else serving_model(workspace, Subject(Task.RANK))


def serving_model(workspace: Workspace | None, subject: Subject) -> ModelVersion:
    if workspace:
        with workspace.database.reading() as session:
            if version := registry.serving(session, subject):
                return _loadable(workspace, version)
    return find_model(subject.default, subject.task)


def _named_model(workspace: Workspace | None, task: Task, name: str) -> tuple[ModelVersion, set[Language]]:
    if workspace:
        with workspace.database.reading() as session:
            version = registry.find_version(session, name, promoted=True)
        if version and version.task != task:
            raise BadInput(f"{name} was trained to {version.task}, and cannot {task}")
        if version:
            return _loadable(workspace, version), {registry.subject_of(version).language}
    found = find_model(name, task)
    return found, {language} if (language := read_lessons(found).language) else languages_of(found)


def _loadable(workspace: Workspace, version: Version) -> ModelVersion:
    model_folder(served := as_served(workspace, version))
    return served


def as_served(workspace: Workspace, version: Version) -> ModelVersion:
    return at_hand(workspace, ModelVersion(registry.title(version), version.id, version.id, lessons=version.id))


def at_hand(workspace: Workspace, version: ModelVersion) -> ModelVersion:
    """As this machine loads it, along with the version that it leaves other questions to."""
    version = fetched(workspace, version)
    check_intact(version)
    if fallback := _fallback(version):
        check_intact(fetched(workspace, fallback))
    return version


def shared(workspace: Workspace, version: ModelVersion) -> ModelVersion:
    """As every machine can find it."""
    if not version.folder and (key := key_of(version)) and not is_stored(workspace, key):
        publish(workspace, key, model_files(version.path))
    return portable(version)


def _fallback(version: ModelVersion) -> ModelVersion | None:
    return read_lessons(version).fallback if (version.path / LESSONS).is_file() else None


def record_of(version: Version) -> VersionRecord:
    return msgspec.json.decode(version.record, type=VersionRecord)


def list_versions(workspace: Workspace) -> list[VersionInfo]:
    with workspace.database.reading() as session:
        return [describe(session, version) for version in registry.versions(session)]


def show(workspace: Workspace, name: str) -> VersionInfo:
    with workspace.database.reading() as session:
        return describe(session, named_version(session, name))


def promote(workspace: Workspace, name: str) -> VersionInfo:
    """Whatever the gate said."""
    with workspace.database.writing() as session:
        version = named_version(session, name)
        model_folder(as_served(workspace, version))
        registry.promote(session, version)
        return describe(session, version)


def roll_back(workspace: Workspace, name: str | None) -> tuple[Task, str]:
    """`name` is a task or a model. Returns the task, and what serves it now."""
    with workspace.database.writing() as session:
        subjects = [each for each in ANSWERING if each.task == name]
        if name and not subjects:
            serving = registry.serving(session, subject := registry.subject_of(named_version(session, name)))
            if serving and name not in (serving.name, registry.title(serving)):
                raise BadInput(f"{name} is not serving; {registry.title(serving)} is")
            subjects = [subject]
        subject = registry.roll_back(session, subjects)
        serving = registry.serving(session, subject)
        return subject.task, registry.title(serving) if serving else subject.default


def export_model(workspace: Workspace, name: str, target: Path) -> str:
    """A bare name is its promoted version, or its newest if none is. Returns the version."""
    from filingloop.models.portable import export_onnx

    with workspace.database.reading() as session:
        version = named_version(session, name)
        with suppress(BadInput):
            version = registry.find_version(session, name, promoted=True) or version
    served = as_served(workspace, version)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{target} is there already; name a new or an empty folder")
    check_writable(target / LESSONS, "model")
    task, source = Task(version.task), model_folder(served)
    lessons = Lessons() if task in NAMED_TASKS else read_lessons(served)
    if lessons.fallback and Path(lessons.fallback.folder or lessons.fallback.name).is_absolute():
        # That one is on this machine alone.
        lessons = replace(lessons, fallback=serving_model(None, registry.subject_of(version)))
    target.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.resolve().parent, prefix=".") as scratch:
        own = shutil.ignore_patterns("served-*", CHECKPOINTS, HELD_OUT, MANIFEST)
        partial = Path(shutil.copytree(source, Path(scratch, "model"), ignore=own))
        if task not in NAMED_TASKS:
            (partial / LESSONS).write_bytes(msgspec.json.encode(lessons))
        if task is not Task.TABLE:
            export_onnx(partial, Task.EMBED if task in (Task.CLASSIFY, Task.SCORE) else task, partial / "model.onnx")
        partial.replace(target.resolve())
    return served.name


def describe(session: Session, version: Version) -> VersionInfo:
    own = [each for each in registry.promotions(session) if each.version_id == version.id]
    if registry.serving(session, registry.subject_of(version)) == version:
        state = "serving"
    else:
        state = "not promoted" if not own else "rolled back" if own[0].rolled_back else "replaced"
    created = datetime.fromtimestamp(round(version.created), UTC)
    return VersionInfo(
        version=registry.title(version),
        task=Task(version.task),
        state=state,
        created=created,
        record=record_of(version),
    )


def named_version(session: Session, name: str, *, promoted: bool = False) -> Version:
    if version := registry.find_version(session, name, promoted=promoted):
        return version
    raise BadInput(f"there is no trained model {name!r} in this workspace; `filingloop models list` lists them")
