"""Lists as people save them (CSV, TSV, Excel, Parquet, YAML, JSON Lines), read into rows of text."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

from filingloop.documents import limits
from filingloop.documents.text import decode, fold
from filingloop.schemas.errors import BadInput

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 30  # that may stand above the header
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_QUOTED_LINES = re.compile(r'^"[^"\n]*$', re.MULTILINE)
_KEYS = ("id", "question", "type", "concept", "document")
_COMMENT = re.compile(r"#(?! of ).*[^?]|#")
_SPELLINGS = {
    **dict.fromkeys(["questions", "question_text", "问题"], "question"),
    **dict.fromkeys(["texts", "文本"], "text"),
    **dict.fromkeys(["labels", "标签"], "label"),
    "编号": "id",
}


class Record(NamedTuple):
    place: str  # for messages: "questions.csv, row 7"
    fields: dict[str, str]

    def get(self, name: str) -> str:
        return self.fields.get(name, "")


class NoHeader(BadInput):
    """The file can be read, and lacks the column."""


def read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limits.LIST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if len(data) > limits.LIST_BYTES:
        raise BadInput(f"{path} is larger than the limit of {limits.LIST_BYTES // limits.MEGABYTE} MB")
    return data


def file_kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_records(path: Path, column: str | Sequence[str], *, bare: bool = False) -> list[Record]:
    """The rows under the header that has `column`, or the first of several that any header has.

    With `bare`, a plain list will do, and fills that column.
    """
    if not isinstance(column, str):
        for each in column:
            with suppress(NoHeader):
                return read_records(path, each, bare=bare)
        raise _no_header(path, *column)
    data, kind = read_bytes(path), file_kind(path)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(path, data, column, bare)
    if kind == ".parquet":
        return _from_parquet(path, data, column)
    text = decode(data)
    if text is None or "\0" in text:
        raise BadInput(f"{path} is not text or an XLSX workbook; save it as CSV or XLSX")
    if kind in (".yaml", ".yml"):
        return _from_items(path, _yaml_items(path, text), column)
    if kind in (".jsonl", ".ndjson", ".json"):
        return _from_items(path, _json_items(path, text, column), column)
    return _from_text(path, text, column, bare)


def column_name(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", fold(heading).strip(" \t\"'\ufeff:#"))
    return _SPELLINGS.get(name, name)


def _header_at(rows: Iterable[Sequence[str]], column: str) -> int | None:
    """A title may read "Questions" too, so the fullest row that names the column is the header."""
    top = zip(range(_TITLE_ROWS), (pair for pair in enumerate(rows) if any(pair[1])), strict=False)
    naming = [(sum(map(bool, row)) > 1, index) for _, (index, row) in top if column in map(column_name, row)]
    return min(naming, key=lambda found: not found[0])[1] if naming else None


def _from_text(path: Path, text: str, column: str, bare: bool) -> list[Record]:
    csv.field_size_limit(limits.LIST_BYTES)
    lines = re.split(r"\r\n|\r|\n", text)
    is_one_column = not bare and column_name(next(filter(None, lines), "")) == column
    for separator in "" if is_one_column else _SEPARATORS:
        top = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines[:200]]
        header = _header_at(top, column)
        if header is not None and len(top[header]) > 1:
            return _from_rows(path, _split(path, lines, header, separator), column, header + 1)
    # One column, in which a comma is just a comma
    if not bare and _header_at(([line] for line in lines), column) is None:
        raise _no_header(path, column)
    rows = (
        _split(path, lines, 0, "\0")
        if file_kind(path) == ".csv" and _QUOTED_LINES.search(text)
        else [[line] for line in lines]
    )
    cells = ["".join(row).strip() for row in rows]
    cells = [cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell for cell in cells]
    has_columns = file_kind(path) in (".csv", ".tsv") and any(
        re.match(r'[^\s"]*[,;\t|]|"[^"]*"[,;\t|]', line) for line in lines[:1] + lines[1:2]
    )
    if _header_at(([cell] for cell in cells), column) is None and (has_columns or not bare):
        raise _no_header(path, column)
    return _from_list(path, cells, column, bare)


def _split(path: Path, lines: list[str], first: int, separator: str) -> list[list[str]]:
    # Spaces after a closing quote are harmless; anything else there means that a quote was left open further up.
    text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', "\n".join(lines[first:]), flags=re.MULTILINE)
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if separator == "\t" and len({line.count("\t") for line in lines[first:] if line.strip()}) == 1:
            return [line.split("\t") for line in lines[first:]]  # many programs write TSV with no quoting
        raise BadInput(
            f"{path}, row {first + len(rows) + 1}: a quotation mark is not closed where its cell ends"
        ) from error
    return rows


def _from_workbook(path: Path, data: bytes, column: str, bare: bool) -> list[Record]:
    from filingloop.documents.formats.workbook import read_sheets

    try:
        sheets = [rows for _, rows in read_sheets(data) if any(rows)]
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise BadInput(f"{path} is not a readable XLSX workbook: {error}") from error
    for rows in sheets:
        if (header := _header_at(rows, column)) is not None:
            return _from_rows(path, rows[header:], column, header + 1)
    if bare and sheets and all(sum(map(bool, row)) < 2 for row in sheets[0]):
        return _from_list(path, ["".join(row).strip() for row in sheets[0]], column, bare)
    raise _no_header(path, column)


def _from_parquet(path: Path, data: bytes, column: str) -> list[Record]:
    import polars as pl

    try:
        frame = pl.read_parquet(data)
        lists = pl.selectors.list()
        frame = frame.with_columns(lists.cast(pl.List(pl.String), strict=False).list.join("|"))
        rows = frame.select(~pl.selectors.nested()).cast(pl.String).fill_null("")
    except pl.exceptions.PolarsError as error:
        raise BadInput(f"{path} is not a readable Parquet file") from error
    if column not in map(column_name, rows.columns):
        raise _no_header(path, column)
    return _from_rows(path, [rows.columns, *rows.iter_rows()], column, 0)


def _from_rows(path: Path, rows: Sequence[Sequence[str]], column: str, first_number: int) -> list[Record]:
    names = [column_name(heading) for heading in rows[0]]
    while names[-1] == "" and names[-2] in ("", column):
        names.pop()  # text after the question under no heading is the rest of it, cut at a comma
    if repeated := next((name for name in names if name and names.count(name) > 1), None):
        raise BadInput(f"{path}, row {first_number}: two columns are named {repeated!r}")
    records = []
    for number, row in enumerate(rows[1:], first_number + 1):
        cells = [cell.strip() for cell in row]
        if any(cells[len(names) :]):
            raise BadInput(
                f"{path}, row {number}: there are more cells than headings; put text that holds the separator in quotes"
            )
        if any(cells) and [column_name(cell) for cell in cells[:2]] != names[:2]:
            records.append(Record(f"{path}, row {number}", dict(zip(names, chain(cells, repeat("")), strict=False))))
    return records


def _from_list(path: Path, lines: list[str], column: str, bare: bool) -> list[Record]:
    """Only a list that people may type plainly has bullets and comments. In a table, "#Earnings" starts a text."""
    header = _header_at(([line] for line in lines), column)
    if header is None and column_name(next(filter(None, lines), "")) in _KEYS:
        raise _no_header(path, column)  # a table of another column, such as `id`
    start = 0 if header is None else header + 1
    return [
        Record(f"{path}, row {number}", {column: _LIST_MARK.sub("", line) if bare else line})
        for number, line in enumerate(lines[start:], start + 1)
        if line.strip(_SEPARATORS) and not (bare and _COMMENT.fullmatch(line)) and column_name(line) != column
    ]


def _yaml_items(path: Path, text: str) -> Iterator[tuple[str, object]]:
    import yaml

    class Loader(yaml.BaseLoader):
        """Makes everything text, so that the ids 007 and no stay as they were typed."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            for key, value in node.value:
                if (
                    node.flow_style
                    and value.start_mark.index == value.end_mark.index
                    and column_name(key.value) not in _KEYS
                ):
                    raise BadInput(f"{path}, row {key.start_mark.line + 1}: put text that holds a comma in quotes")
            return _mapping(path, self.construct_pairs(node, deep))

    try:
        documents = list(yaml.load_all(text, Loader))
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return _entries([entry for document in documents for entry in _listed(document)])


