"""Finds where in a filing a label's answer stands, and the table cell there."""

import re
from bisect import bisect_right
from itertools import islice
from os.path import commonprefix

from filingloop.answering.evidence import Candidate
from filingloop.schemas.document import Document, Range
from filingloop.schemas.label import Label

_AROUND = 60  # characters on each side, that tell one occurrence from another
_MOST_OCCURRENCES = 2_000
_LOOSE_FROM = 12  # characters; in shorter text the punctuation may be a decimal point
_LEAST_SHARED = 4  # letters
_WITHIN = re.compile(r"(?<=[A-Za-z])[A-Za-z]|(?<=\d)[,.]?\d|(?<=\d[,.])\d")
_PIECE = re.compile(r"[^\W_]")


def marked_places(document: Document, label: Label) -> list[Range]:
    """The marks that can be found. They have moved if the filing was parsed anew, or the label came from a file."""
    found = []
    for passage in label.passages:
        for mark in passage.marks:
            if document.text.startswith(passage.text, passage.start):
                found.append(Range(passage.start + mark.start, passage.start + mark.end))
            elif place := find_text(
                document.text,
                passage.text[mark.start : mark.end],
                passage.text[max(mark.start - _AROUND, 0) : mark.start],
                passage.text[mark.end : mark.end + _AROUND],
            ):
                found.append(place)
    return list(dict.fromkeys(found))


def find_text(text: str, wanted: str, before: str = "", after: str = "") -> Range | None:
    """The occurrence whose surroundings are most like these.

    Spacing may differ, and in longer text punctuation and letter case.
    """

    def shared(place: Range) -> int:
        left, right = text[max(place.start - _AROUND, 0) : place.start], text[place.end : place.end + _AROUND]
        pairs = (_letters(left)[::-1], _letters(before)[::-1]), (_letters(right), _letters(after))
        return sum(len(commonprefix(pair)) for pair in pairs)  # noqa: RUF071 (they are not paths)

    best = max(find_occurrences(text, wanted.strip()), key=shared, default=None)
    # A short text, such as a number, stands in many places by chance.
    is_short = len(_letters(wanted)) < _LOOSE_FROM
    return None if best and is_short and shared(best) < min(len(_letters(before + after)), _LEAST_SHARED) else best


def cell_at(document: Document, place: Range) -> Candidate | None:
    """The one figure of a table that a place touches."""
    touched = find_cells(document, place)
    return touched[0] if len(touched) == 1 and touched[0].row.start <= place.start else None


def find_cells(document: Document, span: Range) -> list[Candidate]:
    """The figure cells that `span` overlaps, in the table in which it starts."""
    index = bisect_right(document.tables, span.start, key=lambda table: table.start)
    return [
        Candidate(table, row, cell)
        for table in document.tables[max(index - 1, 0) : index]
        for row in table.rows
        if row.start < span.end and span.start < row.end
        for cell in row.cells
        if cell.start < span.end and span.start < cell.end
    ]


def is_overlapping(first: Range, second: Range) -> bool:
    return first.start < second.end and second.start < first.end


def find_occurrences(text: str, wanted: str) -> list[Range]:
    """Never as part of a longer word or number. Whitespace matches the cell separator, as in a pasted table row."""
    patterns = [r"[\s|]*".join(map(re.escape, "".join(wanted.split())))] if wanted else []
    if len(letters := _letters(wanted)) >= _LOOSE_FROM:
        closing = r"[.;)”\"]?" * (not wanted[-1].isalnum())
        patterns.append("(?i:" + r"[\W_]*".join(map(re.escape, letters)) + ")" + closing)
    for pattern in patterns:
        places = (Range(*match.span()) for match in re.finditer(pattern, text))
        whole = (each for each in places if not _WITHIN.match(text, each.start) and not _WITHIN.match(text, each.end))
        if found := list(islice(whole, _MOST_OCCURRENCES)):
            return found
    return []


def _letters(text: str) -> str:
    return "".join(_PIECE.findall(text))
