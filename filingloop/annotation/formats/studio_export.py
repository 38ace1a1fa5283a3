"""Label Studio's JSON export: of a project that filingloop made, or of one with a `text` of the user's own."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from filingloop.annotation.agreement import settle
from filingloop.annotation.display import Display
from filingloop.annotation.formats.entry import Entry
from filingloop.annotation.pages import PAGES, answers
from filingloop.annotation.pages.card import HIDDEN, Case, Results, case_of, marks, result, values, with_marks
from filingloop.schemas.label import InvalidLabel, Label, Passage, Verdict
from filingloop.schemas.model import Task


def read(path: Path, tasks: list[dict[str, Any]]) -> list[Entry]:
    entries = []
    for number, task in enumerate(tasks, 1):
        place = f"{path}, task {task.get('id', number)}"
        try:
            case, context = _case(task["data"])
            parse = PAGES[case.blank.task].parse if case.blank.question or case.blank.model else _of_any_page
            if outcome := settle(task.get("annotations") or [], partial(parse, case)):
                entries.append(Entry(place, outcome.label, outcome.reason, context, labelled=outcome.labelled))
        except KeyError, TypeError, AttributeError, ValueError, msgspec.DecodeError:
            entries.append(Entry(place, None, "its data has no `text`, or it is not in Label Studio's form"))
    return entries


def _case(data: dict[str, Any]) -> tuple[Case, str]:
    """With the text that is its filing, if it has no other."""
    if HIDDEN in data:
        return case_of(data), ""
    text, question = data.get("context") or data["text"], data.get("question", "").strip()
    blank = Label(task=Task.READ if question else Task.TAG, question=question)
    return Case(blank, Display.of_text(text)), text * bool(question)


def _of_any_page(case: Case, results: Results) -> Label:
    found, classes = list(marks(case.display, results)), tuple(values(results, "choices", "choices"))
    kinds = {each["type"] for each in results}
    if len(results) == 1 and kinds <= {"number", "rating"}:
        return Label(task=Task.SCORE, passages=case.display.passages, score=float(results[0]["value"][kinds.pop()]))
    if unread := kinds - {"labels", "choices"}:
        raise InvalidLabel(f"its {min(unread)} results cannot be read; only labels, choices, or one number can")
    if classes and found:
        raise InvalidLabel("it has both classes and spans")
    return Label(task=Task.CLASSIFY if classes else Task.TAG, passages=with_marks(case.display, found), classes=classes)


def write(labels: Sequence[Label], path: Path) -> int:
    """Tasks with one annotation each, which Label Studio can import. Passage relevance is left to CSV."""
    tasks = [_task(label) for label in labels if label.task is not Task.RANK]
    path.write_text(json.dumps(tasks, ensure_ascii=False), encoding="utf-8")
    return len(tasks)


def _task(label: Label) -> dict[str, Any]:
    text, pieces = "", []
    results: Results = []
    for passage in label.passages:
        text += "\n\n" * bool(text)
        for mark in passage.marks:
            span = {
                "start": len(text) + mark.start,
                "end": len(text) + mark.end,
                "text": passage.text[mark.start : mark.end],
            }
            marked = result("label" if mark.tag else "answer", "labels", **span, labels=[mark.tag or answers.ANSWER])
            results.append(marked | {"id": f"span{len(results)}"})
        pieces.append((len(text), passage.start, len(passage.text)))
        text += passage.text
    flags = {Verdict.NOT_IN_FILING: [answers.NO_ANSWER], Verdict.NOT_IN_PASSAGES: [answers.NOT_HERE]}
    if ticked := flags.get(label.verdict, list(label.classes)):
        results.append(result("class" if label.classes else "flag", "choices", choices=ticked))
    if label.score is not None:
        results.append(result("score", "number", number=label.score))
    if label.typed:
        results.append(result("typed", "textarea", text=[label.typed]))
    data = {"text": text}
    if label.task is Task.READ:
        data |= {"question": label.question, "filing": label.document, "guess": ""}
    if label.task is Task.READ and label.document:
        shown = tuple(Passage(each.text, each.start) for each in label.passages)
        blank = msgspec.structs.replace(label, passages=(), typed="", row=None)
        data[HIDDEN] = msgspec.json.encode(Case(blank, Display("", shown, tuple(pieces)), label.row)).decode()
    return {"data": data, "annotations": [{"result": results}]}
