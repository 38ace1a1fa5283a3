"""Labels as rows: CSV, XLSX and JSON Lines. A label with several answers or passages takes several rows."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from filingloop.annotation.classes import as_score
from filingloop.annotation.formats import squad
from filingloop.annotation.formats.entry import Entry, entry, excerpts, find_mark
from filingloop.documents import writing
from filingloop.documents.numbers import read_typed, uses_decimal_comma
from filingloop.documents.records import column_name, read_records
from filingloop.schemas.answer import Answer, AnswerType, Status
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label, Passage, Verdict
from filingloop.schemas.model import TEXT_TASKS, Task
from filingloop.schemas.prediction import CLASS_SEPARATOR

Row = dict[str, str]

COLUMNS = [
    *("task", "question", "type", "document", "filing", "context", "answer", "answer_start", "computed"),
    *("value", "unit", "period", "verdict", "relevant", "text", "label", "model", "chosen", "concept"),
]
_YES, _NO = ("1", "1.0", "true", "yes", "y", "relevant", "是"), ("0", "0.0", "false", "no", "n", "irrelevant", "否")
_PART_OF_FILING = re.compile(r"(.*)#(\d{1,12})")
_MODEL_VERSION = re.compile(r"[\w.-]+@\d+")
_WITHIN_A_WORD = re.compile("[A-Za-z]{2}")
_NESTED = "\0"  # stands for a JSON value that is not text
_OF_A_SHEET = {"status", "candidate", "confidence", "evidence", "formula", "period_end"}
_NEEDED = (
    "the columns `question` and `answer` with `context` or `document`; or `question`, `passage` and `relevant`;"
    " or `text` and `label`"
)


def read_table(path: Path, task: Task | None) -> list[Entry]:
    records = read_records(path, ("question", "text", "question_id"))
    rows = [{name: writing.unguarded(text) for name, text in record.fields.items()} for record in records]
    return _entries(path, [record.place for record in records], rows, task)


def read_items(path: Path, items: list[dict[str, Any]], task: Task | None) -> list[Entry]:
    places = [f"{path}, entry {number}" for number in range(1, len(items) + 1)]
    if all("answers" in item and "context" in item for item in items):
        return squad.read(path, [{"paragraphs": [{"context": item["context"], "qas": [item]} for item in items]}])
    # Several answers are several rows.
    spread = [
        (place, item | {"answer": each} if isinstance(item.get("answer"), list) else item)
        for place, item in zip(places, items, strict=True)
        for each in (item["answer"] or [""] if isinstance(item.get("answer"), list) else [None])
    ]
    places, items = [place for place, _ in spread], [item for _, item in spread]
    rows = [{column_name(name): _as_text(value) for name, value in item.items()} for item in items]
    return _entries(path, places, rows, task)


def _as_text(value: object) -> str:
    if isinstance(value, list) and not any(isinstance(each, list | dict) for each in value):
        return "|".join(map(str, value))
    return "" if value is None else _NESTED if isinstance(value, list | dict) else str(value)


def _entries(path: Path, places: list[str], rows: list[Row], task: Task | None) -> list[Entry]:
    names = {name for row in rows for name in row}
    is_of_texts = "text" in names and names & {"label", "score"} and (task in TEXT_TASKS or "question" not in names)
    if not is_of_texts and (len(names & _OF_A_SHEET) > 1 or {"status", "question_id"} <= names):
        if "document" not in names:
            raise BadInput(f"{path} is an answer sheet without its `document` column; put that back")
        return [Entry(place, None, sheet_row=row) for place, row in zip(places, rows, strict=True)]
    if is_of_texts and not {"question", "task"} <= names:
        usual = _text_task(names, rows, task)
    elif "question" in names and names & {"answer", "value"} and names & {"context", "passage", "text", "document"}:
        usual = Task.READ
    elif "question" in names and names & {"relevant", "label"} and names & {"context", "passage", "text"}:
        usual = Task.RANK
    elif not rows:
        usual = Task.CLASSIFY
    else:
        raise BadInput(f"{path} needs {_NEEDED}")
    decimal_comma = has_decimal_commas(rows)
    is_predicted = usual in TEXT_TASKS and _is_predicted_sheet(names, rows)
    return [
        entry(place, partial(_label, row, usual, decimal_comma), _context(row) * (not row.get("filing")))._replace(
            is_verdict_stated=bool(row.get("verdict")), predicted_row=row if is_predicted else None
        )
        for place, row in zip(places, rows, strict=True)
    ]


def _is_predicted_sheet(names: set[str], rows: list[Row]) -> bool:
    """A user's own table may have a `source` or a `confidence` column too, but not these together."""
    has_columns = "confidence" in names and len(names & {"document", "page", "source", "note"}) >= 3
    return has_columns or any(_MODEL_VERSION.fullmatch(row.get("source", "")) for row in rows)


