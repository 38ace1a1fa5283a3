"""Tables with a border around every cell, as Chinese reports print them."""

import re
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple

from filingloop.documents.blocks import Grid, GridCell
from filingloop.documents.layout.digit_groups import join_digit_groups
from filingloop.documents.layout.lines import TextLine, join_lines
from filingloop.documents.layout.words import Word, gather_lines
from filingloop.documents.limits import check_width
from filingloop.documents.numbers import is_figure

_NEAR = 2.5  # points within which two strokes are one
_MIN_GUTTER_WIDTH = 8  # points
_SIGN = re.compile(r"[-−–－(（]")
_SEPARATED_DIGITS = re.compile(r"\d[.,]\d")


class Stroke(NamedTuple):
    """A straight line, across or down."""

    at: float
    start: float
    end: float

    def passes(self, point: float) -> bool:
        return self.start - _NEAR <= point <= self.end + _NEAR


def join_strokes(strokes: list[Stroke]) -> list[Stroke]:
    """Borders are drawn a cell at a time. This makes one line of each run."""
    bands: list[list[Stroke]] = []
    for stroke in sorted(strokes):
        if bands and stroke.at - bands[-1][0].at < _NEAR:
            bands[-1].append(stroke)
        else:
            bands.append([stroke])
    joined: list[Stroke] = []
    for band in bands:
        at = band[0].at
        for stroke in sorted(band, key=lambda stroke: stroke.start):
            if joined and joined[-1].at == at and stroke.start - joined[-1].end < 1.6:
                joined[-1] = Stroke(at, joined[-1].start, max(stroke.end, joined[-1].end))
            else:
                joined.append(Stroke(at, stroke.start, stroke.end))
    return joined


def take_ruled_tables(
    words: list[Word], across: list[Stroke], down: list[Stroke]
) -> tuple[list[tuple[float, Grid]], list[Word]]:
    """Each ruled table with the height of its top, and the words that stand in none."""
    tables = []
    for uprights in _stands(down):
        top, bottom = min(stroke.start for stroke in uprights), max(stroke.end for stroke in uprights)
        rules = [rule for rule in across if top - _NEAR <= rule.at <= bottom + _NEAR]
        rules = [rule for rule in rules if any(rule.passes(stroke.at) for stroke in uprights)]
        if not rules:
            continue
        # Many tables are left open at the sides, and at the edge of a page.
        xs = _distinct(
            [min(rule.start for rule in rules), max(rule.end for rule in rules)], [stroke.at for stroke in uprights]
        )
        ys = _distinct([top, bottom], [rule.at for rule in rules])
        check_width(len(xs))
        inside = [word for word in words if ys[0] < word.y < ys[-1] and xs[0] < (word.left + word.right) / 2 < xs[-1]]
        if len(xs) > 2 and inside and (grid := _grid(inside, xs, ys, rules, uprights)):
            tables.append((top, grid))
            taken = set(inside)
            words = [word for word in words if word not in taken]
    return tables, words


def find_table_gutter(words: list[Word], across: list[Stroke], down: list[Stroke]) -> float | None:
    """The x position between two ruled tables that stand side by side, each with its own row labels."""
    for uprights in _stands(down):
        top, bottom = min(stroke.start for stroke in uprights), max(stroke.end for stroke in uprights)
        spans = sorted((rule.start, rule.end) for rule in across if top - _NEAR <= rule.at <= bottom + _NEAR)
        ends = accumulate((end for _, end in spans), max)
        for end, (start, _) in zip(ends, spans[1:], strict=False):
            positions = {stroke.at for stroke in uprights}
            left_count = sum(position < start - _NEAR for position in positions)
            if start - end < _MIN_GUTTER_WIDTH or min(left_count, len(positions) - left_count) < 3:
                continue
            second_wall = sorted(positions)[left_count + 1]
            labels = [word for word in words if top < word.y < bottom and start < word.left < second_wall]
            if 2 * sum(is_figure(word.text) for word in labels) < len(labels):
                return (start + end) / 2
    return None


def _stands(down: list[Stroke]) -> list[list[Stroke]]:
    """Upright strokes, grouped where their heights overlap."""
    groups: list[list[Stroke]] = []
    bottom = 0.0
    for stroke in sorted(down, key=lambda stroke: stroke.start):
        if not groups or stroke.start > bottom + _NEAR:
            groups.append([])
        groups[-1].append(stroke)
        bottom = max(bottom, stroke.end)
    return groups


def _distinct(edges: list[float], positions: list[float]) -> list[float]:
    return sorted({*positions, *(edge for edge in edges if all(abs(edge - at) > 2 * _NEAR for at in positions))})


def _grid(
    words: list[Word], xs: list[float], ys: list[float], rules: list[Stroke], uprights: list[Stroke]
) -> Grid | None:
    """None where the lines only frame a table, and alignment must part its rows and columns."""
    walls = [
        sorted(
            {
                0,
                len(xs) - 1,
                *(xs.index(stroke.at) for stroke in uprights if stroke.start < (top + bottom) / 2 < stroke.end),
            }
        )
        for top, bottom in pairwise(ys)
    ]
    ceilings = [[rule for rule in rules if rule.at == y] for y in ys]
    contents: dict[tuple[int, int, int], list[Word]] = defaultdict(list)
    depth: dict[tuple[int, int, int], int] = {}
    for word in words:
        x, row = (word.left + word.right) / 2, bisect_right(ys, word.y) - 1
        wall = bisect_right(walls[row], bisect_right(xs, x) - 1)
        first, last = walls[row][wall - 1], walls[row][wall]
        middle, below = (xs[first] + xs[last]) / 2, row + 1
        while row and not any(rule.passes(middle) for rule in ceilings[row]):
            row -= 1
        while below < len(walls) and not any(rule.passes(middle) for rule in ceilings[below]):
            below += 1
        contents[row, first, last].append(word)
        depth[row, first, last] = below - row
    rows: list[list[GridCell]] = [[] for _ in walls]
    crowded = 0
    for (row, first, last), cell_words in sorted(contents.items()):
        lines = join_digit_groups(gather_lines(cell_words))
        text = _join_wrapped_figure(lines, xs[last] - xs[first]) or join_lines(lines)
        crowded += sum(phrase.is_figure for line in lines for phrase in line.phrases) > 1 and not is_figure(text)
        rows[row].append(GridCell(text, first, last - first, depth[row, first, last]))
    return Grid(rows) if 10 * crowded <= len(contents) else None


def _join_wrapped_figure(lines: list[TextLine], cell_width: float) -> str | None:
    """The figure that a narrow cell breaks over `lines`, at any character. None for figures in separate rows."""
    text = "".join(line.text for line in lines)
    if len(lines) < 2 or lines[-1].text[0].isalpha() or not is_figure(text):
        return None
    full_width = cell_width - 2 * lines[0].size  # less the padding and one character
    if sum(line.right - line.left for line in lines) < full_width:
        return None
    is_broken = all(line.right - line.left >= full_width or _SIGN.fullmatch(line.text) for line in lines[:-1])
    has_fragment = not all(is_figure(line.text) for line in lines)
    return text if has_fragment or (is_broken and _SEPARATED_DIGITS.search(text)) else None
