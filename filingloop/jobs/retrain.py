"""The train stage: has a candidate taught and judged, registers it, and promotes it if it passed."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
from filelock import FileLock
from sqlmodel import select

from filingloop.jobs.answer_training import AnswerTraining
from filingloop.jobs.models import CHECKPOINTS, at_hand, record_of
from filingloop.jobs.pace import Pace
from filingloop.jobs.pretraining.training import EncoderTraining
from filingloop.jobs.text_training import TextTraining
from filingloop.jobs.train import load_labels
from filingloop.schemas.checksums import MANIFEST, write_manifest
from filingloop.schemas.errors import NothingToLearn
from filingloop.schemas.filesystem import make_private_directory
from filingloop.schemas.label import Label
from filingloop.schemas.model import TEXT_TASKS, Task
from filingloop.schemas.training import TrainingRequest, VersionRecord
from filingloop.store import registry
from filingloop.store.jobs import update_job
from filingloop.store.labels import label_key, withdrawn_keys
from filingloop.store.model_files import discard, publish
from filingloop.store.tables import Batch, Job, Unit, Version
from filingloop.store.units import Lease, LeaseLost, Units
from filingloop.store.workspace import Workspace

_KEPT_REFUSED = 3  # scheduled versions that were never promoted, whose weights are kept


def retrain(workspace: Workspace, units: Sequence[Unit], lease: Lease, threads: int) -> None:
    job_id = units[0].owner
    make_private_directory(workspace.models)
    # One training at a time on a machine
    with FileLock(workspace.models / "training.lock"):
        (workspace.models / job_id / MANIFEST).unlink(missing_ok=True)  # of an attempt that was never registered
        with workspace.database.reading() as session:
            request = msgspec.json.decode(session.get_one(Job, job_id).request, type=TrainingRequest)
            incumbent = registry.serving(session, request.subject)
        try:
            record = _trained(workspace, job_id, request, incumbent, Pace(workspace, job_id, lease), threads)
        except NothingToLearn as reason:
            if not request.is_scheduled:
                raise
            with Units(workspace.database).finishing(lease) as session:
                return update_job(session, job_id, progress=str(reason))
        record = msgspec.structs.replace(record, request=request)
        if not Units(workspace.database).renew(lease):
            raise LeaseLost
        write_manifest(workspace.models / job_id)
        publish(workspace, job_id, list(filter(_is_kept, (workspace.models / job_id).iterdir())))
        with Units(workspace.database).finishing(lease, alone=True) as session:
            serving = registry.serving(session, request.subject)
            if record.gate.passed and (serving and serving.id) != (incumbent and incumbent.id):
                reasons = ["another version began to serve while this one was trained; train again"]
                record = msgspec.structs.replace(
                    record, gate=msgspec.structs.replace(record.gate, passed=False, reasons=reasons)
                )
            version = registry.add_version(session, job_id, record)
            if record.gate.passed:
                registry.promote(session, version)
            update_job(session, job_id, progress=f"{registry.title(version)}: {'; '.join(record.gate.reasons)}")
        _tidy(workspace)


def _trained(
    workspace: Workspace, job_id: str, request: TrainingRequest, incumbent: Version | None, pace: Pace, threads: int
) -> VersionRecord:
    request = msgspec.structs.replace(request, base=at_hand(workspace, request.base))
    if request.task is Task.EMBED:
        return EncoderTraining(workspace, job_id, request, pace, threads).run(incumbent)
    if request.distilling and request.distilling.teacher.revision != (incumbent and incumbent.id):
        raise NothingToLearn(f"{request.distilling.teacher.name} no longer serves; distill the version that does")
    labels, new = _with_incumbents_labels(workspace, request, incumbent)
    work = workspace, job_id, request, labels, pace, threads
    return TextTraining(*work).run(incumbent) if request.task in TEXT_TASKS else AnswerTraining(*work).run(new)


def _is_kept(path: Path) -> bool:
    return path.is_file() and path.suffix != ".lock"


def _tidy(workspace: Workspace) -> None:
    """Removes finished jobs' checkpoints, and the weights of old scheduled versions that nothing has used."""
    with workspace.database.reading() as session:
        versions, promoted = registry.versions(session), {each.version_id for each in registry.promotions(session)}
        pinned = " ".join(session.exec(select(Batch.models).distinct()))
    for version in versions:
        trained = workspace.models / version.id
        shutil.rmtree(trained / CHECKPOINTS if workspace.has_own_store else trained, ignore_errors=True)
    unused = [each for each in versions if each.id not in promoted and each.id not in pinned]
    unused = [each for each in unused if record_of(each).request.is_scheduled]
    for subject in set(map(registry.subject_of, unused)):
        for old in [each for each in unused if registry.subject_of(each) == subject][_KEPT_REFUSED:]:
            discard(workspace, old.id)


def _with_incumbents_labels(
    workspace: Workspace, request: TrainingRequest, incumbent: Version | None
) -> tuple[list[Label], list[Label]]:
    """A candidate must know all that the incumbent was taught. Also returns the labels that are new."""
    labels = load_labels(workspace, request.labels)
    earlier = load_labels(workspace, record_of(incumbent).labels) if incumbent else []
    with workspace.database.reading() as session:
        gone = set(map(label_key, labels)) | withdrawn_keys(session)
    known = set(earlier)
    kept = [label for label in earlier if label_key(label) not in gone]
    return labels + kept, [label for label in labels if label not in known]
