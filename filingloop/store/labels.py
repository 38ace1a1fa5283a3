"""The workspace's labels."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection, Container
from functools import lru_cache
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from filingloop.schemas.answer import Answer
from filingloop.schemas.label import Label
from filingloop.schemas.model import TEXT_TASKS, Subject, Task
from filingloop.store.database import to_json
from filingloop.store.tables import LabelState, Review, StoredLabel

STUDIO, FILE = "studio", "file"  # origins


@lru_cache(maxsize=1 << 12)
def plain_question(question: str) -> str:
    return " ".join(question.casefold().split())


class Variant(NamedTuple):
    """What distinguishes two questions that have the same words."""

    type: str = ""
    concept: str = ""

    @classmethod
    def normalize(cls, answer_type: str | None, concept: str) -> Variant:
        """A concept's prefix and letter case are optional."""
        return cls(str(answer_type or ""), concept.rpartition(":")[2].strip().casefold())


def get_variant(label: Label) -> Variant:
    """A passage's relevance does not depend on the type or the concept."""
    return Variant.normalize(label.type, label.concept) if label.task is Task.READ else Variant()


def label_key(label: Label) -> str:
    """A question of a filing; or, where there is no filing, the question or the model with its texts."""
    if label.task in TEXT_TASKS:
        return text_key(Subject(label.task, label.model), [passage.text for passage in label.passages])
    about = label.content or (
        label.document if label.task is Task.RANK else [passage.text for passage in label.passages]
    )
    variant = get_variant(label)
    return _hash_key(label.task, about, plain_question(label.question), *(variant if any(variant) else ()))


def text_key(subject: Subject, texts: list[str]) -> str:
    return _hash_key(subject.key, texts, "")


def _hash_key(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def put_label(
    session: Session,
    label: Label,
    origin: str,
    labelled: float,
    *,
    state: LabelState = LabelState.VALID,
    reason: str = "",
    reviewers: int = 1,
) -> bool:
    """Whether it changed anything. A label that is stored again as it was does not count as new."""
    key, body = label_key(label), to_json(label)
    earlier = session.get(StoredLabel, (key, origin))
    other = session.get(StoredLabel, (key, FILE if origin == STUDIO else STUDIO))
    is_overruled = bool(earlier and other and earlier.labelled < other.labelled < labelled)
    if earlier and (earlier.label, earlier.state, earlier.reason) == (body, state, reason) and not is_overruled:
        earlier.reviewers = reviewers
        return False
    rows = msgspec.json.decode(earlier.rows, type=list[Answer]) if earlier else []
    session.merge(
        StoredLabel(
            key=key,
            origin=origin,
            task=label.task,
            content=label.content,
            question=label.model or plain_question(label.question),
            type=get_variant(label).type,
            concept=get_variant(label).concept,
            state=state,
            reason=reason,
            reviewers=reviewers,
            labelled=labelled,
            stored=time.time(),
            label=body,
            rows=to_json(list(dict.fromkeys(filter(None, [*rows, label.row])))),
        )
    )
    return True


def has_pulled_label(session: Session, key: str) -> bool:
    stored = session.get(StoredLabel, (key, STUDIO))
    return bool(stored and stored.state == LabelState.VALID)


def withdraw_label(session: Session, key: str) -> bool:
    """Its text is kept, though nothing uses it."""
    stored = session.get(StoredLabel, (key, STUDIO))
    if not stored or stored.state == LabelState.WITHDRAWN:
        return False
    stored.state, stored.reason = LabelState.WITHDRAWN, ""
    return True


def valid_labels(session: Session, tasks: Collection[Task]) -> list[Label]:
    return _latest(session, select(StoredLabel).where(col(StoredLabel.task).in_(tasks)))


def text_labels(session: Session, subject: Subject) -> list[Label]:
    """With no name, those that were imported for no model in particular."""
    return _latest(session, select(StoredLabel).where(*of_subject(subject)))


def of_subject(subject: Subject) -> list[ColumnElement[bool]]:
    return [col(StoredLabel.task) == subject.task, col(StoredLabel.question) == subject.name]


def withdrawn_keys(session: Session) -> set[str]:
    """Of the cells that have had a label, and have no valid one now."""
    rows = session.exec(select(StoredLabel.key, StoredLabel.state)).all()
    return {key for key, _ in rows} - {key for key, state in rows if state == LabelState.VALID}


def superseded_rows(session: Session) -> dict[tuple[str, str], list[Answer]]:
    """By filing and plain question: every reviewed row that an earlier sheet may have shown."""
    found: dict[tuple[str, str], list[Answer]] = defaultdict(list)
    for content, question, rows in session.exec(select(StoredLabel.content, StoredLabel.question, StoredLabel.rows)):
        found[content, question] += msgspec.json.decode(rows, type=list[Answer])
    return found


def load_answer_labels(
    session: Session, contents: Collection[str], questions: Container[str]
) -> dict[tuple[str, str], list[Label]]:
    """Those that have a row for the sheet, of every variant, by filing and plain question. The latest comes last."""
    query = select(StoredLabel).where(
        col(StoredLabel.content).in_(contents), StoredLabel.task == Task.READ, StoredLabel.state == LabelState.VALID
    )
    labels: dict[tuple[str, str], list[Label]] = defaultdict(list)
    for stored in session.exec(query.order_by(col(StoredLabel.labelled))):
        if stored.question in questions and (label := msgspec.json.decode(stored.label, type=Label)).row:
            labels[stored.content, stored.question].append(label)
    return labels


def _latest(session: Session, query: SelectOfScalar[StoredLabel]) -> list[Label]:
    """Of two labels for one cell, the later; but "not in these passages" does not undo an answer."""
    found: dict[str, Label] = {}
    query = query.where(StoredLabel.state == LabelState.VALID).order_by(col(StoredLabel.labelled))
    for stored in session.exec(query):
        label = msgspec.json.decode(stored.label, type=Label)
        if label.row or stored.key not in found or not found[stored.key].row:
            found[stored.key] = label
    return [found[key] for key in sorted(found)]


def last_position(session: Session) -> int:
    """Of the reviews so far."""
    return session.exec(select(func.max(Review.position))).one() or 0


def count_as_random(session: Session, key: str) -> None:
    """Makes a cell that was chosen part of the random share."""
    if review := session.get(Review, key):
        review.is_random = True
    for stored in session.exec(select(StoredLabel).where(StoredLabel.key == key)):
        label = msgspec.json.decode(stored.label, type=Label)
        if label.is_chosen:
            stored.label = to_json(msgspec.structs.replace(label, is_chosen=False))
