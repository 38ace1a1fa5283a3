"""The ingest stage: parses each file once, and lines up what is to be done with it."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from filingloop.documents.parse import parse_filing
from filingloop.documents.sources import is_markdown
from filingloop.jobs.fingerprints import parser_version
from filingloop.jobs.originals import read_original
from filingloop.jobs.status import find_batch
from filingloop.schemas.document import Document
from filingloop.schemas.errors import UnreadableFiling
from filingloop.store.database import insert_missing
from filingloop.store.tables import FilingProfile, Stage, Unit
from filingloop.store.units import COPY_LOST, Lease, Units, mark_unreadable, new_unit
from filingloop.store.workspace import Workspace

BUNDLE_BYTES = 100_000  # small files are parsed several at a time
UNIT_QUESTIONS = 50

log = logging.getLogger(__name__)


def stored_copy(workspace: Workspace, content: str) -> bytes:
    """A copy that is missing or damaged is repaired from the user's file."""
    data = workspace.filings.get(content)
    if data is None:
        data = read_original(workspace, content)
        if data is None:
            raise UnreadableFiling(COPY_LOST)
        workspace.filings.put(content, data)
    return data


def parsed_earlier(workspace: Workspace, content: str, parser: str) -> Document | None:
    key = f"{content}.{parser}"
    stored = workspace.documents.get(key)
    if stored is None and parser != parser_version():
        stored = workspace.documents.get_unverified(key)
    if stored:
        try:
            return msgspec.msgpack.decode(stored, type=Document)
        except msgspec.DecodeError:
            log.warning("The stored document %s is damaged", key)
    return None


def load_document(workspace: Workspace, content: str) -> Document:
    """Parses the file unless this parser has done so before."""
    if document := parsed_earlier(workspace, content, parser_version()):
        return document
    document = parse_filing(stored_copy(workspace, content), markdown=is_markdown(content))
    workspace.documents.put(f"{content}.{parser_version()}", msgspec.msgpack.encode(document))
    return document


def stored_document(workspace: Workspace, content: str) -> Document | None:
    """None where the workspace lacks the filing, or cannot read it. A label may come from elsewhere."""
    try:
        return load_document(workspace, content) if content else None
    except UnreadableFiling:
        return None


def ingest(workspace: Workspace, units: Sequence[Unit], lease: Lease) -> None:
    batch = find_batch(workspace, units[0].owner)
    profiles, unreadable = [], []
    following: list[dict[str, Any]] = []
    for unit in units:
        try:
            document = load_document(workspace, unit.content)
        except UnreadableFiling as error:
            unreadable.append((unit, str(error)))
            continue
        own = {name: getattr(document.profile, name) for name in ("company", "cik", "form", "period_end")}
        profiles.append(own | {"content": unit.content, "parser": batch.parser, "note": document.note})
        size = len(document.text) if batch.stage == Stage.PREDICT else unit.size
        whole = new_unit(unit.owner, Stage(batch.stage), unit.content, size, unit.cells, [])
        following += _answer_units(unit) if batch.stage == Stage.ANSWER else [whole]
    with Units(workspace.database).finishing(lease) as session:
        insert_missing(session, FilingProfile, profiles)
        insert_missing(session, Unit, following)
        for unit, cause in unreadable:
            mark_unreadable(session, unit, cause)


def _answer_units(unit: Unit) -> Iterator[dict[str, Any]]:
    distinct = sorted(set(unit.questions))
    for start in range(0, len(distinct), UNIT_QUESTIONS):
        part = set(distinct[start : start + UNIT_QUESTIONS])
        positions = [position for position in unit.questions if position in part]
        yield new_unit(unit.owner, Stage.ANSWER, unit.content, len(part), len(positions), positions)
