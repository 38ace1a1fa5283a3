"""Tables that come as plain rows of text, with no spans: worksheets, Markdown, and tables extracted by other tools."""

from collections.abc import Iterable, Sequence

from filingloop.documents.blocks import Grid, GridCell
from filingloop.documents.dates import is_year
from filingloop.documents.limits import check_width
from filingloop.documents.numbers import is_figure
from filingloop.documents.text import squeeze


def grid_from_rows(rows: Iterable[Sequence[str]]) -> Grid:
    grid = []
    for row in rows:
        check_width(len(row))
        grid.append([GridCell(text, column) for column, raw in enumerate(row) if raw and (text := squeeze(raw))])
    return spread_headings(Grid(grid))


def spread_headings(grid: Grid) -> Grid:
    """Makes each heading span the empty cells to its right, which is what merged cells leave behind."""
    width = max((row[-1].column + 1 for row in grid.rows if row), default=0)
    for cells in grid.rows:
        if not any(is_figure(cell.text) and not is_year(cell.text) for cell in cells):
            for cell, stop in zip(cells, [*(cell.column for cell in cells[1:]), width], strict=False):
                cell.span = stop - cell.column if cell.column else 1
    return grid
