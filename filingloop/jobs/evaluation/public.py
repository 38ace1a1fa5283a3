"""Public sets, in which each question comes with the short text that it is asked of."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from filingloop.annotation.formats import json_items, tatqa
from filingloop.annotation.formats.tatqa import TableQuestion
from filingloop.documents.numbers import PERCENT, find_figures, read_figure, read_typed
from filingloop.documents.records import file_kind, read_bytes
from filingloop.documents.text import decode
from filingloop.jobs.evaluation.sheets import Row, Scores, guess_of, share, trust
from filingloop.models.metrics import exact_match, token_f1
from filingloop.schemas.answer import Status
from filingloop.schemas.errors import BadInput


class SquadQuestion(NamedTuple):
    id: str
    text: str
    context: str
    accepted: list[str]


Questions = Sequence[SquadQuestion] | Sequence[TableQuestion]


def is_public_set(path: Path) -> bool:
    return file_kind(path) == ".json"


def read_set(path: Path) -> Questions:
    items = json_items(path, decode(read_bytes(path)) or "")
    if tatqa.is_tatqa(items):
        return tatqa.questions(path, items)
    try:
        return [
            SquadQuestion(
                str(entry["id"]),
                entry["question"],
                paragraph["context"],
                [answer["text"] for answer in entry["answers"]],
            )
            for article in items
            for paragraph in article["paragraphs"]
            for entry in paragraph["qas"]
        ]
    except (KeyError, TypeError) as error:
        raise BadInput(f"{path} is not in SQuAD's format, nor in TAT-QA's ({type(error).__name__}: {error})") from error


def write_batch(questions: Questions, folder: Path) -> tuple[Path, Path]:
    """A folder with each context as a file, and a questions file that asks each question of its own."""
    filings, listed = folder / "contexts", folder / "questions.csv"
    filings.mkdir(parents=True, exist_ok=True)
    names = {
        context: f"{number}.txt" for number, context in enumerate(dict.fromkeys(each.context for each in questions))
    }
    for context, name in names.items():
        (filings / name).write_text(context, encoding="utf-8")
    with listed.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("id", "question", "document"), *((each.id, each.text, names[each.context]) for each in questions)]
        )
    return filings, listed


def score_set(sheet: list[Row], questions: Questions) -> Scores:
    """An uncertain cell is scored on its candidate. One that failed or is missing is wrong."""
    rows = {row.get("question_id"): row for row in sheet if row.get("status") != Status.FAILED}
    by_kind: dict[str, list[bool]] = defaultdict(list)
    judged, f1 = [], 0.0
    for question in questions:
        row, is_right = rows.get(question.id), False
        if isinstance(question, TableQuestion):
            kind, accepted = question.kind, [" ".join(question.answers)]
            is_right = row is not None and is_tatqa_match(row, question)
            is_figure = bool(question.figure)
        else:
            kind, accepted, is_figure = (
                "has_answer_exact" if question.accepted else "no_answer",
                question.accepted,
                False,
            )
            is_right = row is not None and exact_match(guess_of(row), accepted)
        by_kind[kind].append(is_right)
        if row is not None:
            judged.append((row, is_right))
            f1 += is_right or (0 if is_figure else token_f1(guess_of(row), accepted))
    answered = [is_right for row, is_right in judged if row.get("status") == Status.ANSWERED]
    return {
        "exact_match": share(sum(is_right for _, is_right in judged), len(questions)),
        "f1": share(f1, len(questions)),
        **{kind: share(sum(each), len(each)) for kind, each in sorted(by_kind.items()) if kind},
        "answered": share(len(answered), len(questions)),
        "precision": share(sum(answered), len(answered)),
        "questions": len(questions),
        "missing": len(questions) - len(judged),
    } | trust(judged)


def is_tatqa_match(row: Row, question: TableQuestion) -> bool:
    """A number must be right to two decimals in the question's scale. Several spans may come in any order."""
    guess, wanted = guess_of(row), question.figure
    if wanted is None:
        whole = exact_match(guess, [" ".join(question.answers)])
        parts = guess.split("; ")
        is_each = all(any(_same_span(part, each) for part in parts) for each in question.answers)
        return whole or (is_each and len(parts) == len(question.answers))
    stated, figures = read_typed(row.get("value", "")), [each for _, each in find_figures(guess)]
    printed = read_figure(guess) or (figures[0] if len(figures) == 1 and len(guess.split()) < 4 else None)
    if not (given := stated or printed):
        return False
    values = [given.value]
    if not stated and not row.get("formula"):
        values.append(given.number.scaleb(wanted.scale or 0))  # a candidate is as printed, and has no value
    if question.kind == "span":
        values += [-each for each in values]  # the sheet's sign follows the meaning, and the set's the print
    if printed and (printed.unit == PERCENT) != (wanted.unit == PERCENT):
        # As the set's own scorer does, 0.125 is 12.5%.
        values.append(given.value.scaleb(2 if wanted.unit == PERCENT else -2))
    return any(abs(each - wanted.value) <= Decimal("0.00501").scaleb(wanted.scale or 0) for each in values)


def _same_span(one: str, other: str) -> bool:
    figures = read_figure(one), read_figure(other)
    return abs(figures[0].number) == abs(figures[1].number) if figures[0] and figures[1] else exact_match(one, [other])
