"""Batches that classify, score or tag: their submission, and the predict stage."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlmodel import Session, col, select

from filingloop.jobs.fingerprints import digest, parser_version, predicting_version
from filingloop.jobs.models import as_served, at_hand, shared
from filingloop.jobs.queueing import Input, Inputs, queue_batch
from filingloop.jobs.runtimes import get_local_runtime, get_worker_runtimes
from filingloop.jobs.status import find_batch
from filingloop.jobs.texts import PART_CHARACTERS, kept_vectors, load_texts, note_sources, store_inputs
from filingloop.models.catalog import find_model, model_folder
from filingloop.models.device import has_cuda
from filingloop.models.texts.model import TextModel, read_description
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import TEXT_TASKS, ModelVersion, Subject, Task
from filingloop.schemas.prediction import PredictionRequest, Reading, Split, Text
from filingloop.store import registry
from filingloop.store.database import add_missing, in_parts, to_json
from filingloop.store.labels import text_key
from filingloop.store.tables import Batch, Stage, StoredReadings, Unit
from filingloop.store.units import Lease, Units, new_unit
from filingloop.store.workspace import Workspace

Read = list[tuple[Text, Reading]]

OPENING = 1_000  # characters of a whole filing that stand for it in a sheet


def find_text_model(folder: Path, name: str) -> ModelVersion:
    """A name's serving version, a version, or an exported folder."""
    if Workspace.exists(folder):
        with (workspace := Workspace(folder)).database.reading() as session:
            version = registry.find_version(session, name, promoted=True)
        if version and version.task == Task.EMBED:
            raise BadInput(f"{name} is only an encoder; `filingloop train --base {name}` makes a model of it")
        if version and version.task not in TEXT_TASKS:
            raise BadInput(f"{name} was trained to {version.task}, so it answers questions: `filingloop run` uses it")
        if version:
            model_folder(served := as_served(workspace, version))
            return served
    if Path(name).expanduser().is_dir():
        return find_model(name, Task.EMBED)
    raise BadInput(
        f"there is no model {name!r} in this workspace; `filingloop models list` lists them,"
        " and `filingloop train` makes one"
    )


def check_prediction(model: ModelVersion, split: Split | None, explain: bool) -> PredictionRequest:
    description = read_description(model)
    if explain and description.task is not Task.CLASSIFY:
        raise BadInput(f"only a class has words that decided it, and {model.name} was trained to {description.task}")
    if description.task is Task.TAG and split is Split.FILING:
        raise BadInput("a tagger reads a filing by paragraph or by sentence, and gives a row for each entity")
    usual = Split.PARAGRAPH if description.task is Task.TAG else Split.FILING
    return PredictionRequest(
        task=description.task, name=description.name, model=model, split=split or usual, explain=explain
    )


def submit(workspace: Workspace, request: PredictionRequest, sources: Sequence[str]) -> str:
    """The same request is the same batch, and resumes it."""
    with workspace.storing():
        inputs = Inputs(store_inputs(workspace, sources))
        key = readings_key(request, get_worker_runtimes(workspace))
        batch = Batch(
            id=digest(inputs.digest, key)[:12],
            submitted=time.time(),
            models=to_json(replace(request, model=shared(workspace, request.model))),
            parser=parser_version(),
            filings=sum(1 for _ in groupby(each.path for each in inputs)),
            cells=sum(each.texts or 1 for each in inputs),
            stage=Stage.PREDICT,
            readings=key,
        )
        queue_batch(workspace, batch, [], inputs, partial(_units, batch.id, request, key))
    return batch.id


def _units(
    batch_id: str, request: PredictionRequest, key: str, session: Session, inputs: list[tuple[int, Input]]
) -> list[dict[str, Any]]:
    """One for each distinct file or part that has not been read before."""
    distinct = {each.content: each for _, each in inputs if each.content}
    note_sources(session, request.name, distinct.values(), request.split)
    read = select(StoredReadings.content).where(StoredReadings.key == key, col(StoredReadings.content).in_(distinct))
    done, copies = set(session.exec(read)), Counter(each.content for _, each in inputs)
    return [
        new_unit(batch_id, Stage.PREDICT if texts else Stage.INGEST, content, size, copies[content] * (texts or 1), [])
        for _, content, size, texts, _ in distinct.values()
        if content not in done
    ]


def bundle_characters() -> int:
    return PART_CHARACTERS * (100 if has_cuda() else 1)


def predict(workspace: Workspace, units: Sequence[Unit], lease: Lease, threads: int) -> None:
    batch = find_batch(workspace, units[0].owner)
    rows = read_contents(workspace, request_of(batch), [unit.content for unit in units], batch.readings, threads)
    with Units(workspace.database).finishing(lease) as session:
        add_missing(session, rows)


def read_contents(
    workspace: Workspace, request: PredictionRequest, contents: Sequence[str], key: str, threads: int
) -> list[StoredReadings]:
    parts = [load_texts(workspace, content, request.split) for content in contents]
    model = load_model(workspace, request.model, threads)
    found = iter(model.read([each.text for part in parts for each in part], explain=request.explain))
    rows = []
    for content, texts in zip(contents, parts, strict=True):
        read = [(as_kept(request.subject, request.split, text), next(found)) for text in texts]
        rows.append(StoredReadings(content=content, key=key, readings=msgspec.msgpack.encode(read)))
    return rows


def as_kept(subject: Subject, split: Split, text: Text) -> Text:
    """Of a whole filing, only the opening."""
    is_whole = split is Split.FILING and text.start is not None
    return Text(text.text[:OPENING], key=text_key(subject, [text.text])) if is_whole else text


@lru_cache(maxsize=2)
def load_model(workspace: Workspace, version: ModelVersion, threads: int) -> TextModel:
    return TextModel(at_hand(workspace, version), threads, partial(kept_vectors, workspace))


def request_of(batch: Batch) -> PredictionRequest:
    return msgspec.json.decode(batch.models, type=PredictionRequest)


def readings_key(request: PredictionRequest, runtimes: Sequence[str] = ()) -> str:
    """Without `runtimes`, the key of readings that this process makes."""
    model, options = request.model, (request.name, request.split, request.explain)
    return digest(model.revision, model.lessons, options, predicting_version(), runtimes or [get_local_runtime()])


def contents_read(session: Session, key: str) -> set[str]:
    return set(session.exec(select(StoredReadings.content).where(StoredReadings.key == key)))


def stored_readings(session: Session, key: str, contents: Collection[str]) -> dict[str, Read]:
    query = select(StoredReadings.content, StoredReadings.readings).where(StoredReadings.key == key)
    return {
        content: msgspec.msgpack.decode(readings, type=Read)
        for part in in_parts(contents)
        for content, readings in session.exec(query.where(col(StoredReadings.content).in_(part)))
    }