def _json_items(path: Path, text: str, column: str) -> Iterator[tuple[str, object]]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=partial(_mapping, path))
    between, position = re.compile(r"\s*"), 0
    line = 1
    while (start := between.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadInput(f"{path}, row {error.lineno}: this is not valid JSON ({error.msg})") from error
        line += text.count("\n", position, start)
        is_row = isinstance(value, dict) and any(
            column_name(key) == column and isinstance(each, str) for key, each in value.items()
        )
        is_whole_file = position == 0 and not text[end:].strip() and not (is_row and column != "question")
        yield from _entries(_listed(value)) if is_whole_file else [(f"row {line}", value)]
        line, position = line + text.count("\n", start, end), end


def _mapping(path: Path, pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Left to the parsers, the last of two equal keys would silently win."""
    mapping = {}
    for key, value in pairs:
        if not isinstance(key, str) or key in mapping:
            raise BadInput(f"{path}: the key {key!r:.80} is a duplicate, or is not text")
        mapping[key] = value
    return mapping


def _listed(value: object) -> list[object]:
    """A list; one under the key "questions"; a mapping from ids or topics; or a single entry."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if column_name(key) == "question":
                return _listed(inner) if isinstance(inner, list | dict) else [value]
        entries: list[object] = []
        for key, inner in value.items():
            fields = inner if isinstance(inner, dict) else {"question": inner}
            entries += inner if isinstance(inner, list) else [{"id": key, **fields}]
        return entries
    return value if isinstance(value, list) else [value] if value else []


def _entries(items: list[object]) -> Iterator[tuple[str, object]]:
    return ((f"entry {number}", item) for number, item in enumerate(items, 1))


def _from_items(path: Path, items: Iterable[tuple[str, object]], column: str) -> list[Record]:
    records = []
    for place, item in items:
        given = item if isinstance(item, dict) else {column: item}
        fields = {column_name(key): str(value).strip() for key, value in given.items() if isinstance(value, str | bool)}
        for key, value in given.items():
            if column_name(key) in _KEYS and value and isinstance(value, list | dict):
                raise BadInput(f"{path}, {place}: {key!r} must be one piece of text")
        if item:
            records.append(Record(f"{path}, {place}", fields))
    return records


def _no_header(path: Path, *columns: str) -> BadInput:
    return NoHeader(f"{path} has no column named {' or '.join(map(repr, columns))}; put a header row above its rows")
