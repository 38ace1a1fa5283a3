"""Labelling. Label Studio's SDK and scikit-learn are slow to load, so each function imports its own job."""

from collections.abc import Iterable
from uuid import uuid4

import polars as pl

from filingloop.annotation.local_server import LocalServer, Login
from filingloop.api.options import (
    Filings,
    PathLike,
    Watcher,
    as_list,
    as_path,
    check_not_an_input,
    one_of,
    open_workspace,
    settings_for,
)
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import REVIEWED_TASKS, TEXT_TASKS, Task
from filingloop.schemas.prediction import Split
from filingloop.schemas.selection import RANDOM_SHARE, Exported, Imported, Pulled, Pushed, PushRequest, StrategyName
from filingloop.store.jobs import add_job
from filingloop.store.tables import Stage
from filingloop.store.workspace import Workspace


def start_label_studio(
    *, port: int | None = None, workspace: PathLike | None = None, watcher: Watcher | None = None
) -> Login:
    """Installs it on first use. It keeps running until `stop_label_studio`."""
    server = LocalServer(open_workspace(workspace, create=True).folder)
    return server.start(settings_for(workspace).cache, port, (watcher or Watcher()).say)


def stop_label_studio(*, workspace: PathLike | None = None) -> bool:
    """Whether it was running."""
    return LocalServer(open_workspace(workspace).folder).stop()


def push(
    batch: str | None = None,
    *,
    task: str | None = None,
    model: str | None = None,
    classes: Iterable[str] = (),
    multi_label: bool = False,
    texts: Filings = (),
    by: str | None = None,
    queries: PathLike | None = None,
    count: int = 100,
    strategy: str = StrategyName.DEFAULT,
    random_share: float = RANDOM_SHARE,
    uncertain: bool = False,
    seed: int = 0,
    url: str | None = None,
    token: str | None = None,
    detach: bool = False,
    workspace: PathLike | None = None,
) -> Pushed | str:
    """Chooses cells, texts for a `model`, or the hits of `queries`, and sends them to Label Studio.

    With `detach`, returns the id of the job that will.
    """
    from filingloop.documents.trec import read_queries
    from filingloop.jobs import push as job
    from filingloop.jobs.projects import connected
    from filingloop.jobs.text_material import give_texts

    opened = open_workspace(workspace, create=bool(texts))
    task = task or (Task.RANK if queries else None)
    subject = job.subject_of_push(opened, one_of(REVIEWED_TASKS, task, "task") if task else None, model, batch)
    if not subject.name and (classes or multi_label or texts or by):
        raise BadInput("classes and texts are for a classifier, a scorer or a tagger; name it with --model and --task")
    with opened.storing():
        give_texts(opened, subject.name, as_list(texts), one_of(Split, by or Split.PARAGRAPH, "unit"))
    request = PushRequest(
        task=subject.task,
        model=subject.name,
        classes=tuple(filter(None, map(str.strip, as_list(classes)))),
        is_multi_label=multi_label,
        batch=batch,
        queries=tuple(read_queries(as_path(queries)).values()) if queries else (),
        count=count,
        strategy=one_of(StrategyName, strategy, "strategy"),
        random_share=random_share,
        uncertain=uncertain,
        seed=seed,
    )
    job.check_push(opened, request)
    if detach:
        return _queue(opened, Stage.PUSH, request, url or token)
    with connected(opened, settings_for(workspace, label_studio_url=url, label_studio_token=token)) as studio:
        return job.push(opened, studio, request, settings_for(workspace).cores)


def pull(
    *, url: str | None = None, token: str | None = None, detach: bool = False, workspace: PathLike | None = None
) -> Pulled | str:
    """Fetches what reviewers have changed. With `detach`, returns the id of the job that will."""
    from filingloop.jobs import pull as job
    from filingloop.jobs.projects import connected

    opened = open_workspace(workspace)
    if detach:
        return _queue(opened, Stage.PULL, PushRequest(), url or token)
    with connected(opened, settings_for(workspace, label_studio_url=url, label_studio_token=token)) as studio:
        return job.pull(opened, studio)


def import_labels(
    files: Filings, *, model: str | None = None, task: str | None = None, workspace: PathLike | None = None
) -> Imported:
    """From files of labels, or from filings that have inline XBRL.

    `model` names the classifier, scorer or tagger that they are for. `task` says that a table's labels are scores.
    """
    from filingloop.jobs import label_files
    from filingloop.jobs.model_names import task_named

    opened = open_workspace(workspace, create=True)
    with opened.database.reading() as session:
        kind = one_of(TEXT_TASKS, task, "task") if task else task_named(session, model) if model else None
    with opened.storing():
        return label_files.import_labels(opened, list(map(as_path, as_list(files))), model, kind)


def export_labels(
    output: PathLike,
    *,
    format: str | None = None,
    task: str | None = None,
    model: str | None = None,
    workspace: PathLike | None = None,
) -> Exported:
    from filingloop.jobs import label_files

    only = one_of(Task, task, "task") if task else None
    check_not_an_input(as_path(output), workspace=workspace)
    return label_files.export_labels(open_workspace(workspace), as_path(output), format, only, model)


def simulate(
    labels: PathLike,
    output: PathLike | None = None,
    *,
    test: PathLike | None = None,
    strategies: Iterable[str] = tuple(StrategyName),
    budget: int = 2_000,
    step: int = 100,
    seeds: int = 5,
    encoder: str | None = None,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> pl.DataFrame:
    """Each strategy's learning curve on a labelled set, also plotted at `output` if given."""
    from filingloop.jobs import simulate as job
    from filingloop.reports.curves import check_curves_path, write_curves

    names = [one_of(StrategyName, name, "strategy") for name in as_list(strategies)]
    if min(budget, step, seeds) < 1:
        raise BadInput("the budget, the step and the number of seeds must be 1 or more")
    if output is not None:
        check_curves_path(as_path(output))
        check_not_an_input(as_path(output), map(as_path, filter(None, (labels, test))), workspace)
    say, cores = (watcher or Watcher()).say, settings_for(workspace).cores
    texts = job.read_sets(as_path(labels), as_path(test) if test else None, say)
    sets = job.as_vectors(open_workspace(workspace, create=True), texts, encoder, cores, say)
    say(f"Replaying each strategy with {seeds} seeds.")
    curves = job.simulate(sets, names, budget, step, seeds, cores)
    if output is not None:
        write_curves(curves, as_path(output))
    return curves


def _queue(workspace: Workspace, stage: Stage, request: PushRequest, address: str | None) -> str:
    from filingloop.worker.runner import announce

    if address:
        raise BadInput("a queued job goes to the server that its worker is set to, so it takes no URL or token")
    with workspace.database.writing() as session:
        add_job(session, job_id := uuid4().hex[:12], stage, request.subject, request)
    announce(workspace, settings_for(workspace.folder), job_id)
    return job_id
