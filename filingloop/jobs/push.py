"""Sends chosen cells to Label Studio, each once.

A cell is stored as a Review before it is sent, and carries its key to the server. So whatever happens in between, the
next push learns from the server what arrived, and sends only the rest.
"""

import msgspec
from sqlalchemy import update
from sqlmodel import col, select

from filingloop.annotation.studio import Studio
from filingloop.jobs.cards import make_reviews
from filingloop.jobs.model_names import check_name, task_named
from filingloop.jobs.predict import request_of
from filingloop.jobs.projects import open_project
from filingloop.jobs.pull import fetch_changes, waiting
from filingloop.jobs.select import choose
from filingloop.jobs.status import find_batch
from filingloop.jobs.text_selection import TextSelection
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import TEXT_TASKS, Subject, Task
from filingloop.schemas.selection import Pushed, PushRequest
from filingloop.store.database import add_missing, in_parts
from filingloop.store.labels import count_as_random
from filingloop.store.tables import Review, Stage, StoredAnswer
from filingloop.store.workspace import Workspace

MOST_TASKS = 20_000  # in one selection
_AT_A_TIME = 200


def subject_of_push(workspace: Workspace, task: Task | None, model: str | None, batch_id: str | None) -> Subject:
    """A model's name, or a batch that it predicted, tells the task."""
    if batch_id and not model and (batch := find_batch(workspace, batch_id)).readings:
        task, model = task or request_of(batch).task, request_of(batch).name
    with workspace.database.reading() as session:
        task = task or (task_named(session, model) if model else Task.READ)
        if task is None or (model and task not in TEXT_TASKS):
            raise BadInput(
                f"{model} is no classifier, scorer or tagger here; to begin one, give --task classify, score or tag"
            )
        return Subject(task, check_name(session, task, model) if task in TEXT_TASKS else "")


def check_push(workspace: Workspace, request: PushRequest) -> None:
    if not 1 <= request.count <= MOST_TASKS or not 0 <= request.random_share <= 1 or request.seed < 0:
        raise BadInput(f"the count must be 1 to {MOST_TASKS:,}, the random share 0 to 1, and the seed not negative")
    if request.queries:
        if request.task is not Task.RANK or request.batch or request.uncertain:
            raise BadInput("--queries sends the collection's hits to be ranked, so it takes no batch and no other task")
        return None
    is_of_texts = request.task in TEXT_TASKS
    if request.batch and find_batch(workspace, request.batch).stage != (Stage.PREDICT if is_of_texts else Stage.ANSWER):
        raise BadInput(f"batch {request.batch} has nothing to {request.task}")
    if is_of_texts:
        if request.uncertain:
            raise BadInput("--uncertain is for answers; `--strategy least-confidence` sends the most doubtful texts")
        return TextSelection(workspace, request, 1).check()
    if request.uncertain and not request.batch:
        raise BadInput("--uncertain needs the batch whose sheet is to be finished; `filingloop status` lists them")
    with workspace.database.reading() as session:
        if not session.exec(select(StoredAnswer.content).limit(1)).first():
            raise BadInput("there are no predictions to choose from; `filingloop run` makes them")


def push(workspace: Workspace, studio: Studio, request: PushRequest, threads: int = 1) -> Pushed:
    """What an interrupted push had chosen counts towards this one."""
    project = open_project(workspace, studio, request.subject, create=True)
    assert project
    fetch_changes(workspace, studio, request.subject, project)
    of_task, database = col(Review.task) == request.subject.key, workspace.database
    unfinished = select(Review).where(of_task, ~col(Review.is_pushed)).order_by(col(Review.position))
    with database.writing() as session:
        # Open tasks whose project is gone, or on another server, go to this one.
        stranded = update(Review).where(of_task, col(Review.state) == "open", col(Review.project) != project.identity)
        session.exec(stranded.values(is_pushed=False, task_ids=[]))
        left = len(session.exec(unfinished).all())
    reviews, passed = _choose(workspace, request, max(request.count - left, 0), threads)
    with database.writing() as session:
        add_missing(session, reviews)
        for key in passed:
            count_as_random(session, key)
        reviews = list(session.exec(unfinished))
    for part in in_parts((review for review in reviews if not review.task_ids and review.state == "open"), _AT_A_TIME):
        task_ids = studio.send(project.id, [msgspec.json.decode(review.card) for review in part])
        with database.writing() as session:
            for review, task_id in zip(part, task_ids, strict=True):
                session.get_one(Review, review.key).sqlmodel_update(
                    {"task_ids": [task_id], "project": project.identity}
                )
    with database.writing() as session:
        session.exec(update(Review).where(of_task).values(is_pushed=True))
    return Pushed(
        sent=len(reviews),
        random=sum(review.is_random for review in reviews),
        waiting=waiting(workspace, request.subject),
        project=project.id,
        url=f"{studio.url}/projects/{project.id}",
    )


def _choose(workspace: Workspace, request: PushRequest, count: int, threads: int) -> tuple[list[Review], list[str]]:
    if request.queries:
        from filingloop.jobs.hit_cards import hit_reviews  # it starts Java

        return hit_reviews(workspace, request.queries, count, threads), []
    if request.task in TEXT_TASKS:
        return TextSelection(workspace, request, threads).reviews(count), []
    with workspace.database.reading() as session:
        chosen, passed = choose(workspace, session, request, count)
    return make_reviews(workspace, request.task, chosen), passed
