"""Fetches what reviewers have changed in Label Studio, and stores it as labels."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec
from sqlalchemy import func
from sqlmodel import Session, col, select

from filingloop.annotation.agreement import Outcome, settle
from filingloop.annotation.pages import PAGES
from filingloop.annotation.pages.card import KEY, Case, Results, case_of
from filingloop.annotation.studio import ProjectInfo, Studio
from filingloop.answering.reviewed import settled
from filingloop.jobs.ingest import stored_document
from filingloop.jobs.projects import open_project, project_subjects
from filingloop.schemas.document import Document
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.model import Subject
from filingloop.schemas.selection import Pulled, SetAside
from filingloop.store.labels import STUDIO, has_pulled_label, label_key, put_label, withdraw_label
from filingloop.store.tables import LabelState, Project, Review, StoredLabel
from filingloop.store.workspace import Workspace

StudioTask = dict[str, Any]


def pull(workspace: Workspace, studio: Studio) -> Pulled:
    fetched = changed = 0
    gone = []
    for subject in project_subjects(workspace):
        if project := open_project(workspace, studio, subject, create=False):
            counts = fetch_changes(workspace, studio, subject, project)
            fetched, changed = fetched + counts[0], changed + counts[1]
        else:
            gone.append(subject.key)
    with workspace.database.reading() as session:
        return msgspec.structs.replace(_report(session, fetched, changed, waiting(workspace)), gone=gone)


def waiting(workspace: Workspace, subject: Subject | None = None) -> int:
    query = select(func.count()).select_from(Review).where(Review.state == "open", col(Review.is_pushed))
    with workspace.database.reading() as session:
        return session.exec(query.where(Review.task == subject.key) if subject else query).one()


def fetch_changes(workspace: Workspace, studio: Studio, subject: Subject, project: ProjectInfo) -> tuple[int, int]:
    """Returns how many tasks were fetched, and how many labels changed. Taking a task in twice does no harm."""
    with workspace.database.reading() as session:
        since = session.get_one(Project, subject.key).pulled_until
    until, fetched, changed = studio.safe_until(project.id), 0, 0
    documents = lru_cache(maxsize=8)(partial(stored_document, workspace))
    fetched_keys: dict[int, str] = {}
    for page in studio.changed(project.id, since):
        by_key: dict[str, list[StudioTask]] = defaultdict(list)
        for each in page:
            fetched_keys[each["id"]] = _read_review_key(each)
            by_key[fetched_keys[each["id"]]].append(each)
        with workspace.database.reading() as session:
            reviews = session.exec(select(Review).where(col(Review.key).in_(by_key), Review.task == subject.key)).all()
        fetched += len(page)
        for review in sorted(reviews, key=lambda review: review.content):
            changed += _take(workspace, studio, project, review, by_key[review.key], documents)
    with workspace.database.reading() as session:
        held = session.exec(select(Review.key, Review.task_ids).where(Review.project == project.identity)).all()
    # A deleted task leaves no trace but its absence, or another task under its id.
    if fetched or sum(len(task_ids) for _, task_ids in held) != project.tasks:
        present = studio.task_ids(project.id)
        for key, task_ids in held:
            if any(task_id not in present or fetched_keys.get(task_id, key) != key for task_id in task_ids):
                with workspace.database.reading() as session:
                    review = session.get_one(Review, key)
                changed += _take(workspace, studio, project, review, [], documents)
    with workspace.database.writing() as session:
        session.get_one(Project, subject.key).pulled_until = max(since, until)
    return fetched, changed


def _take(
    workspace: Workspace,
    studio: Studio,
    project: ProjectInfo,
    review: Review,
    tasks: list[StudioTask],
    documents: Callable[[str], Document | None],
) -> bool:
    """Replaces a cell's label with what all of its annotations say now."""
    known_ids = set(review.task_ids if review.project == project.identity else ())
    others = list(filter(None, map(studio.task, known_ids - {each["id"] for each in tasks})))
    # A server that was restored from a backup gives the ids of the tasks that it lost to new ones.
    verified = [task for task in others if task["project"] == project.id and _read_review_key(task) == review.key]
    tasks = sorted([*tasks, *verified], key=lambda each: each["id"])
    # An import that timed out may have gone through after all, and been sent again meanwhile.
    kept = [each for each in tasks if each["annotations"]] or tasks[:1]
    for double in (each for each in tasks if each not in kept):
        studio.delete(double["id"])
    case = case_of(msgspec.json.decode(review.card)["data"])
    case = msgspec.structs.replace(case, blank=msgspec.structs.replace(case.blank, is_chosen=not review.is_random))
    is_intact = all(each["data"].get("text") == case.display.text for each in kept)
    annotations = [annotation for each in kept for annotation in each["annotations"]]
    outcome = settle(annotations, partial(_read, case, is_intact, documents))
    state = "done" if outcome else "skipped" if annotations else "open" if kept else "deleted"
    with workspace.database.writing() as session:
        stored = session.get_one(Review, review.key)
        stored.sqlmodel_update({"task_ids": [], "project": project.identity})
        if not outcome and known_ids.isdisjoint(each["id"] for each in kept) and has_pulled_label(session, review.key):
            return False  # deleting a finished task does not withdraw its label; deleting its annotation does
        if not kept and review.state == "open" and len(verified) < len(others):
            stored.project = ""  # the server lost it, so the next push sends it again
            return False
        stored.sqlmodel_update({"state": state, "task_ids": [each["id"] for each in kept]})
        return _store(session, case, outcome) if outcome else withdraw_label(session, review.key)


