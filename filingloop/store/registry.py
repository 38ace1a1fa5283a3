"""Trained versions, and which of them serve. Promotion and rollback only move a pointer."""

import time
from collections.abc import Collection

import msgspec
from sqlalchemy import func
from sqlmodel import Session, col, select

from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import DEFAULTS, Subject
from filingloop.schemas.training import VersionRecord
from filingloop.store.database import to_json
from filingloop.store.tables import Promotion, Version


def title(version: Version) -> str:
    return f"{version.name}@{version.number}"


def subject_of(version: Version) -> Subject:
    return msgspec.json.decode(version.record, type=VersionRecord).request.subject


def versions(session: Session, name: str | None = None) -> list[Version]:
    """The newest first."""
    query = select(Version).order_by(col(Version.created).desc())
    return list(session.exec(query if name is None else query.where(Version.name == name)))


def promotions(session: Session) -> list[Promotion]:
    """The latest first."""
    return list(session.exec(select(Promotion).order_by(col(Promotion.id).desc())))


def serving(session: Session, subject: Subject) -> Version | None:
    standing = (each for each in promotions(session) if each.task == subject.key and not each.rolled_back)
    return session.get(Version, promotion.version_id) if (promotion := next(standing, None)) else None


def find_version(session: Session, name: str, *, promoted: bool) -> Version | None:
    """ "clauses@3", or a bare name for its newest version, or with `promoted` for its latest that stands promoted."""
    bare, _, number = name.partition("@")
    if not (known := versions(session, bare)):
        return None
    if number:
        if found := next((version for version in known if str(version.number) == number), None):
            return found
        raise BadInput(f"there is no version {name}; the newest is {title(known[0])}")
    if not promoted:
        return known[0]
    by_id = {version.id: version for version in known}
    for promotion in promotions(session):
        if promotion.version_id in by_id and not promotion.rolled_back:
            return by_id[promotion.version_id]
    newest = title(known[0])
    raise BadInput(f"no version of {name} is promoted: `models show {newest}` says why, and naming {newest} uses it")


def add_version(session: Session, job_id: str, record: VersionRecord) -> Version:
    name, task = record.request.name, record.request.task
    last = session.exec(select(func.max(Version.number)).where(Version.name == name)).one() or 0
    version = Version(id=job_id, name=name, number=last + 1, task=task, created=time.time(), record=to_json(record))
    session.add(version)
    session.flush()
    return version


def promote(session: Session, version: Version) -> None:
    if serving(session, subject := subject_of(version)) != version:
        session.add(Promotion(task=subject.key, version_id=version.id, promoted=time.time()))


def roll_back(session: Session, subjects: Collection[Subject]) -> Subject:
    """Undoes the latest promotion that stands, of these subjects or else of any."""
    for promotion in promotions(session):
        own = Subject.from_key(promotion.task)
        if not promotion.rolled_back and (own in subjects or not subjects):
            promotion.rolled_back = time.time()
            if own.task not in DEFAULTS and not serving(session, own):
                raise BadInput(f"there is nothing to roll back to: no earlier version of {own.name} has served")
            return own
    raise BadInput("there is nothing to roll back: the default model is serving")
