"""An HTML table while it is being read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from filingloop.documents import limits
from filingloop.documents.blocks import Grid, GridCell, Paragraph, join_cells
from filingloop.documents.formats.images import Image
from filingloop.documents.formats.rows import spread_headings
from filingloop.documents.formats.text_box import Content, TextBox


@dataclass(slots=True)
class HtmlTable:
    """Each cell collects blocks, since tables used for layout hold whole pages."""

    rows: list[list[tuple[GridCell, list[Content]]]] = field(default_factory=list)
    column: int = 0
    taken_until: dict[int, int] = field(default_factory=dict)  # columns that a cell above reaches down into

    def add_row(self) -> None:
        self.rows.append([])
        self.column = 0

    def place(self, attributes: Mapping[str, str]) -> GridCell:
        if not self.rows:
            self.add_row()
        while self.taken_until and self.taken_until.get(self.column, 0) >= len(self.rows):
            self.column += 1
        cell = GridCell("", self.column, _span(attributes.get("colspan")), _span(attributes.get("rowspan")))
        self.column += cell.span
        limits.check_width(self.column)
        if cell.rows > 1:
            self.taken_until.update(dict.fromkeys(range(cell.column, self.column), len(self.rows) + cell.rows - 1))
        return cell

    def blocks(self) -> list[Content]:
        contents = [block for row in self.rows for _, blocks in row for block in blocks]
        if all(len(row) < 2 for row in self.rows) or not all(map(_is_cell_content, contents)):
            return contents
        rows = [[_filled(cell, blocks) for cell, blocks in row] for row in self.rows]
        images = [block for block in contents if isinstance(block, Image)]
        is_full = len(set(map(len, rows))) == 1
        if is_full and all(cell.span == cell.rows == 1 for row in rows for cell in row):  # as a program writes a grid
            return [spread_headings(Grid([[cell for cell in row if cell.text] for row in rows])), *images]
        return [Grid(rows), *images]


def _is_cell_content(block: Content) -> bool:
    return isinstance(block, Paragraph | TextBox | Image)


def _filled(cell: GridCell, blocks: list[Content]) -> GridCell:
    paragraphs = []
    for block in blocks:
        if isinstance(block, Paragraph):
            paragraphs.append(block)
        elif isinstance(block, TextBox):
            paragraphs += block.paragraphs
    cell.text, cell.facts = join_cells(paragraphs, " ")
    return cell


@lru_cache(maxsize=256)
def _span(attribute: str | None) -> int:
    digits = re.match(r"\s*(\d{1,6})", attribute or "")
    return max(int(digits[1]), 1) if digits else 1
