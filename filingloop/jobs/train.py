"""Queues a training, with its base model and a copy of its labels."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from filingloop.annotation.formats import read_labels
from filingloop.documents.records import file_kind, read_records
from filingloop.documents.sources import Locations
from filingloop.documents.text import is_chinese
from filingloop.jobs.fingerprints import answering_version, content_key, digest
from filingloop.jobs.models import at_hand, record_of, shared
from filingloop.jobs.queueing import store_filings
from filingloop.jobs.texts import check_inputs
from filingloop.models.catalog import find_model, languages_of
from filingloop.models.embedder import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.label import Label
from filingloop.schemas.model import TEXT_TASKS, Language, ModelVersion, Subject, Task
from filingloop.schemas.training import TrainingRequest
from filingloop.store import registry
from filingloop.store.jobs import add_job
from filingloop.store.tables import Stage
from filingloop.store.workspace import Workspace

_SOME_CHINESE = 0.02  # of the labels, from which the encoder must know it


def choose_base(workspace: Workspace, subject: Subject, name: str | None, labels: Sequence[Label]) -> ModelVersion:
    """Every version starts again from a model that has seen no label, so that old mistakes are not carried along."""
    found = named_base(workspace, subject, name)
    if name is None and subject.task in TEXT_TASKS and (not found or found.name == ENGLISH_ENCODER):
        return usual_encoder([label.text for label in labels])
    if name is None and found and found.folder and subject.task in TEXT_TASKS:
        usual = usual_encoder([label.text for label in labels])
        if usual.name == MULTILINGUAL_ENCODER and Language.CHINESE not in languages_of(at_hand(workspace, found)):
            return usual
    return found or _outside_base(workspace, subject.task, subject.default)


def named_base(workspace: Workspace, subject: Subject, name: str | None) -> ModelVersion | None:
    """Without a name, the serving version's. If that is a pre-trained encoder, its serving version."""
    with workspace.database.reading() as session:
        if name is None:
            serving = registry.serving(session, subject)
            kept = record_of(serving).request.base if serving else None
            if not kept or not kept.folder or subject.task is Task.EMBED:
                return kept
            name = kept.name.partition("@")[0]
            if not (version := registry.serving(session, Subject(Task.EMBED, name))):
                return kept
        elif not (version := registry.find_version(session, name, promoted=True)):
            return _outside_base(workspace, subject.task, name)
    if version.task != Task.EMBED or subject.task is Task.TABLE:
        raise BadInput(
            f"{name} cannot be the base of a model that is to {subject.task}: it was trained to {version.task}"
        )
    return ModelVersion(registry.title(version), version.id, version.id)


def _outside_base(workspace: Workspace, task: Task, name: str) -> ModelVersion:
    return shared(workspace, find_model(name, task if task is Task.TABLE else Task.EMBED))


def usual_encoder(texts: Sequence[str]) -> ModelVersion:
    has_chinese = sum(map(is_chinese, texts)) > _SOME_CHINESE * len(texts)
    return find_model(MULTILINGUAL_ENCODER if has_chinese else ENGLISH_ENCODER, Task.EMBED)


def store_labels(workspace: Workspace, labels: Sequence[Label]) -> str:
    data = msgspec.json.Encoder().encode_lines(labels)
    workspace.label_sets.put(key := hashlib.sha256(data).hexdigest(), data)
    return key


def load_labels(workspace: Workspace, key: str) -> list[Label]:
    if (data := workspace.label_sets.get(key)) is None:
        raise FilingloopError(f"the labels {key[:12]} are missing or damaged in the stored-labels directory")
    return msgspec.json.Decoder(Label).decode_lines(data)


def store_unlabelled(workspace: Workspace, sources: Iterable[str]) -> tuple[str, ...]:
    """Stores filings, a SQuAD file's contexts or a table's texts. Raises BadInput for a file that cannot be read."""
    contents = []
    for source in sources:
        texts = _read_texts(Path(source).expanduser())
        if texts is None:
            filings = list(store_filings(workspace, Locations([source], [workspace.folder])))
            check_inputs(workspace, filings)
            contents += [filing.content for filing in filings]
            continue
        if not any(texts):
            raise BadInput(f"{source} has no rows with a `context` or a `text`")
        for data in (text.encode(errors="replace") for text in texts if text):
            contents.append(content_key(data, ""))
            workspace.filings.put(contents[-1], data)
    return tuple(dict.fromkeys(contents))


def _read_texts(path: Path) -> list[str] | None:
    """None if `path` names filings."""
    if file_kind(path) == ".json":
        return list(dict.fromkeys(entry.context for entry in read_labels(path)))
    if file_kind(path) in (".csv", ".tsv", ".jsonl"):
        return [record.get("context") or record.get("text") for record in read_records(path, ("context", "text"))]
    return None


def queue_training(workspace: Workspace, request: TrainingRequest) -> str:
    """The job's id comes from the request and the incumbent, so the same command resumes it."""
    with workspace.database.writing() as session:
        serving = registry.serving(session, request.subject)
        is_its_own = serving and record_of(serving).request == request
        job_id = (
            serving.id if serving and is_its_own else digest(request, serving and serving.id, answering_version())[:12]
        )
        add_job(session, job_id, Stage.TRAIN, request.subject, request)
    return job_id