def _text_task(names: set[str], rows: list[Row], asked: Task | None) -> Task:
    """An `entity` without its place may as well be the company that a class is about."""
    if asked is Task.TAG or asked is None:
        has_places = {"start", "end"} <= names and any(_offset(row) is not None for row in rows)
        if has_places or (asked and "entity" in names) or {"entity", "start", "end", "confidence"} <= names:
            return Task.TAG
    is_scorer_sheet = asked is None and {"confidence", "low", "high"} <= names
    return Task.SCORE if asked is Task.SCORE or is_scorer_sheet or "label" not in names else Task.CLASSIFY


def _context(row: Row) -> str:
    return row.get("context") or row.get("passage") or row.get("text") or ""


def has_decimal_commas(rows: list[Row]) -> bool:
    numbers = [row.get(name, "") for row in rows for name in ("value", "confidence")]
    return any(each.startswith("0,") for each in numbers) or (
        any("," in each for each in numbers) and uses_decimal_comma(numbers)
    )


def _label(row: Row, usual: Task, decimal_comma: bool) -> Label:
    if nested := next((name for name in COLUMNS if row.get(name) == _NESTED), None):
        raise InvalidLabel(f"its {nested} must be one piece of text")
    task, context = _one_of(Task, row, "task") or usual, _context(row)
    if task in TEXT_TASKS:
        return _of_text(row, task, row.get("text", context))
    if not (question := " ".join(row.get("question", "").split())):
        raise InvalidLabel("the question is empty")
    about: dict[str, Any] = {
        "task": task,
        "question": question,
        "type": _one_of(AnswerType, row, "type"),
        "concept": row.get("concept", ""),
        "content": row.get("filing", ""),
        "document": row.get("document", ""),
        "is_chosen": row.get("chosen", "").lower() in _YES,
    }
    if task is Task.RANK:
        said = (row.get("relevant") or row.get("label") or "").strip().lower()
        if said not in _YES + _NO or not context.strip():
            raise InvalidLabel("it needs a passage, and yes or no for whether that is relevant")
        return Label(**about, passages=(Passage(context, relevant=said in _YES, is_row=row.get("label") == "row"),))
    return _answer(row, about, context, decimal_comma)


def _of_text(row: Row, task: Task, text: str) -> Label:
    said = row.get("score" if task is Task.SCORE and "score" in row else "label", "").strip().removeprefix("[]")
    classes = tuple(filter(None, map(str.strip, said.split(CLASS_SEPARATOR))))
    if not text.strip() or (task is not Task.TAG and not classes):
        raise InvalidLabel("its text or its label is empty")
    # In a table that filingloop did not write, a `model` may as well be a car's.
    model, is_chosen = row.get("model", "") * ("task" in row), row.get("chosen", "").lower() in _YES
    is_filing = "source" in row and row.get("id") == row.get("document")  # as `predict` writes one
    document = row.get("document", "") * is_filing
    label = Label(task=task, passages=(Passage(text),), document=document, model=model, is_chosen=is_chosen)
    if task is not Task.TAG:
        label = replace(label, task=Task.CLASSIFY, classes=classes)
        return as_score(label) if task is Task.SCORE else label
    start, end = _offset(row), _offset({"start": row.get("end", "")})
    if start and (within := _PART_OF_FILING.fullmatch(row.get("id", ""))) and within[1] == row.get("document"):
        start -= int(within[2])
    words = row.get("answer") or row.get("entity") or ""
    if not words and start is not None and end:
        if any(_WITHIN_A_WORD.match(text, at - 1) for at in (start, end) if at):
            raise InvalidLabel(
                f"the span {start}-{end} cuts a word, at {text[start:end]!r:.60}; add an `entity` column"
            )
        words = text[start:end]
    if bool(words) != bool(said):
        raise InvalidLabel("an entity needs its words or its place, and a label")
    return replace(label, passages=(Passage(text, marks=(find_mark(text, words, start, said),) if words else ()),))


