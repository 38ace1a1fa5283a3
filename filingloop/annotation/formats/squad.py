"""SQuAD 2 JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from filingloop.annotation.formats.entry import Entry, entry, excerpts, find_mark
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label, Verdict
from filingloop.schemas.model import Task


def read(path: Path, articles: list[dict[str, Any]]) -> list[Entry]:
    try:
        asked = [
            (paragraph["context"], each)
            for article in articles
            for paragraph in article["paragraphs"]
            for each in paragraph["qas"]
        ]
        return [
            entry(f"{path}, question {each.get('id', number)}", partial(read_label, context, each), context)
            for number, (context, each) in enumerate(asked, 1)
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise BadInput(f"{path} is not in SQuAD's format ({type(error).__name__}: {error})") from error


def read_label(context: str, asked: dict[str, Any]) -> Label:
    if not isinstance(context, str):
        raise TypeError("a context is not text")
    answers = asked["answers"]
    if isinstance(answers, dict):  # as Hugging Face's datasets have it
        starts = answers.get("answer_start") or [None] * len(answers["text"])
        answers = [{"text": text, "answer_start": start} for text, start in zip(answers["text"], starts, strict=False)]
    if answers and str(asked.get("is_impossible")).lower() == "true":
        raise InvalidLabel("it is marked impossible, and has an answer")
    offsets = (str(each.get("answer_start")) for each in answers)
    marks = [
        find_mark(context, str(each["text"]), int(offset) if offset.isdecimal() else None)
        for each, offset in zip(answers, offsets, strict=True)
    ]
    verdict = Verdict.GIVEN if marks else Verdict.NOT_IN_FILING
    return Label(task=Task.READ, verdict=verdict, question=asked["question"].strip(), passages=excerpts(context, marks))


def write(labels: Sequence[Label], path: Path) -> int:
    """Each passage that has an answer, or is known to have none, is a paragraph. A typed answer has no place here."""
    articles: dict[str, dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    written = 0
    for label in labels:
        is_absent = label.verdict is not Verdict.GIVEN
        passages = [each for each in label.passages if each.marks or is_absent]
        if label.task is not Task.READ or label.typed or not passages:
            continue
        written += 1
        for number, passage in enumerate(passages, 1):
            answers = [
                {"text": passage.text[mark.start : mark.end], "answer_start": mark.start} for mark in passage.marks
            ]
            asked = {
                "id": f"{written}-{number}",
                "question": label.question,
                "answers": answers,
                "is_impossible": is_absent,
            }
            articles[label.document][passage.text].append(asked)
    data = [
        {"title": title, "paragraphs": [{"context": context, "qas": asked} for context, asked in paragraphs.items()]}
        for title, paragraphs in articles.items()
    ]
    path.write_text(json.dumps({"version": "v2.0", "data": data}, ensure_ascii=False), encoding="utf-8")
    return written
