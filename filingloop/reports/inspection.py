"""What was read from a filing, as plain data."""

from collections.abc import Sequence
from typing import Any

import msgspec

from filingloop.schemas.document import Document, Period, Range, Record, Table


def describe(document: Document, windows: Sequence[Range]) -> dict[str, Any]:
    ends = [*document.page_starts[1:], len(document.text)]
    return {
        **_fields(document.profile),
        "note": document.note,
        "text": document.text,
        "pages": [
            {"page": page, "start": start, "end": end}
            for page, (start, end) in enumerate(zip(document.page_starts, ends, strict=True), 1)
        ],
        "sections": [_fields(section) for section in document.sections],
        "tables": [_table(document, table) for table in document.tables],
        "windows": [_fields(window) for window in windows],
        "facts": [_fields(fact) for fact in document.facts],
    }


def _table(document: Document, table: Table) -> dict[str, Any]:
    rows = [
        _fields(row) | {"cells": [_fields(cell) | {"text": document.slice(cell)} for cell in row.cells]}
        for row in table.rows
    ]
    return _fields(table) | {"page": document.page_at(table.start), "rows": rows}


def _fields(record: Record) -> dict[str, Any]:
    return {
        name: str(value) if isinstance(value, Period) else value
        for name, value in msgspec.structs.asdict(record).items()
    }
