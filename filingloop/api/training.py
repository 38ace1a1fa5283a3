"""Training, the schedule and the registry."""

import shutil
from collections.abc import Callable, Iterable

from filingloop.api.options import Filings, PathLike, Watcher, as_list, as_path, one_of, open_workspace, settings_for
from filingloop.api.rows import Rows
from filingloop.jobs import models as registry
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.model import DEFAULTS, TEXT_TASKS, Language, Subject, Task
from filingloop.schemas.selection import Schedule
from filingloop.schemas.training import Annealing, Decoder, RankLoss, TrainingRequest, Tuning, VersionInfo
from filingloop.store.tables import Version
from filingloop.store.workspace import Workspace

_USUAL = Schedule()


def train(
    task: str,
    name: str | None = None,
    *,
    labels: PathLike | None = None,
    unlabelled: Filings = (),
    semi_supervised: bool = True,
    language: str | None = None,
    base: str | None = None,
    tuning: str | None = None,
    epochs: int | None = None,
    rank_loss: str = RankLoss.BOTH,
    decoder: str = Decoder.STEPS,
    annealing: str | None = None,
    seed: int = 0,
    detach: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> VersionInfo | str:
    """Trains a version, and promotes it if it passes the gate. Called again, it resumes.

    With `detach`, returns the id of the job that will.
    """
    from filingloop.jobs import train as job
    from filingloop.jobs.model_names import check_name, language_named
    from filingloop.jobs.text_material import give_texts, split_like
    from filingloop.jobs.training_labels import in_one_language, labels_to_teach

    kind, say = one_of([*DEFAULTS, *TEXT_TASKS], task, "task"), (watcher or Watcher()).say
    check_course(epochs, seed)
    opened = open_workspace(workspace, create=labels is not None)
    with opened.database.reading() as session:
        subject = Subject.of(kind, check_name(session, kind, name))
        wanted = language_named(session, name, one_of(Language, language, "language") if language else None)
    with opened.storing():
        given = labels_to_teach(opened, subject, None if labels is None else as_path(labels), say)
        wanted, given = in_one_language(given, kind, wanted, say)
        with opened.database.reading() as session:
            subject = Subject.of(kind, name := check_name(session, kind, name, wanted), wanted)
        request = TrainingRequest(
            task=kind,
            name=name,
            language=wanted,
            base=job.choose_base(opened, subject, base, given),
            labels=job.store_labels(opened, given),
            from_file=labels is not None,
            unlabelled=(
                give_texts(opened, name, as_list(unlabelled), split_like(given))
                if kind in TEXT_TASKS
                else job.store_unlabelled(opened, as_list(unlabelled))
            ),
            semi_supervised=semi_supervised,
            tuning=one_of(Tuning, tuning, "tuning") if tuning else None,
            epochs=epochs,
            rank_loss=one_of(RankLoss, rank_loss, "loss"),
            decoder=one_of(Decoder, decoder, "decoder"),
            annealing=one_of(Annealing, annealing, "annealing") if annealing else None,
            seed=seed,
        )
        job_id = job.queue_training(opened, request)
    return trained(opened, job_id, detach, workspace, say)


def check_course(epochs: int | None, seed: int) -> None:
    if (epochs is not None and epochs < 1) or not 0 <= seed < 2**32:
        raise BadInput("the epochs must be 1 or more, and the seed 0 to 4294967295")


def trained(
    opened: Workspace, job_id: str, detach: bool, workspace: PathLike | None, say: Callable[[str], None]
) -> VersionInfo | str:
    """The version that a queued job makes; or with `detach`, the job's id."""
    from filingloop.worker.runner import announce, work_on_job

    if detach:
        announce(opened, settings_for(workspace), job_id)
        return job_id
    status = work_on_job(opened, settings_for(workspace), job_id, say)
    with opened.database.reading() as session:
        if version := session.get(Version, job_id):
            # Its worker may have been stopped before it had tidied up.
            shutil.rmtree(opened.models / job_id / registry.CHECKPOINTS, ignore_errors=True)
            return registry.describe(session, version)
    raise FilingloopError(f"training did not finish: {status.note}")


def keep_schedule(
    *,
    pull_seconds: float = _USUAL.pull_seconds,
    queue_size: int = _USUAL.queue_size,
    cron: str = _USUAL.cron,
    timezone: str = _USUAL.timezone,
    min_labels: int = _USUAL.min_labels,
    pretrain_filings: int = _USUAL.pretrain_filings,
    url: str | None = None,
    token: str | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Pulls labels, tops up Label Studio and retrains, until interrupted."""
    from filingloop.jobs.schedule import next_retrain
    from filingloop.worker import runner

    schedule = Schedule(
        pull_seconds=pull_seconds,
        queue_size=queue_size,
        cron=cron,
        timezone=timezone,
        min_labels=min_labels,
        pretrain_filings=pretrain_filings,
    )
    when, opened = next_retrain(schedule), open_workspace(workspace, create=True)
    (watcher or Watcher()).say(
        f"Pulling every {pull_seconds:g} seconds. The next retraining is at {when:%Y-%m-%d %H:%M %Z},"
        f" if {min_labels} new labels have come."
    )
    runner.keep_schedule(opened, settings_for(workspace, label_studio_url=url, label_studio_token=token), schedule)


def models(*, workspace: PathLike | None = None) -> Rows[VersionInfo]:
    """The trained versions, the newest first."""
    folder = settings_for(workspace).workspace
    return Rows(VersionInfo, registry.list_versions(Workspace(folder)) if Workspace.exists(folder) else [])


def model(name: str, *, workspace: PathLike | None = None) -> VersionInfo:
    """A version such as "clauses@3", or a name's newest."""
    return registry.show(open_workspace(workspace), name)


def promote(name: str, *, workspace: PathLike | None = None) -> VersionInfo:
    """Makes a version serve new batches, whatever the gate said."""
    return registry.promote(open_workspace(workspace), name)


def roll_back(name: str | None = None, *, workspace: PathLike | None = None) -> tuple[Task, str]:
    """Undoes the latest promotion, of a model, of a task or of any. Returns the task and what serves it now."""
    return registry.roll_back(open_workspace(workspace), name)


def export_model(name: str, output: PathLike, *, workspace: PathLike | None = None) -> str:
    """Writes a folder that transformers loads, with `model.onnx` in it. Returns the version."""
    return registry.export_model(open_workspace(workspace), name, as_path(output))


def fetch_models(
    names: Iterable[str] = (),
    output: PathLike | None = None,
    *,
    language: str | None = None,
    watcher: Watcher | None = None,
) -> list[str]:
    """Downloads the default models, and any others that are named, for work with no network. Returns their names.

    `output` also gets them, as a folder for HF_HUB_CACHE to name on another machine.
    """
    from filingloop.jobs.fetch import fetch

    languages = [one_of(Language, language, "language")] if language else list(Language)
    return fetch(as_list(names), languages, None if output is None else as_path(output), (watcher or Watcher()).say)
