"""The sheet that is scored, and how far its confidence can be trusted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from filingloop.documents.numbers import read_typed
from filingloop.documents.records import read_records
from filingloop.documents.writing import unguarded
from filingloop.models.calibration import calibration_error

Row = dict[str, str]
Scores = dict[str, Any]

_LEVELS = (0.99, 0.97, 0.95, 0.9, 0.8, 0.7, 0.5, 0)


def read_sheet(path: Path) -> list[Row]:
    records = read_records(path, ("question_id", "text"))
    return [{name: unguarded(text) for name, text in record.fields.items()} for record in records]


def text_rows(sheet: pl.DataFrame) -> list[Row]:
    return sheet.cast(pl.String).fill_null("").to_dicts()


def guess_of(row: Row) -> str:
    return row.get("answer") or row.get("candidate") or ""


def trust(judged: Sequence[tuple[Row, bool]]) -> Scores:
    """`judged` has each row, and whether its best guess is right. That guess may be "no answer"."""
    cells = [
        (float(confidence.value), is_right, bool(guess_of(row)))
        for row, is_right in judged
        if (confidence := read_typed(row.get("confidence", "")))
    ]
    curve = []
    for level in _LEVELS if cells else ():
        kept = [is_right for confidence, is_right, has_guess in cells if has_guess and confidence >= level]
        curve.append(
            {"confidence": level, "coverage": share(len(kept), len(judged)), "precision": share(sum(kept), len(kept))}
        )
    error = round(calibration_error([each[:2] for each in cells]), 4) if cells else None
    return {"calibration_error": error, "precision_against_coverage": curve}


def share(part: float, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
