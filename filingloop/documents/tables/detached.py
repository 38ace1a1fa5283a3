"""Column headings that are printed as a line of text above a table, such as "2025 2024", and so have no positions."""

import re
from collections.abc import Sequence

from filingloop.documents.dates import DAY_OF_YEAR, YEAR, read_dating
from filingloop.documents.scales import SILENT
from filingloop.documents.tables.columns import Column
from filingloop.documents.tables.lines import NOTE_NUMBERS, Entry, Kind, Line
from filingloop.documents.text import fold

_PERIOD = re.compile(rf"{DAY_OF_YEAR.pattern}|(?<![\d.])\d\d?\.\d\d?\.\d\d(?![\d.])|\b{YEAR}\b")
_SHORT_DATE = re.compile(r"(\d\d?\.\d\d?\.)(\d\d)")
_FILLER = re.compile(r"\b(?:notes?|as|restated|unaudited|000|m)\b|[\W\d]")
_MAX_LINES_BETWEEN = 2  # units and captions between the headings and the table


def read_detached_headings(texts: Sequence[str]) -> list[Column]:
    """From the last of `texts` that holds only periods, if it is near the end. Otherwise empty."""
    for text in map(fold, reversed(texts[-_MAX_LINES_BETWEEN - 1 :])):
        periods = [match[0] for match in _PERIOD.finditer(text)] if len(text) < 100 else []
        if len(periods) > 1 and not _FILLER.sub("", _PERIOD.sub("", text)) and not re.search(r"\d ?- ?\d{4}$", text):
            periods = [
                _SHORT_DATE.sub(r"\g<1>20\2", period) if _SHORT_DATE.fullmatch(period) else period for period in periods
            ]
            return [Column(period, read_dating(period), SILENT) for period in periods]
    return []


def assign_columns(lines: Sequence[Line], columns: Sequence[Column]) -> list[tuple[Entry, Column]]:
    """Pairs figures with `columns` in order, in the rows that have one for each. Removes note numbers before them."""
    rows = [line for line in lines if line.kind is Kind.FIGURES]
    extra = [line.figures[0] for line in rows if len(line.figures) == len(columns) + 1]
    if any(len(line.figures) > len(columns) + 1 for line in rows) or not all(
        NOTE_NUMBERS.fullmatch(entry.text) for entry in extra
    ):
        return []
    for entry in extra:
        entry.figure = None
    return [
        pair for line in rows if len(line.figures) == len(columns) for pair in zip(line.figures, columns, strict=True)
    ]
