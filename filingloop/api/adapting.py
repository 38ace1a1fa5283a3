"""Adapting an encoder to your own text, and shrinking a model."""

import re

from filingloop.api.options import Filings, PathLike, Watcher, as_list, as_path, one_of, open_workspace
from filingloop.api.training import check_course, trained
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Task
from filingloop.schemas.training import (
    ALLOWANCE,
    RECIPES,
    USUAL_RECIPE,
    Exercise,
    Pretraining,
    TrainingRequest,
    VersionInfo,
)

MOST_TOKENS = 500_000_000  # their text is held in memory


def pretrain(
    texts: Filings = (),
    name: str | None = None,
    *,
    recipe: str = USUAL_RECIPE,
    base: str | None = None,
    general: Filings = (),
    tagger: str | None = None,
    check: PathLike | None = None,
    tokens: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    detach: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> VersionInfo | str:
    """Pre-trains an encoder further on these filings and tables, or the workspace's. Called again, it resumes."""
    from filingloop.jobs import train as job
    from filingloop.jobs.model_names import check_name
    from filingloop.jobs.pretraining import request as asked

    say, exercises = (watcher or Watcher()).say, _exercises(recipe)
    check_course(epochs, seed)
    if tokens is not None and not 0 < tokens <= MOST_TOKENS:
        raise BadInput(f"the tokens must be 1 to {MOST_TOKENS:,}")
    if tagger and Exercise.ENTITIES not in exercises:
        raise BadInput("a tagger serves only to mask entities; use the recipe epat, or add entities to yours")
    opened = open_workspace(workspace, create=bool(as_list(texts)))
    with opened.database.reading() as session:
        name, known = check_name(session, Task.EMBED, name), asked.workspace_contents(session)
    with opened.storing():
        given = asked.store_texts(opened, as_list(texts))
        if not (contents := given or known):
            raise BadInput("there is no text in this workspace; name some filings or tables")
        plan = Pretraining(
            exercises=exercises,
            tokens=tokens,
            general=asked.store_texts(opened, as_list(general)),
            tagger=asked.find_tagger(opened, tagger) if tagger else None,
            corpus=asked.state_of(contents),
        )
        request = TrainingRequest(
            task=Task.EMBED,
            name=name,
            base=asked.choose_encoder(opened, name, base, contents),
            labels=job.store_labels(opened, asked.check_labels(opened, as_path(check) if check else None, say)),
            from_file=check is not None,
            unlabelled=given,
            epochs=epochs,
            seed=seed,
            pretraining=plan,
        )
        job_id = job.queue_training(opened, request)
    return trained(opened, job_id, detach, workspace, say)


def distill(
    name: str,
    *,
    unlabelled: Filings = (),
    layers: int | None = None,
    allowance: float = ALLOWANCE,
    epochs: int | None = None,
    seed: int = 0,
    detach: bool = False,
    workspace: PathLike | None = None,
    watcher: Watcher | None = None,
) -> VersionInfo | str:
    """Trains a smaller version of a serving model, and promotes it if it loses no more than the allowance."""
    from filingloop.jobs.distill import Student, student_request
    from filingloop.jobs.train import queue_training

    check_course(epochs, seed)
    if not 0 <= allowance < 1:
        raise BadInput("the allowance is a share from 0 to 1, such as 0.02 for two points")
    opened = open_workspace(workspace)
    with opened.storing():
        request = student_request(opened, name, as_list(unlabelled), Student(layers, allowance, epochs, seed))
        job_id = queue_training(opened, request)
    return trained(opened, job_id, detach, workspace, (watcher or Watcher()).say)


def _exercises(recipe: str) -> tuple[Exercise, ...]:
    names = (one_of([*RECIPES, *Exercise], each, "recipe") for each in re.split(r"[\s,+]+", recipe.strip()))
    chosen = {exercise for each in names for exercise in RECIPES.get(each) or [Exercise(each)]}
    return tuple(each for each in Exercise if each in chosen)
