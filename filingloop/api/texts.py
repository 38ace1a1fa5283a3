"""Classifying, scoring and tagging in bulk."""

from filingloop.api.options import (
    Filings,
    PathLike,
    Watcher,
    as_list,
    as_path,
    check_not_an_input,
    one_of,
    settings_for,
)
from filingloop.api.sheets import Result, collect
from filingloop.documents.sources import find_local_files
from filingloop.jobs.evaluation.sheets import Scores
from filingloop.jobs.status import cells_left
from filingloop.reports.sheet import check_sheet_path
from filingloop.schemas.errors import BadInput
from filingloop.schemas.prediction import Split
from filingloop.store.workspace import Workspace


def predict(
    inputs: Filings,
    model: str,
    output: PathLike | None = None,
    *,
    by: str | None = None,
    explain: bool = False,
    detach: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result | str:
    """Runs a trained model over filings, or tables with a `text` column. Called again, it resumes.

    With `detach`, returns the id of the batch.
    """
    from filingloop.jobs import predict as job
    from filingloop.models.conversion import prepare_one
    from filingloop.models.texts.model import read_description, served_encoder
    from filingloop.worker.runner import announce, work_through

    settings, watcher, sources = settings_for(workspace), watcher or Watcher(), as_list(inputs)
    version = job.find_text_model(settings.workspace, model)
    request = job.check_prediction(version, one_of(Split, by, "unit") if by else None, explain)
    if not sources:
        raise BadInput("name at least one filing or table")
    if output is not None:
        check_sheet_path(as_path(output))
        check_not_an_input(as_path(output), find_local_files(sources, [settings.workspace]), workspace)
    opened = Workspace(settings.workspace, create=True)
    batch = job.submit(opened, request, sources)
    if detach:
        announce(opened, settings, batch)
        return batch
    if cells_left(opened, batch):
        if not settings.has_cluster:
            prepare_one(*served_encoder(version, read_description(version)), watcher.say)
        work_through(opened, settings, batch, watcher.advance, watcher.say)
    return collect(opened, batch, output)


def evaluate_model(
    labels: PathLike, model: str, *, workspace: PathLike | None = None, watcher: Watcher | None = None
) -> Scores:
    """Scores a classifier, a scorer or a tagger on a file of labels. The workspace learns nothing from them."""
    from filingloop.jobs import predict as job
    from filingloop.jobs.evaluation.texts import score_model

    settings = settings_for(workspace)
    version = job.find_text_model(settings.workspace, model)
    loaded = job.load_model(Workspace(settings.workspace, create=True), version, settings.cores)
    return score_model(loaded, as_path(labels), (watcher or Watcher()).advance)
