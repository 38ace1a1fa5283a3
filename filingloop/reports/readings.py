"""The sheet of a batch that classified, scored or tagged."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from filingloop.reports.sheet import SheetRow
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import CLASS_SEPARATOR, PredictionRequest, Reading, Text


def reading_rows(path: str, text: Text, reading: Reading, source: str) -> Iterator[SheetRow]:
    """One for the text, or one for each of its entities. Offsets count in the filing, or else in the text."""
    offset, (low, high) = text.start or 0, reading.interval or (None, None)
    row: SheetRow = {
        "id": text.id,
        "text": text.text,
        "label": CLASS_SEPARATOR.join(reading.classes) or reading.score,
        "confidence": reading.confidence,
        "low": low,
        "high": high,
        "words": ", ".join(reading.words),
        "document": path,
        "page": text.page,
        "source": source if reading.confidence is not None else None,
        "note": reading.note,
    }
    for each in reading.entities:
        place = {"entity": text.text[each.start : each.end], "start": offset + each.start, "end": offset + each.end}
        yield row | place | {"label": each.tag, "confidence": each.confidence}
    if not reading.entities:
        yield row


def to_frame(request: PredictionRequest, rows: Iterable[SheetRow]) -> pl.DataFrame:
    """Empty cells are null."""
    is_score = request.task is Task.SCORE
    schema: dict[str, Any] = {
        **{
            "id": pl.String,
            "text": pl.String,
            "label": pl.Float64 if is_score else pl.String,
            "confidence": pl.Float64,
        },
        **({"low": pl.Float64, "high": pl.Float64} if is_score else {}),
        **({"entity": pl.String, "start": pl.Int64, "end": pl.Int64} if request.task is Task.TAG else {}),
        **({"words": pl.String} if request.explain else {}),
        **{"document": pl.String, "page": pl.Int64, "source": pl.String, "note": pl.String},
    }
    cells = [[None if row.get(name) == "" else row.get(name) for name in schema] for row in rows]
    return pl.DataFrame(cells, schema, orient="row")
