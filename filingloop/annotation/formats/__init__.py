"""Labels as files. The format is told by the content where the name does not settle it."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from filingloop.annotation.classes import as_score, uniform
from filingloop.annotation.formats import conll, entities, squad, studio_export, table, tatqa
from filingloop.annotation.formats.entry import Entry, entry
from filingloop.documents.records import file_kind, read_bytes
from filingloop.documents.text import decode
from filingloop.documents.writing import replacing
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import Label
from filingloop.schemas.model import Task

_CONLL = (".conll", ".conllu", ".iob", ".bio", ".bmes")
WRITERS: dict[str, Callable[[Sequence[Label], Path], int]] = {
    "squad": squad.write,
    "csv": table.write_csv,
    "jsonl": table.write_json_lines,
    "conll": conll.write,
    "label-studio": studio_export.write,
}
_BY_ENDING = {".json": "squad", ".csv": "csv", ".jsonl": "jsonl", ".conll": "conll"}


def read_labels(path: Path, task: Task | None = None) -> list[Entry]:
    """`task` settles whether a table holds classes, scores or entities."""
    entries = _read(path, task)
    if task is Task.SCORE:
        return [
            entry(each.place, partial(as_score, each.label))._replace(predicted_row=each.predicted_row)
            if each.label
            else each
            for each in entries
        ]
    labels = iter(uniform([each.label for each in entries if each.label]))
    return [each._replace(label=next(labels)) if each.label else each for each in entries]


def _read(path: Path, task: Task | None) -> list[Entry]:
    kind = file_kind(path)
    if kind not in (".json", ".jsonl", ".ndjson", ".txt", *_CONLL):
        return table.read_table(path, task)
    if (text := decode(read_bytes(path))) is None:
        raise BadInput(f"{path} is not text")
    if kind in _CONLL or (kind == ".txt" and conll.is_conll(text)):
        return conll.read(path, text)
    if kind == ".txt":
        return table.read_table(path, task)
    items = json_items(path, text)
    if tatqa.is_tatqa(items):
        return tatqa.read(path, items)
    if any("paragraphs" in item for item in items[:1]):
        return squad.read(path, items)
    if any("annotations" in item for item in items[:1]):
        return studio_export.read(path, items)
    if entities.is_tagged(items):
        return entities.read(path, items)
    return table.read_items(path, items, task)


def choose_format(path: Path, name: str | None) -> str:
    if name and name.lower() not in WRITERS:
        raise BadInput(f"there is no format {name!r}; the formats are {', '.join(WRITERS)}")
    if not name and path.suffix.lower() not in _BY_ENDING:
        raise BadInput(f"the file's name must end in one of {', '.join(_BY_ENDING)}, unless --format is given")
    return name.lower() if name else _BY_ENDING[path.suffix.lower()]


def write_labels(labels: Sequence[Label], path: Path, name: str) -> int:
    """Returns how many the format could hold."""
    with replacing(path) as partial:
        return WRITERS[name](labels, partial)


def json_items(path: Path, text: str) -> list[dict[str, Any]]:
    try:
        try:
            whole = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data" and text.strip():
                raise
            whole = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path} is not valid JSON or JSON Lines: {error}, in {getattr(error, 'doc', '')!r:.60}"
        ) from error
    if isinstance(whole, dict):
        whole = whole["data"] if isinstance(whole.get("data"), list) else [whole]
    if not isinstance(whole, list) or not all(isinstance(item, dict) for item in whole):
        raise BadInput(f"{path} must hold JSON objects, one for each label")
    return whole
