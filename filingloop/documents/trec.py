"""The files of retrieval benchmarks, in BEIR's, TREC's and FiQA's layouts: corpora, queries, judgements and runs."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from filingloop.documents.questions import read_questions
from filingloop.documents.records import NoHeader, Record, file_kind, read_bytes, read_records
from filingloop.documents.text import decode, squeeze
from filingloop.documents.writing import replacing
from filingloop.schemas.errors import BadInput

Judgements = dict[str, dict[str, int]]  # by query and document
Run = dict[str, dict[str, float]]  # likewise

_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_TAGGED = (".xml", ".sgml", ".trec")
_QUERY, _TEXT = ("question", "query", "text"), ("text", "doc", "contents", "passage")
_QUERY_IDS, _DOCUMENT_IDS = ("query_id", "qid", "_id", "id"), ("corpus_id", "docid", "doc_id", "docno", "_id", "id")


class Row(NamedTuple):
    id: str
    title: str
    text: str


def read_corpus(path: Path) -> list[Row] | None:
    """None for a filing."""
    if not path.is_file() or file_kind(path) not in (*_TABLES, *_TAGGED):
        return None
    if file_kind(path) in _TAGGED:
        found = [Row(*(_field(each, name) for name in ("docno", "title", "text"))) for each in _elements(path, "doc")]
        return _with_ids(path, found) if found else None
    records = read_records(path, _TEXT)
    texts = (_first(each, _TEXT) for each in records)
    found = [
        Row(_first(each, _DOCUMENT_IDS), each.get("title"), text) for each, text in zip(records, texts, strict=True)
    ]
    return _with_ids(path, found)


def _with_ids(path: Path, rows: list[Row]) -> list[Row]:
    if not any(row.text for row in rows):
        raise BadInput(f"{path} has no rows with a text")
    named = [row._replace(id=row.id or f"{path.name}:{number}") for number, row in enumerate(rows, 1)]
    if len({row.id for row in named}) < len(named):
        raise BadInput(f"{path} gives one id to several rows")
    return [Row(*(each.encode(errors="replace").decode() for each in row)) for row in named if row.text or row.title]


def read_queries(path: Path, *, by_position: bool = False) -> dict[str, str]:
    """By id. `by_position` numbers them from 1, as Cranfield's judgements do."""
    if topics := list(_elements(path, "top")):
        numbers = (re.sub("(?i)^number: ?", "", _field(each, "num")) for each in topics)
        found = [(number, _field(each, "title")) for number, each in zip(numbers, topics, strict=True)]
    elif pairs := _bare_pairs(path):
        found = pairs
    else:
        try:
            # JSON has no header, and any column is taken to be there.
            records = read_records(path, [name for name in _QUERY if f'"{name}"' in _text(path)] or _QUERY)
            found = [(_first(each, _QUERY_IDS), _first(each, _QUERY)) for each in records]
        except NoHeader:
            found = [(question.id, question.text) for question, _ in read_questions(path)]
    queries = {str(at) if by_position else name or f"q{at}": squeeze(text) for at, (name, text) in enumerate(found, 1)}
    if len(queries) < len(found) or not queries:
        raise BadInput(f"{path} {'gives one id to several queries' if queries else 'holds no queries'}")
    return queries


def _bare_pairs(path: Path) -> list[tuple[str, str]]:
    """An id, a tab and the query, with no header."""
    rows = [line.split("\t") for line in _text(path).splitlines() if line.strip()]
    is_bare = rows and all(len(row) == 2 for row in rows) and re.fullmatch(r"\S*\d\S*", rows[0][0])
    return [(name, text) for name, text in rows] if is_bare else []


def read_judgements(path: Path) -> Judgements:
    """In a file without grades, every pair is relevant."""
    lines = [line.split() for line in _text(path).splitlines() if line.strip()]
    if lines and all(len(line) == 4 and re.fullmatch(r"-?\d+", line[3]) for line in lines):
        triples = [(query, document, grade) for query, _, document, grade in lines]
    else:
        triples = [
            (_first(each, _QUERY_IDS), _first(each, _DOCUMENT_IDS), _first(each, ("score", "relevance", "rel")))
            for each in read_records(path, _QUERY_IDS[:2])
        ]
    if not any(grade for *_, grade in triples):
        triples = [(query, document, "1") for query, document, _ in triples]
    judged: Judgements = defaultdict(dict)
    for query, document, grade in triples:
        if not query or not document or not re.fullmatch(r"-?\d{1,9}(?:\.0*)?", grade):
            raise BadInput(
                f"{path}: each row needs a query's id, a document's id, and a whole number if the file has grades"
            )
        judged[run_name(query)][run_name(document)] = int(float(grade))
    return dict(judged)


def is_run(path: Path) -> bool:
    first = _text(path).lstrip().partition("\n")[0].split() if file_kind(path) not in (".xlsx", ".parquet") else []
    return len(first) == 6 and first[1] in ("Q0", "0") and first[3].isdecimal()


def read_run(path: Path) -> Run:
    run: Run = defaultdict(dict)
    for number, line in enumerate(_text(path).splitlines(), 1):
        try:
            if line.strip():
                query, _, document, _, score, _ = line.split()
                run[query][document] = float(score)
        except ValueError:
            raise BadInput(f"{path}, row {number}: this is not like `7 Q0 doc42 1 12.5 name`") from None
    return dict(run)


def write_run(path: Path, run: Run) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for query, scores in run.items():
            for rank, (document, score) in enumerate(sorted(scores.items(), key=lambda each: -each[1]), 1):
                file.write(f"{query} Q0 {document} {rank} {score:.6f} filingloop\n")


def run_name(name: str) -> str:
    """A run's columns are parted by spaces."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _first(record: Record, names: Iterable[str]) -> str:
    return next(filter(None, map(record.get, names)), "")


def _text(path: Path) -> str:
    return decode(read_bytes(path)) or ""


def _elements(path: Path, tag: str) -> Iterator[str]:
    """These files have no root, and leave tags open, so no XML parser takes them."""
    text = _text(path)
    if re.match(rf"(?i)\s*(?:<[?!][^>]*>\s*)*(?:<\w+>\s*)?<{tag}>", text):
        yield from re.split(rf"(?i)<{tag}>", text)[1:]


def _field(element: str, tag: str) -> str:
    opened = re.search(rf"(?i)<{tag}>", element)
    rest = element[opened.end() :] if opened else ""
    closed = re.search(rf"(?i)</{tag}>", rest) or re.search("<|$", rest)
    return squeeze(html.unescape(re.sub(r"<[^<>]*>", " ", rest[: closed.start() if closed else 0])))
