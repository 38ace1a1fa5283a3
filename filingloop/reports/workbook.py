"""A sheet as an Excel workbook: the long worksheet with its evidence, and for answers a wide one to work in."""

import math
import re
import traceback
from collections.abc import Mapping
from contextlib import closing
from decimal import Decimal
from functools import cache
from io import BytesIO
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xlsxwriter
from msgspec.structs import asdict
from xlsxwriter.exceptions import FileCreateError

from filingloop.reports.sheet import Sheet, note_wording
from filingloop.schemas.answer import SHEET_MARK, Answer, Status
from filingloop.schemas.errors import FilingloopError

Row = Mapping[str, Any]

LONG, WIDE = "answers", "by filing"
EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_574, 16_384  # rows under the headings
_ABOUT = {"document": 300, "company": 220, "form": 70, "period_end": 100}  # and their widths, in pixels
_WORDY = ("document", "question", "evidence", "text")
_FORMATS = {"confidence": "0.00", "period_end": "yyyy-mm-dd"}
_SHADES = {
    Status.UNCERTAIN: (("bg_color", "#FFF2CC"), ("italic", True)),
    Status.NO_ANSWER: (("font_color", "#808080"), ("italic", True)),
    Status.FAILED: (("bg_color", "#F8D7DA"), ("italic", True)),
}
_HEADING = (("bold", True), ("bg_color", "#1F3550"), ("font_color", "#FFFFFF"))
_CURRENCY = re.compile(r"([A-Z]{3})(/share)?")


def write_workbook(sheet: Sheet, path: Path) -> None:
    """The long worksheet comes first, for programs. The workbook opens at the wide one, for people."""
    if sheet.rows > EXCEL_ROWS:
        raise FilingloopError(
            f"a worksheet holds {EXCEL_ROWS:,} rows and this sheet has {sheet.rows:,}; export it as CSV or Parquet"
        )
    # After a failed write, XlsxWriter leaves its temporary files behind and its ZipFile open. That would raise again
    # when it is collected, so the workbook is zipped in memory.
    buffer = BytesIO()
    with TemporaryDirectory(prefix="filingloop-xlsx-") as directory:
        workbook = xlsxwriter.Workbook(buffer, {"constant_memory": True, "use_zip64": True, "tmpdir": directory})
        workbook.set_properties({"subject": SHEET_MARK})
        writer = _Writer(workbook)
        writer.long(sheet)
        if sheet.has_answers:
            writer.wide(sheet)
        try:
            workbook.close()
        except FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)  # which closes the ZipFile while `buffer` is open
            raise cause from None
    path.write_bytes(buffer.getbuffer())


