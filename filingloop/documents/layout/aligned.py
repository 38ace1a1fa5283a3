"""Tables that are held together by alignment alone, as financial statements in English are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from filingloop.documents.blocks import Block, Grid, GridCell
from filingloop.documents.captions import pair_captions
from filingloop.documents.dates import is_year
from filingloop.documents.layout.digit_groups import join_digit_groups
from filingloop.documents.layout.headings import span_headings
from filingloop.documents.layout.lines import Phrase, Rule, TextLine, nearest
from filingloop.documents.layout.panels import split_panels
from filingloop.documents.layout.paragraphs import read_paragraphs
from filingloop.documents.limits import check_width
from filingloop.documents.numbers import is_figure
from filingloop.documents.text import join_wrapped

_MOST_CAPTIONS = 7  # lines without figures inside one table
_MOST_HEADINGS = 9
_UNFINISHED = re.compile(
    r"(?:[,;(/&-]|\b(?:and|or|of|to|for|from|in|on|at|by|the|with|before|per|used|net of))$", re.IGNORECASE
)
_TITLE = re.compile(
    r"\bstatements? of\b|\bbalance sheets?\b|\bincome statements?\b|\b(?:inc|corp|ltd)\.$|subsidiaries$", re.IGNORECASE
)


def read_layout(lines: list[TextLine], rules: list[Rule], margin: float) -> Iterator[Block]:
    """The tables among these lines, and the paragraphs between them."""
    panels = [panel for panel in split_panels(join_digit_groups(lines)) if panel]
    for panel in panels:
        yield from _read_panel(panel, rules, margin if len(panels) == 1 else max(line.right for line in panel))


def _read_panel(lines: list[TextLine], rules: list[Rule], margin: float) -> Iterator[Block]:
    done = 0
    for first, last in _bodies(lines):
        columns = _columns(lines[first:last])
        top = _top(lines, done, first, columns)
        if (
            not columns
            or _is_captioned(lines[first : first + 4])
            or (last - first == 1 and top == first and len(columns) == 1)
        ):
            continue
        if last < len(lines) and _finishes_label(lines[last - 1], lines[last], columns[0].left):
            last += 1
        yield from read_paragraphs(lines[done:top], margin)
        yield _Table(lines[top:last], columns, rules).grid()
        done = last
    yield from read_paragraphs(lines[done:], margin)


def _is_captioned(lines: list[TextLine]) -> bool:
    """A cover page's postcode over "(Zip Code)" makes no table."""
    return len(lines) > 1 and not _figures(lines[1]) and pair_captions([line.phrases for line in lines]) is not None


def _figures(line: TextLine) -> list[Phrase]:
    """The figures beside a label, or on a line of totals that has none."""
    first, *rest = line.phrases
    figures = [phrase for phrase in rest if phrase.is_figure]
    if not first.is_figure or len(figures) < len(rest):
        return figures
    if not rest:
        return [first] if first.text[0] == "$" else []
    # A figure far to the left of the others ends a wrapped label: "net of tax of" / "$226".
    gaps = [after.right - before.right for before, after in pairwise(line.phrases)]
    return figures if gaps[0] > max(2.5 * max(gaps[1:], default=0), 12 * line.size) else [first, *figures]


def _bodies(lines: list[TextLine]) -> Iterator[tuple[int, int]]:
    """Runs of lines from one row of figures to the last that follows it without prose or new headings between."""
    first, last, edge = None, 0, 0.0
    for number, line in enumerate(lines):
        figures = _figures(line)
        if first is not None:
            far = line.y - lines[number - 1].y > 4.5 * line.size or number - last > _MOST_CAPTIONS
            if far or (not figures and _interrupts(line, edge)):
                yield first, last
                first = None
        if figures:
            edge = figures[0].right if first is None else min(edge, figures[0].right)
            first, last = number if first is None else first, number + 1
    if first is not None:
        yield first, last


def _interrupts(line: TextLine, edge: float) -> bool:
    """Prose runs across the columns, and so do the next table's headings. A row of "N/A" does neither."""
    if line.right <= edge or (len(line.phrases) == 1 and line.phrases[0].is_figure):
        return False
    beside = line.phrases[1:]
    return (
        not beside
        or line.phrases[0].right > edge
        or any(len(phrase.text) > 5 or is_year(phrase.text) for phrase in beside)
    )


def _columns(body: list[TextLine]) -> list[Phrase]:
    """The stretches that figures cover. The fullest rows lay them down, so that a stray figure joins no two."""
    columns: list[Phrase] = []
    for figures in sorted(map(_figures, body), key=len, reverse=True):
        for figure in figures:
            touched = [column for column in columns if column.overlap(figure) > 0]
            if not touched:
                columns.append(Phrase("", figure.left, figure.right))
                check_width(len(columns))
            elif len(touched) == 1:
                touched[0].left, touched[0].right = (
                    min(touched[0].left, figure.left),
                    max(touched[0].right, figure.right),
                )
    columns.sort(key=lambda column: column.left)
    # Typed tables wander. Neighbours that no row uses both of are one column.
    used = [{nearest(columns, figure) for figure in _figures(line)} for line in body]
    width = max(map(len, used))
    for index in reversed(range(1, len(columns))):
        before, column = columns[index - 1], columns[index]
        close = column.left - before.right < body[0].size
        if close and len(columns) > width and not any({index - 1, index} <= row for row in used):
            before.right = columns.pop(index).right
    return columns


