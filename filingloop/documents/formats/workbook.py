"""Excel workbooks. Each worksheet is a page."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby, takewhile
from typing import Any
from zipfile import ZipFile

import openpyxl

from filingloop.documents.blocks import Block, Paragraph, Part, Unread
from filingloop.documents.dates import UNDATED, find_dates, is_year, read_dating
from filingloop.documents.formats.images import Image, report_images
from filingloop.documents.formats.number_formats import format_displayed_number, format_stored_number
from filingloop.documents.formats.office import OfficePackage
from filingloop.documents.formats.rows import grid_from_rows
from filingloop.documents.formats.worksheet_xml import SheetDetails, TextRun, WorkbookXml
from filingloop.documents.limits import check_size, check_width
from filingloop.documents.numbers import is_figure
from filingloop.documents.scales import read_scale_note
from filingloop.documents.tables.surroundings import read_convention
from filingloop.documents.text import fold, squeeze
from filingloop.schemas.document import Profile

_MISSING_VALUE = "n/a"  # keeps the cell's row a row of figures, though it has no figure to give
_VALUELESS = object()  # stands for such a cell until the rows are formatted
_UNCALCULATED = "formulas that were never calculated have no value ({}); open and save the workbook"
_ERRORS = "cells with errors have no value ({}); open the workbook, correct them and save it"


def read_sheets(data: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    """Yields the name and the rows of each visible worksheet, as stored: a list keeps the rows that a filter hides."""
    for sheet in _open_sheets(data):
        yield sheet.title, [_trimmed([_format_stored_cell(cell) for cell in cells]) for cells in sheet.iter_rows()]


def _open_sheets(data: bytes) -> Iterator[Any]:
    with ZipFile(BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        for sheet in openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # the stated size is often wrong, in both directions
                yield sheet


def _trimmed(row: list[str]) -> list[str]:
    while row and not row[-1].strip():
        row.pop()
    check_width(len(row))
    return row


def read_workbook(data: bytes, package: OfficePackage, main_part: str) -> Iterator[Block]:
    return report_images(_read_blocks(data, WorkbookXml(package, main_part)), reports_all=True)


def _read_blocks(data: bytes, workbook_xml: WorkbookXml) -> Iterator[Block | Image]:
    stated: dict[str, str] = {}
    valueless_cells: dict[str, list[str]] = {_UNCALCULATED: [], _ERRORS: []}
    conventions: list[str] = []  # notes such as "All amounts are in thousands", from a sheet that has no table
    for sheet in _open_sheets(data):
        yield Part(sheet.title)
        details = workbook_xml.read_details(sheet.title)
        rows = _read_displayed_rows(sheet, details, valueless_cells, [*details.margin_texts, sheet.title, *conventions])
        if not any(is_figure(text) and not is_year(text) for row in rows for text in row):
            conventions[:0] = [text for row in rows for text in row if read_convention([Paragraph(text)])]
        stated = {row[0]: squeeze(row[1]) for row in rows if len(row) > 1} | stated
        for is_table, run in _stretches(rows):
            if is_table:
                yield grid_from_rows(run)
            else:
                yield from (Paragraph(text, heading=len(text) < 130) for row in run if (text := squeeze(row[0])))
        yield from details.drawn_blocks
    for message, references in valueless_cells.items():
        if references:
            remainder = f" and {len(references) - 3} more" if len(references) > 3 else ""
            yield Unread(message.format(", ".join(references[:3]) + remainder))
    # The cover sheet of the workbook that EDGAR makes of every filing
    yield Profile(
        company=stated.get("Entity Registrant Name", ""),
        cik=stated.get("Entity Central Index Key", ""),
        form=stated.get("Document Type", ""),
        period_end=next(find_dates(fold(stated.get("Document Period End Date", ""))), None),
    )


def _stretches(rows: list[list[str]]) -> Iterator[tuple[bool, list[list[str]]]]:
    """Titles and tables in turn. A worksheet may hold several, parted by empty rows."""
    table: list[list[str]] = []
    for filled, group in groupby(rows, key=bool):
        block = list(group) if filled else []
        titles = list(takewhile(lambda row: len(row) == 1, block))
        body = block[len(titles) :]
        if table and not (body and (not body[0][0].strip() or all(map(_is_period, body[0][1:])))):
            table += block  # the same table, after a gap
        elif block:
            yield from [(True, table)] if table else []
            yield False, titles
            table = body
    if table:
        yield True, table


def _is_period(cell: str) -> bool:
    return not cell.strip() or read_dating(cell) != UNDATED


def _read_displayed_rows(
    sheet: Any, details: SheetDetails, valueless_cells: dict[str, list[str]], outer_texts: list[str]
) -> list[list[str]]:
    """Returns the text of the visible cells. Adds those that lack a value to `valueless_cells`, by message.

    If no cell states a scale, the first of `outer_texts` that does is prepended as a row.
    """
    rows: list[list[Any]] = []  # a number stays a cell until the scales that the headings state are known
    for row_number, cells in enumerate(sheet.iter_rows(), 1):
        if row_number in details.hidden_rows:
            continue
        rows.append([])
        for column, cell in enumerate(cells, 1):
            if column in details.hidden_columns:
                continue
            is_uncalculated = (row_number, column) in details.uncalculated_cells
            if is_uncalculated or cell.data_type == "e":
                valueless_cells[_UNCALCULATED if is_uncalculated else _ERRORS].append(
                    f"{sheet.title}!{cell.coordinate}"
                )
                rows[-1].append(_VALUELESS)
            elif cell.value is None or _is_invisible(cell, details):
                rows[-1].append("")
            elif runs := details.rich_text.get((row_number, column)):
                rows[-1].append(_join_unstruck_runs(runs, bool(cell.font.strike)))
            elif cell.font.strike:
                rows[-1].append("")
            else:
                rows[-1].append(cell if _is_number(cell) else _format_stored_cell(cell))
        while rows[-1] and not rows[-1][-1]:
            rows[-1].pop()
    _withhold_other_periods(rows)
    texts = {value for row in rows for value in row if isinstance(value, str) and len(value) < 200}
    stated_scales = {scale for text in texts if (scale := read_scale_note(text).amounts)}
    if rows and all(read_scale_note(text).amounts is None for text in texts):
        for text in outer_texts:
            if scale := read_scale_note(text).amounts:
                rows.insert(0, [text])
                stated_scales.add(scale)
                break

    def format_cell(cell: Any) -> str:
        if cell is _VALUELESS:
            return _MISSING_VALUE
        return cell if isinstance(cell, str) else format_displayed_number(cell.value, cell.number_format, stated_scales)

    return [_trimmed(list(map(format_cell, row))) for row in rows]


def _withhold_other_periods(rows: list[list[Any]]) -> None:
    """If a period's column has no value at all, the latest period that has values would be taken for the current."""

    def is_amount(cell: Any) -> bool:
        return cell is not _VALUELESS and not isinstance(cell, str) and not is_year(str(cell.value))

    for index in {index for row in rows for index, cell in enumerate(row) if cell is _VALUELESS}:
        column = [row[index] for row in rows if index < len(row) and row[index] is not _VALUELESS]
        headings = (cell if isinstance(cell, str) else str(cell.value) for cell in column)
        if any(map(is_amount, column)) or not any(read_dating(heading).names_year for heading in headings):
            continue
        for row in rows:
            if index < len(row) and row[index] is _VALUELESS:
                row[:] = [_VALUELESS if is_amount(cell) else cell for cell in row]


def _is_invisible(cell: Any, details: SheetDetails) -> bool:
    """Whether the number format is empty, or the font has the colour of the background."""
    if cell.number_format == ";;;":
        return True
    color = cell.font.color
    if color is None or details.has_indirect_fills or cell.fill.fill_type not in (None, "solid"):
        return False
    if cell.fill.fill_type == "solid":
        return color.value == cell.fill.fgColor.value and color == cell.fill.fgColor
    return (color.type, color.value, color.tint) in (("rgb", "FFFFFFFF", 0), ("rgb", "00FFFFFF", 0), ("theme", 0, 0))


def _join_unstruck_runs(runs: list[TextRun], is_cell_struck: bool) -> str:
    return "".join(run.text for run in runs if not (is_cell_struck if run.is_struck is None else run.is_struck))


def _is_number(cell: Any) -> bool:
    return isinstance(cell.value, int | float) and not isinstance(cell.value, bool)


def _format_stored_cell(cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.is_date:
        return str(cell.value).removesuffix(" 00:00:00")
    return format_stored_number(cell.value, cell.number_format) if _is_number(cell) else str(cell.value)
