"""A sheet, as polars frames and as CSV, XLSX, Parquet or JSON Lines."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import polars as pl

from filingloop.documents.writing import check_writable, replacing, write_csv
from filingloop.schemas.errors import BadInput, WriteError

SheetRow = dict[str, object]

COLUMNS = pl.Schema(
    {
        **dict.fromkeys(["document", "question_id", "question", "company", "cik", "form"], pl.String),
        "period_end": pl.Date,
        **dict.fromkeys(["status", "answer"], pl.String),
        "value": pl.Float64,
        **dict.fromkeys(["unit", "period", "candidate"], pl.String),
        "confidence": pl.Float64,
        **dict.fromkeys(["page", "start", "end"], pl.Int64),
        **dict.fromkeys(["evidence", "formula", "source", "note"], pl.String),
    }
)
PART_ROWS = 5_000


class Sheet:
    """Its parts are kept on disk, so that one of any size is written in flat memory."""

    def __init__(self, parts: Iterable[pl.DataFrame]) -> None:
        self._folder = TemporaryDirectory(prefix="filingloop-sheet-")
        self._paths: list[Path] = []
        self.rows = 0
        self.tally: Counter[str] = Counter()  # of answers' statuses; or of the reasons why a text has no label
        for part in parts:
            self._paths.append(Path(self._folder.name, str(len(self._paths))))
            with _translate_write_errors(f"a temporary file in {gettempdir()}"):
                part.write_ipc(self._paths[-1], compression="lz4")
            self.rows, self.columns = self.rows + len(part), part.columns
            self.tally.update(part["status" if self.has_answers else "note"].drop_nulls())

    @property
    def has_answers(self) -> bool:
        return "status" in self.columns

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(path.read_bytes()) for path in self._paths)

    def each_row(self) -> Iterator[dict[str, Any]]:
        return (row for part in self for row in with_numbers(part).iter_rows(named=True))

    def whole(self) -> pl.DataFrame:
        return with_numbers(pl.concat(self))

    def streamed(self) -> pl.LazyFrame:
        from polars.io.plugins import register_io_source

        return register_io_source(lambda *_: map(with_numbers, self), schema=with_numbers(next(iter(self))).schema)


def note_wording(headings: dict[str, str], question_id: str, question: str) -> None:
    """For a column to each id. One id may ask each filing something else, and no wording then heads them all."""
    if headings.setdefault(question_id, question) != question:
        headings[question_id] = "(the question differs by filing)"


def to_frame(rows: Iterable[SheetRow]) -> pl.DataFrame:
    """Empty cells are null. `value` is exact decimal text until `with_numbers` or a writer takes it further."""
    columns: dict[str, list[object]] = {name: [] for name in COLUMNS}
    for row in rows:
        for name, cells in columns.items():
            cell = row.get(name)
            cells.append(
                None
                if cell is None or cell == ""
                else f"{cell:f}"
                if name == "value"
                else str(cell)
                if name == "status"
                else cell
            )
    return pl.DataFrame(columns, {**COLUMNS, "value": pl.String})


def with_numbers(sheet: pl.DataFrame) -> pl.DataFrame:
    return sheet.cast({"value": pl.Float64}) if "value" in sheet.columns else sheet


def check_sheet_path(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(f"the sheet's name must end in one of {', '.join(_WRITERS)}; {path.name!r} does not")
    check_writable(path, "sheet")


def write_sheet(sheet: Sheet, path: Path) -> None:
    check_sheet_path(path)
    with replacing(path) as partial, _translate_write_errors(path):
        _WRITERS[path.suffix.lower()](sheet, partial)


@contextmanager
def _translate_write_errors(target: object) -> Iterator[None]:
    """Polars reports some I/O errors, such as a full disk, as its own."""
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        raise WriteError.from_cause(target, error) from error


def _write_json_lines(sheet: Sheet, path: Path) -> None:
    with path.open("wb") as file:
        for part in sheet:
            with_numbers(part).write_ndjson(file)


def _write_xlsx(sheet: Sheet, path: Path) -> None:
    from filingloop.reports.workbook import write_workbook  # its library is slow to load

    write_workbook(sheet, path)


_WRITERS: dict[str, Callable[[Sheet, Path], None]] = {
    ".csv": write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": lambda sheet, path: sheet.streamed().sink_parquet(path, row_group_size=4 * PART_ROWS),
    ".jsonl": _write_json_lines,
}
