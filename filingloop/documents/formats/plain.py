"""Plain text: hard-wrapped or not, with fixed-width tables and EDGAR's old <TABLE> and <PAGE> markers."""

import re
from collections.abc import Iterator
from itertools import groupby
from unicodedata import east_asian_width

from filingloop.documents.blocks import Block, Grid, PageBreak, Paragraph, Unread
from filingloop.documents.formats.rows import grid_from_rows
from filingloop.documents.layout.aligned import read_layout
from filingloop.documents.layout.lines import Phrase, Rule, TextLine
from filingloop.documents.numbers import is_figure
from filingloop.documents.text import squeeze

_PAGE = re.compile(r"\f|^[ \t]*<PAGE>.*$", re.MULTILINE | re.IGNORECASE)
_MARKER = re.compile(r"</?(?:TABLE|CAPTION|S|C|FN|R|F\d+|html|body|div|pre|p)>", re.IGNORECASE)
_LEADER = re.compile(r"(?<!\.)(?<!\. )(?: ?\.){4,}+(?= *[$(\d-])")
_RULE = re.compile(r"[-=_]{3,}")
_WORD = re.compile(r"\S+")
_OVERSTRUCK = re.compile(".\b")  # a backspace prints the next character over this one, for bold or underlining
_PAPER_STUB = re.compile(r"generated\s+as\s+part\s+of\s+a\s+paper\s+submission", re.IGNORECASE)
_PAPER_EXHIBIT = re.compile(r"\b(?:filed|submitted)\s+(?:in|on)\s+paper\b|\bForm\s+SE\b", re.IGNORECASE)
_MAX_STUB_LENGTH = 2_000
_WIDEST_WRAP = 250  # a longer line is a whole paragraph
_LINE_HEIGHT = 2.0  # in characters' widths
_USUAL_MARGIN = 60


def read_plain(text: str) -> Iterator[Block]:
    if len(text) < _MAX_STUB_LENGTH and _PAPER_STUB.search(text):
        yield Unread("the document was filed on paper, and EDGAR holds only a stub; request the original from the SEC")
        return
    if len(text) < _MAX_STUB_LENGTH and _PAPER_EXHIBIT.search(text):
        yield Unread("a document that it refers to was filed on paper; request the original from the SEC")
    if "\b" in text:
        text = _OVERSTRUCK.sub("", text)
    for number, page in enumerate(_PAGE.split(re.sub("\r\n?", "\n", text))):
        if number:
            yield PageBreak()
        typed: list[str] = []
        for _, run in groupby(page.splitlines(), key=lambda row: bool(row.strip())):
            rows = list(run)
            if delimited := _delimited(rows):
                first, last, grid = delimited
                yield from _read_typed(typed + rows[:first])
                yield grid
                typed = rows[last:]
            else:
                typed += rows
        yield from _read_typed(typed)


def _delimited(rows: list[str]) -> tuple[int, int, Grid] | None:
    """Where among these rows a table stands whose cells are parted by tabs or bars, and not lined up."""
    for separator in "|\t":
        parted = [number for number, row in enumerate(rows) if separator in row and not _is_rule(row)]
        cells = [rows[number].split(separator) for number in parted]
        if (
            len(cells) > 1
            and len(set(map(len, cells))) == 1
            and any(is_figure(row[-1].strip() or row[-2].strip()) for row in cells)
        ):
            table = (
                row.removeprefix("|").split(separator) for row in rows[parted[0] : parted[-1] + 1] if not _is_rule(row)
            )
            return parted[0], parted[-1] + 1, grid_from_rows(table)
    return None


def _is_rule(row: str) -> bool:
    return not row.strip("-=_+|: \t") and bool(_RULE.search(row))


def _read_typed(printed: list[str]) -> Iterator[Block]:
    lengths = sorted(
        _width(row.rstrip()) for row in printed if 20 < len(row) <= _WIDEST_WRAP and "   " not in row.strip()
    )
    margin = max(lengths[int(0.8 * len(lengths))] if lengths else 0, _USUAL_MARGIN)
    lines: list[TextLine] = []
    rules: list[Rule] = []
    y = 0.0
    for original in printed:
        # Markers and leaders become spaces, so that what follows them stays in its column.
        row = _MARKER.sub(_blank, original.expandtabs())
        if len(row.strip()) > _WIDEST_WRAP:
            yield from read_layout(lines, rules, margin)
            lines, rules = [], []
            if paragraph := squeeze(row):
                yield Paragraph(paragraph)
        elif _is_rule(row):
            rules += [Rule(*rule.span(), y + 1) for rule in _RULE.finditer(row)]
        elif words := _words(_LEADER.sub(_blank, row)):
            y += _LINE_HEIGHT
            lines.append(TextLine(words, y, _LINE_HEIGHT, gap=1.5))
        elif not original.strip():
            y += 1.5 * _LINE_HEIGHT if not lines or y == lines[-1].y else 1
    yield from read_layout(lines, rules, margin)


def _words(row: str) -> list[Phrase]:
    if row.isascii() and row.isprintable():
        return [Phrase(word[0], *word.span()) for word in _WORD.finditer(row)]
    words, column, cursor = [], 0, 0
    for word in _WORD.finditer(row):
        left = column + _width(row[cursor : word.start()])
        column, cursor = left + _width(word[0]), word.end()
        if text := squeeze(word[0]):
            words.append(Phrase(text, left, column))
    return words


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(character) in "WF") for character in text)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