def _answer(row: Row, about: dict[str, Any], context: str, decimal_comma: bool) -> Label:
    answer, typed = row.get("answer", "").strip(), row.get("computed", "")
    value = read_value(row.get("value", ""), decimal_comma)
    if not row.keys() & {"answer", "value", "computed", "verdict"}:
        raise InvalidLabel("it has no `answer`; an empty one says that there is none")
    if not context.strip() and not about["document"]:
        raise InvalidLabel("it has neither a context nor a document")
    is_given = bool(answer or typed or value is not None)
    verdict = _one_of(Verdict, row, "verdict") or (Verdict.GIVEN if is_given else Verdict.NOT_IN_FILING)
    if is_given != (verdict is Verdict.GIVEN):
        raise InvalidLabel(f"its verdict is {verdict}, and it has {'an' if is_given else 'no'} answer")
    marks = [find_mark(context, answer, _offset(row))] if answer and context else []
    stated = Answer(status=Status.ANSWERED, value=value, unit=row.get("unit", ""), period=row.get("period", ""))
    return Label(
        **about,
        verdict=verdict,
        passages=excerpts(context, marks) if context else (),
        typed=typed or ("" if context else answer),
        row=None if value is None else stated,
    )


def read_value(text: str, decimal_comma: bool = False) -> Decimal | None:
    if any(map(str.isdigit, text)) and (figure := read_typed(text, decimal_comma)):
        return figure.value
    if text.strip():
        raise InvalidLabel(f"the value {text!r:.60} is not a number")
    return None


def _offset(row: Row) -> int | None:
    stated = (row.get("answer_start") or row.get("start") or "").removesuffix(".0")
    return int(stated) if stated.isdecimal() and len(stated) < 12 else None


def _one_of(kind: Any, row: Row, column: str) -> Any:
    said = row.get(column, "").strip().lower()
    if said and said not in list(kind):
        raise InvalidLabel(f"the {column} {said!r:.40} is not one of {', '.join(kind)}")
    return kind(said) if said else None


def write_csv(labels: Sequence[Label], path: Path) -> int:
    writing.write_csv(
        [pl.DataFrame([row for label in labels for row in _rows(label)], dict.fromkeys(COLUMNS, pl.String))], path
    )
    return len(labels)


def write_json_lines(labels: Sequence[Label], path: Path) -> int:
    with path.open("w", encoding="utf-8") as file:
        for row in (row for label in labels for row in _rows(label)):
            numbers = {"answer_start": int(row["answer_start"])} if "answer_start" in row else {}
            file.write(json.dumps(row | numbers, ensure_ascii=False) + "\n")
    return len(labels)


def _rows(label: Label) -> Iterator[dict[str, str]]:
    shared = {
        "task": label.task,
        "question": label.question,
        "type": label.type,
        "concept": label.concept,
        "document": label.document,
        "filing": label.content if label.document else "",
        "computed": label.typed,
        "verdict": label.verdict if label.task is Task.READ else "",
        "label": CLASS_SEPARATOR.join(label.classes) if label.score is None else repr(label.score),
        "model": label.model,
        "chosen": "yes" * label.is_chosen,
    }
    if label.row and label.row.value is not None:
        shared |= {"value": f"{label.row.value:f}", "unit": label.row.unit, "period": label.row.period}
    for passage in [each for each in label.passages if each.marks] or label.passages or [Passage("")]:
        row = shared | {"context" if label.question else "text": passage.text}
        if passage.relevant is not None:
            row |= {"relevant": "yes" if passage.relevant else "no", "label": "row" * passage.is_row}
        for mark in passage.marks or [None]:
            marked = (
                {"answer": passage.text[mark.start : mark.end], "answer_start": str(mark.start), "label": mark.tag}
                if mark
                else {}
            )
            filled = {name: str(value) for name, value in (row | marked).items() if value}
            yield {"answer": ""} | filled if label.task is Task.READ else filled
