"""Separates statements that are printed side by side, as on a two-page spread."""

import re
from collections.abc import Iterator
from itertools import groupby

from filingloop.documents.dates import read_dating
from filingloop.documents.layout.lines import Phrase, TextLine
from filingloop.documents.text import HAN

_LABEL = re.compile(rf"[A-Za-z]{{3}}|[{HAN}]{{2}}")
_TITLE = re.compile(
    r"\bstatements?\b|\bbalance sheets?\b|^(?:assets|liabilities|equity and liabilities)\b|[债債益润潤量]表",
    re.IGNORECASE,
)
_MIN_ROW_COUNT = 2


def split_panels(lines: list[TextLine]) -> Iterator[list[TextLine]]:
    """`lines` in reading order: where two statements stand side by side, the left one and then the right."""
    gutter = find_panel_gutter(lines)
    if gutter is None:
        yield lines
        return
    pending: list[TextLine] = []
    for is_crossed, group in groupby(lines, key=lambda line: _crosses(line, gutter)):
        band = list(group)
        left, right = split_lines(band, gutter)
        if is_crossed or not _are_statements(left, right):
            pending += band
            continue
        yield pending + left
        yield from split_panels(right)
        pending = []
    yield pending


def find_panel_gutter(lines: list[TextLine]) -> float | None:
    """The left edge of a second column of row labels, to the right of a column of figures."""
    label_edges: list[float] = []
    for line in lines:
        phrases = line.phrases
        if len(phrases) < 4 or not phrases[-1].is_figure:
            continue
        labels = [index for index, phrase in enumerate(phrases) if _is_label(phrase)]
        label_edges += [phrases[index].left for index in labels[1:] if phrases[index - 1].is_figure][:1]
    if len(label_edges) < _MIN_ROW_COUNT:
        # The rows of the two statements may have different baselines, and so be separate lines.
        first_right = min((line.right for line in lines if _is_row(line)), default=0)
        label_edges = [line.left for line in lines if line.left > first_right and _is_row(line)]
    if len(label_edges) < _MIN_ROW_COUNT:
        return None
    edge = min(label_edges)
    # Titles and captions are indented less than the rows under them.
    outdented = (phrase.left for line in lines for phrase in line.phrases if 0 < edge - phrase.left < 2 * line.size)
    return min(outdented, default=edge) - 0.1


def split_lines(lines: list[TextLine], gutter: float) -> tuple[list[TextLine], list[TextLine]]:
    """The parts of `lines` that start to the left of `gutter`, and the rest."""
    sides: tuple[list[TextLine], list[TextLine]] = [], []
    for line in lines:
        for is_right, side in enumerate(sides):
            if words := [word for word in line.words if (word.left >= gutter) == is_right]:
                side.append(TextLine(words, line.y, line.size, line.bold, line.gap))
    return sides


def _crosses(line: TextLine, gutter: float) -> bool:
    return any(phrase.left < gutter < phrase.right for phrase in line.phrases)


def _is_label(phrase: Phrase) -> bool:
    return _LABEL.search(phrase.text) is not None and not phrase.is_figure


def _is_row(line: TextLine) -> bool:
    return len(line.phrases) > 1 and line.phrases[-1].is_figure and _is_label(line.phrases[0])


def _are_statements(left: list[TextLine], right: list[TextLine]) -> bool:
    """Whether each side is a table of its own. A single table may have a column of text between its figures."""
    titles, years = [], []
    for side in (left, right):
        rows = [index for index, line in enumerate(side) if _is_row(line)]
        labels = [side[index].phrases[0].text for index in rows]
        if len(rows) < _MIN_ROW_COUNT or len(set(labels)) < 0.7 * len(labels):
            return False
        headings = [phrase for line in side[: rows[-1]] if not _is_row(line) for phrase in line.phrases]
        titles.append(any(_TITLE.search(phrase.text) and len(phrase.text) < 80 for phrase in headings))
        years.append(any(len(phrase.text) < 40 and read_dating(phrase.text).names_year for phrase in headings))
        if sum(read_dating(label).names_year for label in labels) > len(labels) / 2:
            return False
    return all(titles) or all(years)