class _Writer:
    def __init__(self, workbook: xlsxwriter.Workbook) -> None:
        self._workbook = workbook
        self._style = cache(lambda *settings: workbook.add_format(dict(settings)))

    def long(self, sheet: Sheet) -> None:
        worksheet = self._worksheet(LONG)
        for column, name in enumerate(sheet.columns):
            worksheet.set_column_pixels(column, column, 360 if name in _WORDY else 150 if name == "value" else 120)
        worksheet.write_row(0, 0, sheet.columns, self._style(*_HEADING))
        worksheet.freeze_panes(1, 1 + sheet.has_answers)
        worksheet.autofilter(0, 0, sheet.rows, len(sheet.columns) - 1)
        for number, row in enumerate(sheet.each_row(), 1):
            for column, (name, cell) in enumerate(row.items()):
                if cell is not None:
                    pattern = _digits(cell) if name == "value" else _FORMATS.get(name, "General")
                    shade = _SHADES.get(cell, ()) if name == "status" else ()
                    worksheet.write(number, column, cell, self._style(("num_format", pattern), *shade))

    def wide(self, sheet: Sheet) -> None:
        questions: dict[str, str] = {}
        for part in sheet:
            for name, text in part.select("question_id", "question").unique(maintain_order=True).iter_rows():
                note_wording(questions, name, text)
        if (last := len(_ABOUT) + len(questions) - 1) >= _EXCEL_COLUMNS:
            return
        worksheet, columns = self._worksheet(WIDE), {name: at for at, name in enumerate(questions, len(_ABOUT))}
        for column, width in enumerate([*_ABOUT.values(), *[170] * len(questions)]):
            worksheet.set_column_pixels(column, column, width)
        worksheet.set_row_pixels(0, 72)
        wrapped = self._style(("text_wrap", True), ("valign", "bottom"), ("font_size", 9), ("font_color", "#555555"))
        worksheet.write_row(0, 0, [f"Evidence and corrections: the worksheet “{LONG}”"], wrapped)
        worksheet.write_row(0, len(_ABOUT), questions.values(), wrapped)
        worksheet.write_row(1, 0, [*_ABOUT, *questions], self._style(*_HEADING))
        number = 1
        for number, (_, own) in enumerate(groupby(sheet.each_row(), itemgetter("document")), 2):
            rows = list(own)
            for column, name in enumerate(_ABOUT):
                worksheet.write(number, column, rows[0][name], self._style(("num_format", _FORMATS.get(name, "@"))))
            for row in rows:
                cell = _wide_cell(row)
                look = (("num_format", _with_unit(row)),) if isinstance(cell, float) else ()
                worksheet.write(
                    number, columns[row["question_id"]], cell, self._style(*_SHADES.get(row["status"], look))
                )
        worksheet.freeze_panes(2, 1)
        worksheet.autofilter(1, 0, number, last)
        worksheet.activate()

    def _worksheet(self, name: str) -> Any:
        worksheet = self._workbook.add_worksheet(name)
        worksheet.add_write_handler(str, _write_text)
        return worksheet


def _write_text(worksheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Left alone, the writer takes "=...", "{=...}" and "http://..." for formulas and links, and "<r>..." for XML."""
    if text.startswith("<r>"):
        return worksheet.write_rich_string(row, column, "<", text[1:2], text[2:], *filter(None, [style]))
    return worksheet.write_string(row, column, text, style)


def _wide_cell(row: Row) -> float | str:
    """A guess is never shown, so that nobody sums it. Excel holds a percentage as a fraction."""
    if row["status"] != Status.ANSWERED:
        return str(row["status"]).replace("_", " ")
    if row["value"] is None:
        return str(row["answer"] or "")
    return float(row["value"]) / (100 if row["unit"] == "%" else 1)


def _digits(value: float, least: int = 0) -> str:
    """A format that shows all of its places."""
    places = max(len(f"{Decimal(f'{value:.15g}'):f}".partition(".")[2]), least)
    return "#,##0" + ("." + "0" * places) * bool(places)


def _with_unit(row: Row) -> str:
    value = row["value"]
    if row["unit"] == "%":
        return _digits(round(value, 2) if row["formula"] and abs(value) >= 0.1 else value, 1) + "%"
    if not (currency := _CURRENCY.fullmatch(row["unit"] or "")):
        return _digits(value)
    digits = ('"$"' if currency[1] == "USD" else f'"{currency[1]} "') + _digits(
        value, 2 * bool(currency[2] or value % 1)
    )
    return f"{digits}_);[Red]({digits})"


def read_wide(path: Path) -> dict[tuple[object, object], object]:
    """The wide worksheet's cells that are not empty, by document and question id."""
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        lines = list(workbook[WIDE].iter_rows(values_only=True)) if WIDE in workbook else []
    names = next((line for line in lines if line[:1] == ("document",)), ())
    cells = ((line[0], name, cell) for line in lines for name, cell in zip(names, line, strict=False))
    return {(document, name): cell for document, name, cell in cells if cell is not None}


def shows(cell: object, answer: Answer) -> bool:
    """Whether a cell of the wide worksheet is what was written for this answer."""
    if isinstance(written := _wide_cell(asdict(answer)), float):
        return isinstance(cell, int | float) and math.isclose(cell, written, rel_tol=1e-12)
    return str(cell).split() == written.split()
