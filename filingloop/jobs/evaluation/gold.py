"""Scores a sheet against a table of right answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

from filingloop.documents.dates import DAY_OF_YEAR, find_dates, normalize_dates
from filingloop.documents.numbers import find_figures, read_figure
from filingloop.documents.questions import FilingNames
from filingloop.documents.records import Record, read_records
from filingloop.documents.text import fold, has_chinese, squeeze
from filingloop.jobs.evaluation.columns import NumberColumn, ParsedNumber
from filingloop.jobs.evaluation.sheets import Row, Scores, guess_of, share, trust
from filingloop.schemas.answer import Status
from filingloop.schemas.document import DateOrder
from filingloop.schemas.errors import BadInput

_KINDS = ("number", "percent", "computed", "text", "none")
_ROUNDING = Decimal("0.051")  # of a percentage that is printed to one decimal
_SPREADSHEET_ERROR = re.compile(r"#{2,}|#(?:N/A|[A-Z/0]+[!?])")
_PLACEHOLDER = re.compile(r"n/a|na|nan|null|-?inf(?:inity)?", re.IGNORECASE)
_SERIAL_EPOCH = date(1899, 12, 30)
_FILLER = {"llp", "inc", "corp", "corporation", "co", "company", "the", "state", "of", "and"}


def score_against_gold(sheet: list[Row], gold_path: Path) -> Scores:
    records = read_records(gold_path, "accepted")
    gold_column = NumberColumn(answer for gold in records for answer in _split_accepted(gold))
    value_column = NumberColumn(row.get("value", "") for row in sheet)
    count: Counter[str] = Counter()
    judged = []
    for gold, row in _match_rows(records, sheet, gold_path):
        verdicts = _judge(row, gold, gold_column, value_column)
        count.update(name for name, holds in verdicts.items() if holds)
        judged.append((row, verdicts["best_guess"]))
    if not count["cells"]:
        raise BadInput(f"{gold_path} holds no right answers")
    if count["missing"] == count["cells"]:
        raise BadInput(f"no row of {gold_path} has the `document` and the `question_id` of a row of the sheet")
    shares = {
        "found": ("right", "answerable"),
        "precision": ("right", "answered"),
        "abstained": ("declined", "unanswerable"),
        "trusted_no": ("rightly_denied", "denied"),
        "number_exact": ("exact", "numeric"),
    }
    scores: Scores = {name: share(count[part], count[whole]) for name, (part, whole) in shares.items()}
    return scores | {"cells": count["cells"], "missing": count["missing"]} | trust(judged)


def _match_rows(records: list[Record], sheet: list[Row], gold_path: Path) -> Iterator[tuple[Record, Row]]:
    """Each gold record with its row of the sheet, which is empty if there is none."""
    by_document: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in sheet:
        by_document[row.get("document", "")][row.get("question_id", "")] = row
    documents = list(by_document)
    names = FilingNames(documents, gold_path.parent)
    for gold in records:
        for column in ("document", "question_id"):
            if not gold.get(column):
                raise BadInput(f"{gold.place}: `{column}` is missing; a gold row needs it to find its row of the sheet")
        matches = names.find(gold.get("document"))
        if len(matches) > 1:
            raise BadInput(f"{gold.place}: the document {gold.get('document')!r} fits several; give more of its path")
        yield gold, _find_row(by_document[documents[matches[0]]], gold) if matches else {}


def _find_row(rows: dict[str, Row], gold: Record) -> Row:
    question_id = squeeze(gold.get("question_id"))
    if question_id in rows:
        return rows[question_id]
    for sheet_id in rows:
        if _normalize_id(sheet_id) == _normalize_id(question_id):
            raise BadInput(
                f"{gold.place}: the question_id {question_id!r} is spelled {sheet_id!r} in the sheet; spell them alike,"
                " and format the column as text"
            )
    return {}


def _normalize_id(question_id: str) -> str | Decimal:
    """A spreadsheet saves the id 007 as 7, and 1.10 as 1.1."""
    is_number = re.fullmatch(r"\d+(?:[.,]\d+)?", question_id)
    return Decimal(question_id.replace(",", ".")) if is_number else fold(question_id)


def _split_accepted(gold: Record) -> list[str]:
    return [answer.strip() for answer in gold.get("accepted").split("|") if answer.strip()]


def _get_kind(gold: Record, numbers: list[ParsedNumber | None], row: Row) -> str:
    text = gold.get("accepted")
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise BadInput(f"{gold.place}: `accepted` is the spreadsheet error {text!r}")
    kind = fold(gold.get("kind")) or ("none" if not numbers else "number" if all(numbers) else "text")
    has_stray_digits = re.search(r"\d", text) and not DAY_OF_YEAR.search(fold(text))
    is_broken_number = row.get("value") and has_stray_digits and not _same_text(guess_of(row), text)
    if kind == "text" and not gold.get("kind") and (is_broken_number or _PLACEHOLDER.fullmatch(text)):
        raise BadInput(
            f"{gold.place}: {text!r} is not a number; correct it, leave it empty if the filing has no answer,"
            " or set `kind` to text"
        )
    if kind not in _KINDS:
        raise BadInput(f"{gold.place}: the kind {kind!r} is not one of {', '.join(_KINDS)}")
    if kind not in ("text", "none") and not (numbers and all(numbers)):
        raise BadInput(f"{gold.place}: {text!r} is not a number")
    return kind


def _is_close(given: Decimal, expected: Decimal, kind: str) -> bool:
    return abs(given - expected) <= (abs(expected) / 1000 if kind == "number" else _ROUNDING)


def _check_unambiguous(gold: Record, expected: ParsedNumber, given: ParsedNumber, kind: str) -> None:
    """Raises BadInput if the score depends on digits, or on a decimal mark, that a file does not settle."""
    if abs(given.value - expected.value) <= expected.rounding + given.rounding:
        rounded = f"`accepted` {expected.text!r}" if expected.rounding else f"the sheet's `value` {given.text!r}"
        raise BadInput(
            f"{gold.place}: {rounded} was rounded when it was saved, so it cannot be compared;"
            " format the column as a number with all of its digits, and save it again"
        )
    is_close = _is_close(given.value, expected.value, kind)
    if expected.alternative is not None and not is_close and _is_close(given.value, expected.alternative, kind):
        raise BadInput(
            f"{gold.place}: {expected.text!r} may be {expected.value} or {expected.alternative}, and the other rows do"
            " not settle the decimal mark; write it without a thousands separator, and with a decimal point"
        )


def _check_not_a_serial_date(gold: Record, answer: str) -> None:
    """A spreadsheet saves a date as a count of days if the cell loses its date format."""
    for day in find_dates(fold(answer)):
        if (serial := str((day - _SERIAL_EPOCH).days)) in _split_accepted(gold):
            raise BadInput(f"{gold.place}: {serial} is a spreadsheet's serial number for {day}; write it as a date")


def _judge(row: Row, gold: Record, gold_column: NumberColumn, value_column: NumberColumn) -> dict[str, bool]:
    accepted = _split_accepted(gold)
    numbers = list(map(gold_column.parse_number, accepted))
    kind = _get_kind(gold, numbers, row)
    _check_not_a_serial_date(gold, guess_of(row))
    numeric = kind not in ("text", "none")
    status = row.get("status", "").lower()
    answered = status == Status.ANSWERED
    given = value_column.parse_number(row.get("value", "")) if answered and numeric else None
    expected_values = [number.value for number in numbers if number]
    if given and given.value not in expected_values:
        for expected in filter(None, numbers):
            _check_unambiguous(gold, expected, given, kind)
    if kind == "text":
        is_right = any(_same_text(guess_of(row), answer) or _is_same_date(guess_of(row), answer) for answer in accepted)
    else:
        given_values = [given.value] if given else _may_mean(row)
        is_right = any(_is_close(value, expected, kind) for value in given_values for expected in expected_values)
    right = answered and is_right
    return {
        "cells": True,
        "missing": not row,
        "answerable": kind != "none",
        "unanswerable": kind == "none",
        "answered": answered,
        "right": right,
        "best_guess": not guess_of(row) if kind == "none" else is_right,
        "declined": kind == "none" and status in (Status.NO_ANSWER, Status.UNCERTAIN),
        "denied": status == Status.NO_ANSWER,
        "rightly_denied": kind == "none" and status == Status.NO_ANSWER,
        "numeric": numeric,
        "exact": given is not None and given.value in expected_values,
    }


def _may_mean(row: Row) -> list[Decimal]:
    """A candidate is as it is printed, so its scale and its sign are not known."""
    candidate = row.get("candidate", "")
    figure = read_figure(candidate) or next((each for _, each in find_figures(candidate)), None)
    if figure is None or row.get("formula"):
        return [figure.value] if figure else []
    return [sign * figure.value * 10**scale for sign in (1, -1) for scale in (0, 3, 4, 6, 8, 9)]


def _is_same_date(answer: str, accepted: str) -> bool:
    """A spreadsheet saves a date in its own format, with either the day or the month first."""
    text = fold(accepted).removesuffix(" 00:00:00")
    if not DAY_OF_YEAR.fullmatch(text):
        return False
    expected_dates = {*find_dates(text), *find_dates(normalize_dates(text, DateOrder.DAY_FIRST))}
    given_dates = set(find_dates(fold(answer)))
    return len(given_dates) == 1 and given_dates <= expected_dates


def _same_text(answer: str, accepted: str) -> bool:
    """All the words that matter, and at most three more. In Chinese, all the characters, and at most twelve more."""
    if has_chinese(accepted):
        said, meant = (re.sub(r"\W", "", fold(text)) for text in (answer, accepted))
        return meant in said and len(said) <= len(meant) + 12
    given, wanted = (set(re.findall(r"\w+", fold(text))) - _FILLER for text in (answer, accepted))
    return wanted <= given and len(given) <= len(wanted) + 3