def _top(lines: list[TextLine], floor: int, first: int, columns: list[Phrase]) -> int:
    """The line that the headings and captions above the first row of figures start on."""
    top, headed = first, False
    edge = columns[0].left
    for number in reversed(range(max(floor, first - _MOST_HEADINGS), first)):
        line = lines[number]
        opening = line.phrases[0]
        crosses = opening.left < edge - 6 * line.size and opening.right > edge + line.size
        crosses = crosses and (
            headed or not opening.text.startswith("(")
        )  # a scale note may be centred under the headings
        too_far = lines[number + 1].y - line.y > (2.6 if headed else 3.6) * line.size
        if too_far or (len(line.phrases) == 1 and ((crosses and headed) or _TITLE.search(opening.text))):
            break
        if crosses and opening.right > columns[0].right and len(line.phrases) == 1 and len(opening.text) > 70:
            break
        if line.right > edge - line.size and not (crosses and len(line.phrases) == 1):
            top, headed = number, True
        elif headed and (top - number > 2 or lines[number + 1].y - line.y > 1.3 * line.size):
            break
    if headed:
        return top
    # With no headings, as at the top of a page, only the captions and wrapped labels just above belong.
    while (
        top > max(floor, first - 3)
        and lines[top - 1].right < edge
        and lines[top].y - lines[top - 1].y < 1.7 * lines[top].size
    ):
        top -= 1
    return top


def _finishes_label(row: TextLine, line: TextLine, edge: float) -> bool:
    """Whether a line holds the rest of the label of a row whose figures stand at its top or its middle."""
    step = line.y - row.y
    follows_on = line.text[0].islower() or bool(_UNFINISHED.search(row.phrases[0].text.rstrip("-")))
    return line.right < edge and (step < 0.8 * line.size or (step < 1.4 * line.size and follows_on))


@dataclass
class _Row:
    last_line: TextLine
    label: list[str]
    cells: list[GridCell]


class _Table:
    def __init__(self, lines: list[TextLine], columns: list[Phrase], rules: list[Rule]) -> None:
        self._lines, self._columns, self._rules = lines, columns, rules
        self._edge = columns[0].left
        self._parts = [self._split(line) for line in lines]
        self._label_edge = max(
            [self._edge - 6 * lines[0].size, *(label[-1].right for label, _ in self._parts if label)]
        )
        steps = [below.y - above.y for above, below in pairwise(lines) if _figures(above) and _figures(below)]
        self._pitch = median(steps) if steps else 0

    def grid(self) -> Grid:
        rows: list[_Row] = []
        in_body = False
        for number, (line, (label, values)) in enumerate(zip(self._lines, self._parts, strict=True)):
            in_body = in_body or bool(_figures(line))
            cells = self._cells(values) if in_body else span_headings(line, values, self._columns, self._rules)
            above = rows[-1] if rows else None
            if above and not above.cells and (in_body or not cells) and self._wraps(above.last_line, line, label):
                above.cells = cells
            elif not (above and above.cells and in_body and not cells and self._trails(number)):
                rows.append(_Row(line, [], cells))
            rows[-1].last_line = line
            rows[-1].label += [" ".join(phrase.text for phrase in label)] if label else []
        return Grid([([GridCell(join_wrapped(row.label), 0)] if row.label else []) + row.cells for row in rows])

    def _wraps(self, above: TextLine, line: TextLine, label: list[Phrase]) -> bool:
        """Whether a line with no figures is the first part of this line's label, and not a caption over it."""
        step = line.y - above.y
        if step > 1.5 * line.size or above.text.endswith((":", "：")):
            return False
        if not label or step < 0.8 * line.size:
            return True
        first = line.words[0]
        if label[0].text in ("Basic", "Diluted"):
            return False
        if first.text.lstrip("(")[:1].islower() or re.match(r"\(\d", first.text) or _UNFINISHED.search(above.text):
            return True
        # Lines within a cell are often set closer than rows are.
        reach = self._label_edge - (8 * line.size if step < 0.9 * self._pitch else 0)
        return above.right + first.right - first.left > reach and above.bold == line.bold

    def _trails(self, number: int) -> bool:
        """Whether a line ends the label of the row above, and does not start that of the row below."""
        above, line = self._lines[number - 1 : number + 1]
        label, values = self._parts[number + 1] if number + 1 < len(self._lines) else ([], [])
        leads = bool(values) and (not label or label[0].text[0].islower()) and line.y - above.y >= 0.8 * line.size
        return _finishes_label(above, line, self._edge) and not leads

    def _split(self, line: TextLine) -> tuple[list[Phrase], list[Phrase]]:
        """A line's label, and what stands in the columns."""
        phrases = list(line.phrases)
        first = phrases[0]
        last_word = next((word for word in line.words if word.right == first.right), first)
        if (
            not first.is_figure
            and last_word.left > first.left
            and last_word.overlap(self._columns[0]) > 0
            and is_figure(last_word.text)
            and len(_figures(line)) == len(self._columns) - 1 > 0
        ):
            # A long label that runs up to its first figure
            label = first.text.removesuffix(last_word.text).rstrip(" $")
            phrases[:1] = [Phrase(label, first.left, last_word.left), last_word]
        count = sum(
            not (phrase.is_figure and phrase.overlap(self._columns[0]) > 0)
            and (phrase.right < self._edge - line.size / 2 or phrase.middle < self._edge - 3 * line.size)
            for phrase in phrases
        )
        return phrases[:count], phrases[count:]

    def _cells(self, values: list[Phrase]) -> list[GridCell]:
        return [GridCell(phrase.text, 1 + nearest(self._columns, phrase)) for phrase in values]
