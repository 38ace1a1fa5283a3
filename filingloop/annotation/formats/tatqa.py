"""TAT-QA's JSON. Each table, with its paragraphs, becomes a filing."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from filingloop.annotation.formats.entry import Entry, entry
from filingloop.documents.numbers import PERCENT, SCALE_WORDS, Figure, read_figure
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.model import Task


class TableQuestion(NamedTuple):
    id: str
    text: str
    context: str  # as HTML
    answers: list[str]
    scale: str  # thousand, million, billion, percent or nothing
    kind: str  # span, multi-span, count or arithmetic; empty where the file does not say
    derivation: str = ""

    @property
    def figure(self) -> Figure | None:
        """The answer, if it is one number."""
        figure = read_figure(self.answers[0]) if len(self.answers) == 1 else None
        if figure is None or figure.scale is not None:
            return figure
        return Figure(figure.number, PERCENT if self.scale == "percent" else figure.unit, SCALE_WORDS.get(self.scale))


def is_tatqa(items: Sequence[dict[str, Any]]) -> bool:
    return any("table" in item and ("questions" in item or "gold_answer" in item) for item in items[:1])


def questions(path: Path, items: Sequence[dict[str, Any]]) -> list[TableQuestion]:
    """As it is published, or flattened to one question a line with the table's cells parted by bars."""
    try:
        found = [each for item in items for each in _questions(item)]
        for each in found:
            "".join((each.id, each.text, each.context, *each.answers, each.derivation)).encode()  # half of a character
        return found
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise BadInput(f"{path} is not in TAT-QA's format ({type(error).__name__}: {error!s:.200})") from error


def _questions(item: dict[str, Any]) -> Iterator[TableQuestion]:
    if "questions" not in item:
        context = as_html([line.split("|") for line in item["table"].split("\n")], item["paragraphs"].split("\n"))
        answers = _answers(item["gold_answer"])
        yield TableQuestion(
            str(item["qid"]), item["question"].strip(), context, answers, _scale(item["gold_scale"]), ""
        )
        return
    context = as_html(item["table"]["table"], [each["text"] for each in item["paragraphs"]])
    for each in item["questions"]:
        said = _answers(each["answer"]), _scale(each.get("scale")), str(each.get("answer_type") or "")
        yield TableQuestion(
            str(each["uid"]), each["question"].strip(), context, *said, str(each.get("derivation") or "")
        )


def _scale(said: str | None) -> str:
    scale = (said or "").strip().lower().removesuffix("s").replace("%", "percent").replace("none", "")
    if scale not in ("", "thousand", "million", "billion", "percent"):
        raise ValueError(f"the scale {said!r} is not thousand, million, billion or percent")
    return scale


def _answers(answer: object) -> list[str]:
    given = [each for each in (answer if isinstance(answer, list) else [answer]) if each is not None]
    if any(isinstance(each, list | dict) or (isinstance(each, float) and not math.isfinite(each)) for each in given):
        raise ValueError(f"the answer {answer!r} is neither text nor a number")
    return [f"{Decimal(str(one)):f}" if isinstance(one, float) else str(one).strip() for one in given]


def as_html(table: Sequence[Sequence[str]], paragraphs: Sequence[str]) -> str:
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell.strip())}</td>' for cell in row)}</tr>\n" for row in table)
    text = "".join(f"<p>{escape(each)}</p>\n" for each in paragraphs)
    return f"<html><body>\n<table>\n{rows}</table>\n{text}</body></html>\n"


def read(path: Path, items: Sequence[dict[str, Any]]) -> list[Entry]:
    return [
        entry(f"{path}, question {each.id}", partial(as_label, each), each.context) for each in questions(path, items)
    ]


def as_label(question: TableQuestion) -> Label:
    if not (text := "; ".join(each.replace("; ", ", ") for each in question.answers if each)):
        raise InvalidLabel("it has no answer")
    figure = question.figure
    if figure and figure != read_figure(text):
        text += "%" if question.scale == "percent" else f" {question.scale}"
    row = Answer(
        status=Status.ANSWERED,
        answer=text,
        value=figure and figure.value,
        unit=PERCENT * bool(figure and figure.unit == PERCENT),
        evidence=question.derivation or text,
        formula=question.derivation * (question.kind == "arithmetic"),
    )
    return Label(task=Task.READ, question=question.text, typed=text, row=row)
