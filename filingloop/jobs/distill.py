"""Asks for a student of a model that serves."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from filingloop.jobs.models import as_served, named_version, record_of
from filingloop.jobs.text_material import give_texts, split_like
from filingloop.jobs.train import load_labels, store_unlabelled
from filingloop.models.catalog import model_folder
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Task
from filingloop.schemas.training import Distilling, TrainingRequest
from filingloop.store import registry
from filingloop.store.model_files import portable
from filingloop.store.workspace import Workspace


class Student(NamedTuple):
    layers: int | None
    allowance: float
    epochs: int | None
    seed: int


def student_request(workspace: Workspace, name: str, unlabelled: Sequence[str], student: Student) -> TrainingRequest:
    """It keeps the teacher's base and labels, so the next retraining starts where the teacher's did."""
    with workspace.database.reading() as session:
        teacher = named_version(session, name, promoted=True)
        if teacher.task not in (Task.READ, Task.RANK, Task.CLASSIFY):
            raise BadInput(
                f"only a reader, a ranker or a classifier has a student, and {name} was trained to {teacher.task}"
            )
        if registry.serving(session, registry.subject_of(teacher)) != teacher:
            raise BadInput(f"{registry.title(teacher)} is not serving; `filingloop models promote` makes it")
    record, version = record_of(teacher), as_served(workspace, teacher)
    layers, allowance, epochs, seed = student
    if made := record.request.distilling:
        if (layers or made.layers, *student[1:]) == (
            made.layers,
            made.allowance,
            record.request.epochs,
            record.request.seed,
        ):
            return record.request  # the same command again
        raise BadInput(f"{version.name} is a student already; `filingloop models rollback` brings its teacher back")
    own = json.loads((model_folder(version) / "config.json").read_bytes()).get("num_hidden_layers", 0)
    # With half of the layers, the rest of the work would keep it from being twice as fast.
    if not 1 <= (layers := max(own // 3, 1) if layers is None else layers) < own:
        raise BadInput(f"{version.name} has {own} layers; a student needs fewer, and at least one")
    if teacher.task == Task.CLASSIFY:
        more = give_texts(workspace, teacher.name, unlabelled, split_like(load_labels(workspace, record.labels)))
    else:
        more = store_unlabelled(workspace, unlabelled)
    return replace(
        record.request,
        labels=record.labels,
        from_file=True,  # so that the labels that have come since still count as new
        unlabelled=tuple(dict.fromkeys([*more, *record.request.unlabelled])),
        epochs=epochs,
        seed=seed,
        is_scheduled=False,
        distilling=Distilling(portable(version), layers, allowance),
    )