def _read_review_key(task: StudioTask) -> str:
    """A task that was sent before the type became part of a label's key carries the key without it."""
    data = task["data"]
    with suppress(KeyError, TypeError, msgspec.DecodeError):
        blank = case_of(data).blank
        if blank.type and data[KEY] == label_key(msgspec.structs.replace(blank, type=None)):
            return label_key(blank)
    return str(data.get(KEY))


def _read(case: Case, is_intact: bool, documents: Callable[[str], Document | None], results: Results) -> Label:
    if not is_intact:
        raise InvalidLabel("the task's text was changed after it was sent")
    return settled(documents(case.blank.content), PAGES[case.blank.task].parse(case, results))


def _store(session: Session, case: Case, outcome: Outcome) -> bool:
    state = LabelState.VALID if outcome.label else LabelState.CONFLICT if outcome.is_conflict else LabelState.INVALID
    label = outcome.label or case.blank
    return put_label(
        session, label, STUDIO, outcome.labelled, state=state, reason=outcome.reason, reviewers=outcome.reviewers
    )


def _report(session: Session, fetched: int, changed: int, open_tasks: int) -> Pulled:
    query = select(StoredLabel.state, StoredLabel.reason, StoredLabel.reviewers, Review.task_ids).where(
        Review.key == StoredLabel.key, StoredLabel.origin == STUDIO, StoredLabel.state != LabelState.WITHDRAWN
    )
    rows = session.exec(query.order_by(col(Review.position))).all()
    faults = [
        (state, SetAside(f"task {', '.join(map(str, task_ids))}", reason))
        for state, reason, _, task_ids in rows
        if reason and task_ids
    ]
    twice = [state == LabelState.VALID for state, _, reviewers, _ in rows if reviewers > 1]
    return Pulled(
        fetched=fetched,
        changed=changed,
        labels=sum(state == LabelState.VALID for state, *_ in rows),
        waiting=open_tasks,
        skipped=session.exec(select(func.count()).select_from(Review).where(Review.state == "skipped")).one(),
        conflicts=[fault for state, fault in faults if state == LabelState.CONFLICT],
        invalid=[fault for state, fault in faults if state != LabelState.CONFLICT],
        reviewed_twice=len(twice),
        agreement=round(sum(twice) / len(twice), 3) if twice else None,
    )
