"""Reads and checks a questions file, and ties each question that names a document to that filing."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from filingloop.documents.limits import QUESTION_CHARACTERS
from filingloop.documents.records import Record, column_name, read_records
from filingloop.documents.text import fold, squeeze
from filingloop.schemas.answer import AnswerType, Question
from filingloop.schemas.errors import BadInput
from filingloop.schemas.urls import is_url, redact_url

_ALIAS_COUNT = 3


class Listed(NamedTuple):
    question: Question
    place: str  # where it stands in its file


def read_questions(path: Path) -> list[Listed]:
    if not (records := read_records(path, "question", bare=True)):
        raise BadInput(f"{path} holds no questions")
    return _checked(records)


def list_questions(given: Iterable[str | Mapping[str, object]]) -> list[Listed]:
    """Each is a question, or a row of a questions file."""
    if not (records := [_as_record(f"the questions, entry {at}", each) for at, each in enumerate(given, 1)]):
        raise BadInput("give at least one question")
    return _checked(records)


def _as_record(place: str, given: object) -> Record:
    row = given if isinstance(given, Mapping) else {"question": given}
    # NaN, which pandas has for an empty cell, is the one value that differs from itself.
    fields = {column_name(str(name)): each for name, each in row.items() if each is not None and each == each}
    if not isinstance(fields.get("question", ""), str):
        raise BadInput(f"{place}: the question must be one piece of text")
    return Record(place, {name: str(each) for name, each in fields.items()})


def _checked(records: Sequence[Record]) -> list[Listed]:
    given = {_id(record) for record in records}
    listed = []
    seen: dict[str, dict[str, str]] = defaultdict(dict)  # by id and document: where it stands
    for number, record in enumerate(records, 1):
        default_id = f"q{number}"
        while not _id(record) and default_id in given:
            default_id += "_"
        question = _question(record, _id(record) or default_id)
        # One id may be asked of several named documents, since each row of the sheet is still its own.
        earlier = seen[question.id]
        if (
            clash := earlier.get(question.document)
            or earlier.get("")
            or (not question.document and next(iter(earlier.values()), ""))
        ):
            raise BadInput(f"{record.place}: the id {question.id!r} is a duplicate of {clash.rpartition(', ')[2]}")
        earlier[question.document] = record.place
        listed.append(Listed(question, record.place))
    return listed


def _id(record: Record) -> str:
    return squeeze(record.get("id") or record.get("question_id"))


def _question(record: Record, identifier: str) -> Question:
    text, kind = squeeze(record.get("question")), fold(record.get("type"))
    if not text:
        raise BadInput(f"{record.place}: the question is empty")
    if len(text) > QUESTION_CHARACTERS:
        raise BadInput(f"{record.place}: the question is longer than the limit of {QUESTION_CHARACTERS:,} characters")
    if kind and kind not in list(AnswerType):
        raise BadInput(f"{record.place}: the type {kind!r} is not one of {', '.join(AnswerType)}")
    return Question(
        id=identifier,
        text=text,
        type=AnswerType.stated(kind),
        concept=record.get("concept"),
        document=record.get("document"),
    )


class FilingNames:
    """Finds a filing by its path, or by the end of its path. ".gz" and letter case may differ.

    A URL is found however it is signed, and also without its query.
    """

    def __init__(self, paths: Sequence[str], base: Path = Path()) -> None:
        """`base` is a folder, beside the current one, that relative names may start from."""
        self._base = base
        # By the alias's rank and its last component: each filing's position, with that alias
        self._aliases: dict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
        for position, path in enumerate(paths):
            for rank, alias in enumerate(_list_aliases(path)):
                self._aliases[rank, _parts(alias)[-1]].append((position, alias))

    def find(self, name: str) -> list[int]:
        """The positions of the filings that the name fits best."""
        matches = (
            self._find_alias(form, rank) for form in _list_forms(name) if _parts(form) for rank in range(_ALIAS_COUNT)
        )
        return next(filter(None, matches), [])

    def _find_alias(self, name: str, rank: int) -> list[int]:
        parts = _parts(name)
        alike = self._aliases.get((rank, parts[-1]), [])
        whole = {os.path.realpath(start / name.replace("\\", "/")) for start in (Path(), self._base)}
        tests = (
            lambda path: os.path.realpath(path) in whole,
            lambda path: path == name or path.endswith(f"/{name}"),
            lambda path: _parts(os.path.realpath(path)) in map(_parts, whole),
            lambda path: _parts(os.path.realpath(path))[-len(parts) :] == parts,
        )
        return next(filter(None, ([position for position, alias in alike if fits(alias)] for fits in tests)), [])


def _list_aliases(path: str) -> list[str]:
    """The most specific first: a URL as it is shown, without its content digest, and without its query."""
    return [path, re.sub("#[^/]*", "", path), re.sub("[?#][^/]*", "", path)] if is_url(path) else [path]


def _list_forms(name: str) -> Iterable[str]:
    return dict.fromkeys([name, redact_url(name).url])


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/").casefold().removesuffix(".gz")).parts


def tie_to_filings(listed: Sequence[Listed], every_path: Iterable[str], base: Path) -> list[int | None]:
    """For each question, the position of the one filing that it is asked of, if it names one."""
    named = {name for question, _ in listed for form in _list_forms(question.document) for name in _parts(form)[-1:]}
    alike = [
        (position, path)
        for position, path in enumerate(every_path if named else ())
        if any(_parts(alias)[-1] in named for alias in _list_aliases(path))
    ]
    paths = [path for _, path in alike]
    names = FilingNames(paths, base)
    positions: list[int | None] = []
    taken = set()
    for question, place in listed:
        matches = names.find(question.document) if question.document else [None]
        if not matches:
            raise BadInput(f"{place}: the document {question.document!r} is not among the filings")
        if len(matches) > 1:
            examples = " and ".join(paths[match or 0] for match in matches[:2])
            raise BadInput(f"{place}: the document {question.document!r} fits both {examples}; give more of its path")
        if (question.id, matches[0]) in taken:
            raise BadInput(f"{place}: the id {question.id!r} is a duplicate for this document")
        taken.add((question.id, matches[0]))
        positions.append(None if matches[0] is None else alike[matches[0]][0])
    return positions
