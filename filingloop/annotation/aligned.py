"""A table as text in columns, for a fixed-width font."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from filingloop.schemas.document import Document, Slot, Table

PAGE_WIDTH = 92  # characters, which a laptop shows
_LABEL_WIDTHS = (56, 44, 32)
_TEXT_WIDTH = 36
_HEADING_WIDTH = 14
_GAP = "  "
_WIDE_SPACE = "\u3000"


class Piece(NamedTuple):
    text: str
    start: int | None = None  # in the filing's text; None for padding and for what is added


class _Entry(NamedTuple):
    slot: Slot
    first: int  # columns
    last: int


def aligned_lines(document: Document, table: Table, lines: Sequence[Sequence[Slot]]) -> list[Piece]:
    """Every figure stands under its own heading, also in a row with gaps."""
    figures = {cell.start for row in table.rows for cell in row.cells}
    columns = _columns(lines, figures)
    return _fitted(document.text, [_entries(line, columns) for line in lines], len(columns), figures)


def _fitted(text: str, rows: list[list[_Entry]], count: int, figures: set[int]) -> list[Piece]:
    """A table that is too wide first gets narrower labels, and is then shown in two halves, each with the labels."""
    limits = [_HEADING_WIDTH] * count
    single = [entry for row in rows for entry in row if entry.first == entry.last]
    of_figures = {entry.first for entry in single if entry.slot.start in figures}
    for slot, column, _ in single:
        if slot.start in figures or column not in of_figures:
            length = (slot.end - slot.start) * (1 + (_size(text[slot.start : slot.end])[1] > 0))
            limits[column] = max(limits[column], min(length, _TEXT_WIDTH))
    for width in _LABEL_WIDTHS:
        printed = [line for row in rows if row for line in _wrapped(text, row, [width, *limits[1:]])]
        sizes = _column_sizes(printed, count)
        if count < 3 or sum(narrow + 2 * wide + len(_GAP) for narrow, wide in sizes) - len(_GAP) <= PAGE_WIDTH:
            return [piece for line in printed for piece in _padded(line, sizes)]
    middle = (count + 1) // 2
    halves = (
        _fitted(text, [_within(row, start, stop) for row in rows], 1 + stop - start, figures)
        for start, stop in ((1, middle), (middle, count))
    )
    return [*next(halves), Piece("\n"), *next(halves)]


def _within(row: list[_Entry], start: int, stop: int) -> list[_Entry]:
    """The label, and what stands in these columns."""
    return [
        _Entry(slot, first and max(first, start) - start + 1, max(min(last, stop - 1) - start + 1, 0))
        for slot, first, last in row
        if first == 0 or (first < stop and last >= start)
    ]


def _column_sizes(printed: Sequence[Sequence[tuple[Piece, int, int]]], count: int) -> list[tuple[int, int]]:
    """In narrow and wide characters.

    A Chinese character is not quite two others wide in most fonts, so labels are padded with a space of each kind.
    """
    sizes = [(0, 0)] * count
    for piece, first, last in (each for line in printed for each in line):
        narrow, wide = _size(piece.text)
        if first == last:
            own = (narrow + 2 * wide, 0) if first else (narrow, wide)
            sizes[first] = max(sizes[first][0], own[0]), max(sizes[first][1], own[1])
    return sizes


def _columns(lines: Sequence[Sequence[Slot]], figures: set[int]) -> list[range]:
    """The figures lay the columns down, the narrowest first. Other text makes one only where it lies beside them."""
    slots = sorted(
        (slot for line in lines for slot in line), key=lambda slot: (slot.start not in figures, slot.right - slot.left)
    )
    columns: list[range] = []
    for slot in slots:
        if not any(_overlap(slot, column) > 0 for column in columns):
            columns.append(range(slot.left, slot.right))
    return sorted(columns, key=lambda column: column.start)


def _overlap(slot: Slot, column: range) -> int:
    return min(slot.right, column.stop) - max(slot.left, column.start)


def _entries(line: Sequence[Slot], columns: Sequence[range]) -> list[_Entry]:
    """Neighbours that fall in one column are joined, with the separator between them."""
    entries: list[_Entry] = []
    for slot in line:
        touched = [number for number, column in enumerate(columns) if _overlap(slot, column) > 0] or [0]
        free = [number for number in touched if not entries or number > entries[-1].last]
        if free:
            entries.append(_Entry(slot, free[0], free[-1]))
        else:
            joined = entries[-1].slot
            entries[-1] = entries[-1]._replace(slot=Slot(joined.start, slot.end, joined.left, slot.right))
    if len(entries) == 1 and entries[0].first == 0:
        return [entries[0]._replace(last=len(columns) - 1)]  # a caption may run across the table
    return entries


def _wrapped(text: str, row: Sequence[_Entry], limits: Sequence[int]) -> Iterator[list[tuple[Piece, int, int]]]:
    """The row's lines. Its entries end on the same line, so a figure stands beside the end of its label."""
    stacks = []
    for slot, first, last in row:
        width = min(sum(limits[first : last + 1]), PAGE_WIDTH)
        width //= 1 + (_size(text[slot.start : slot.end])[1] > 0)
        parts = re.compile(rf"\S.{{0,{width - 1}}}(?<=\S)(?=\s|$)|[!-~]+|\S{{1,{width}}}").finditer(
            text, slot.start, slot.end
        )
        stacks.append([(Piece(part[0], part.start()), first, last) for part in parts])
    for level in range(-max(map(len, stacks)), 0):
        yield [stack[level] for stack in stacks if -level <= len(stack)]


def _padded(line: Sequence[tuple[Piece, int, int]], sizes: Sequence[tuple[int, int]]) -> Iterator[Piece]:
    def room(first: int, last: int, text: str = "") -> str:
        narrow, wide = (sum(size[kind] for size in sizes[first : last + 1]) - _size(text)[kind] for kind in (0, 1))
        return " " * (narrow + len(_GAP) * (last - first) + 2 * min(wide, 0)) + _WIDE_SPACE * wide

    column = 0
    for piece, first, last in line:
        skipped = room(column, first - 1) + _GAP if first > column else ""
        spare = room(first, last, piece.text)
        before = 0 if first == 0 else len(spare) if first == last else len(spare) // 2  # left, right or centre
        after = "\n" if piece is line[-1][0] else spare[before:] + _GAP
        yield from (Piece(skipped + spare[:before]), piece, Piece(after))
        column = last + 1


def _size(text: str) -> tuple[int, int]:
    """The numbers of narrow and of wide characters."""
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) - wide, wide
