"""Scores a classifier, a scorer or a tagger, or a sheet that one made, against a file of labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from filingloop.annotation.classes import of_model, uniform
from filingloop.annotation.formats import read_labels
from filingloop.documents.text import squeeze
from filingloop.jobs.evaluation.sheets import Row, Scores
from filingloop.models.texts import figures
from filingloop.models.texts.model import TextModel
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import REVIEWED, Label, Mark, Passage
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import CLASS_SEPARATOR, Entity, Reading
from filingloop.store.database import in_parts


def is_of_texts(rows: Sequence[Row]) -> bool:
    return bool(rows) and "question_id" not in rows[0]


def score_sheet(rows: Sequence[Row], gold: Path) -> Scores:
    """They are paired by their text. A label that has no row counts as missed, and a reviewed row not at all."""
    task = Task.TAG if "entity" in rows[0] else Task.SCORE if "low" in rows[0] else Task.CLASSIFY
    by_text: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_text[squeeze(row.get("text", ""))].append(row)
    name = next((row["source"] for row in rows if row.get("source") not in (None, "", REVIEWED)), "").partition("@")[0]
    labels = _gold(gold, task, name, {name for row in rows for name in row.get("label", "").split(CLASS_SEPARATOR)})
    if (missing := sum(squeeze(label.text) not in by_text for label in labels)) == len(labels):
        raise BadInput(f"none of the texts of {gold} is in the sheet")
    reviewed = {squeeze(row.get("text", "")) for row in rows if row.get("source") == REVIEWED}
    own = [each for each in labels if squeeze(each.text) not in reviewed]
    if not own:
        raise BadInput(
            "those rows of the sheet hold the workspace's labels; `evaluate LABELS --model` scores the model"
        )
    pairs = [(_reading(task, each.text, by_text[squeeze(each.text)]), each.reading) for each in own]
    return _scores(task, pairs) | {"missing": missing, "reviewed": len(labels) - len(own)}


def score_model(model: TextModel, gold: Path, advance: Callable[[int, int], None]) -> Scores:
    task, found = model.description.task, []
    labels = _gold(gold, task, model.description.name, model.description.classes)
    for part in in_parts(labels):
        found += model.read([label.text for label in part])
        advance(len(found), len(labels))
    return _scores(task, [(own, label.reading) for own, label in zip(found, labels, strict=True)])


def _scores(task: Task, pairs: figures.Pairs) -> Scores:
    return {"texts": len(pairs)} | figures.summary(task, pairs) | figures.details(task, pairs)


def _gold(path: Path, task: Task, model: str, known: Iterable[str]) -> list[Label]:
    """A figure on part of a file would pass for one on all of it, so a row that cannot be read stops it."""
    entries = read_labels(path, task)
    if fault := next((each for each in entries if not each.label), None):
        raise BadInput(f"{fault.place}: {fault.fault or 'it is a row of an answer sheet'}")
    labels = uniform(of_model([each.label for each in entries if each.label and each.label.task is task], model), known)
    if not labels:
        raise BadInput(f"{path} has no labels for a model that is to {task}")
    if task is not Task.TAG:
        return labels
    marks: dict[str, list[Mark]] = defaultdict(list)  # a table has a row for each
    for label in labels:
        marks[label.text] += label.passages[0].marks
    return [Label(task=task, passages=(Passage(text, marks=tuple(own)),)) for text, own in marks.items()]


def _reading(task: Task, text: str, rows: Sequence[Row]) -> Reading:
    if not (rows := [row for row in rows if row.get("label") and row.get("id") == rows[0].get("id")]):
        return Reading()
    row = rows[0]
    try:
        if task is Task.SCORE:
            low, high = (_number(row.get(name) or row["label"]) for name in ("low", "high"))
            return Reading(score=_number(row["label"]), interval=(low, high))
        if task is Task.CLASSIFY:
            confidence = _number(row["confidence"]) if row.get("confidence") else None
            return Reading(classes=tuple(row["label"].split(CLASS_SEPARATOR)), confidence=confidence)
        # Offsets count in the filing, or in the text without the spaces that a table loses from its start.
        offset = len(text) - len(text.lstrip()) - (int(row["id"].rpartition("#")[2]) if row.get("page") else 0)
        places = ([int(_number(each[name])) + offset for name in ("start", "end")] for each in rows)
        entities = zip(places, rows, strict=True)
        return Reading(
            entities=tuple(
                Entity(start, end, each["label"], _number(each["confidence"])) for (start, end), each in entities
            )
        )
    except (ValueError, KeyError) as error:
        raise BadInput(f"the sheet's row {row.get('id', '')!r:.80} lacks a number, or has one that is none") from error


def _number(text: str) -> float:
    return float(text.replace(",", "."))
