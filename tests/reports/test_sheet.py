from datetime import date
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from filingloop.reports.changes import compare
from filingloop.reports.sheet import COLUMNS, Sheet, to_frame, with_numbers, write_sheet
from filingloop.schemas.errors import BadInput
from tests.helpers import read_csv

HOSTILE = ["=1+1", "@SUM(A1)", "-2+3+cmd", "+cmd", "<r><t>x</t></r>", "{=SUM(A1)}", "https://example.com/"]
ROW = {"document": "年报.pdf", "question_id": "007", "period_end": date(2024, 12, 31), "status": "answered"}
ROWS = [ROW | {"answer": "-4.5%", "value": Decimal("-1234000000.25"), "page": 3, "evidence": text} for text in HOSTILE]


@pytest.fixture
def write(tmp_path):
    def one(name):
        write_sheet(Sheet([to_frame(ROWS[:2]), to_frame(ROWS[2:])]), tmp_path / name)
        return tmp_path / name

    return one


def test_csv_keeps_digits_and_disarms_formulas(write):
    rows = read_csv(write("sheet.csv"))
    assert list(rows[0]) == list(COLUMNS)
    assert [rows[0][name] for name in ("document", "question_id", "answer", "value")] == [
        "年报.pdf",
        "007",
        "-4.5%",
        "-1234000000.25",
    ]
    assert [row["evidence"] for row in rows] == [f"'{text}" for text in HOSTILE[:-3]] + HOSTILE[-3:]


def test_in_xlsx_text_stays_text_and_numbers_are_numbers(write):
    long = openpyxl.load_workbook(write("sheet.XLSX")).worksheets[0]
    columns = {column[0].value: column[1:] for column in long.columns}
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in columns["evidence"]] == [
        (text, "s", None) for text in HOSTILE
    ]
    assert (columns["value"][0].value, columns["question_id"][0].value) == (-1234000000.25, "007")


def test_the_wide_worksheet_has_real_numbers_in_their_units_and_no_guess(tmp_path):
    cells = {
        "loss": {"value": Decimal(-1_234_000_000), "unit": "USD"},
        "eps": {"value": Decimal("6.1"), "unit": "EUR/share"},
        "margin": {"value": Decimal("-24.1"), "unit": "%"},
        "odd": {"value": Decimal(12), "unit": '";@'},
        "=id": {"answer": "=1+1"},
        "doubt": {"status": "uncertain", "candidate": "12"},
    }
    rows = [ROW | {"question_id": name, "question": "=A1"} | cell for name, cell in cells.items()]
    other = rows[1] | {"document": "other.pdf", "question": "Another?"}
    write_sheet(Sheet([to_frame(rows[:2]), to_frame([*rows[2:], other])]), tmp_path / "sheet.xlsx")
    asked, names, first, second = (wide := openpyxl.load_workbook(tmp_path / "sheet.xlsx").active).rows
    assert [cell.value for cell in asked[4:6]] == ["=A1", "(the question differs by filing)"]
    assert [cell.value for cell in names[4:]] == list(cells)
    assert [cell.value for cell in first[4:]] == [-1_234_000_000, 6.1, pytest.approx(-0.241), 12, "=1+1", "uncertain"]
    assert [cell.number_format.split("_")[0] for cell in first[4:8]] == [
        '"$"#,##0',
        '"EUR "#,##0.00',
        "#,##0.0%",
        "#,##0",
    ]
    assert [cell.value for cell in second[4:7]] == [None, 6.1, None]
    assert "f" not in {cell.data_type for row in wide.rows for cell in row}


def test_cells_are_compared_by_their_words_or_else_by_an_id_that_the_user_gave():
    def sheet(*cells):
        rows = [ROW | {"question_id": name, "question": text, "answer": answer} for name, text, answer in cells]
        return with_numbers(to_frame(rows))

    earlier = sheet(("q1", "Who?", "a"), ("q2", "When?", "b"), ("tax", "Tax?", "c"))
    later = sheet(("q1", "Why?", "x"), ("q2", "Who?", "a"), ("tax", "Tax rate?", "d"))
    cells, shared = compare(earlier, later)
    assert (cells.select("answer_before", "answer").rows(), shared) == ([("c", "d")], 2)


def test_parquet_and_json_lines_hold_the_frame(write):
    frame = with_numbers(to_frame(ROWS))
    assert pl.read_parquet(write("new/sheet.parquet")).equals(frame)
    assert pl.read_ndjson(write("sheet.jsonl"), schema=COLUMNS).equals(frame)


def test_another_ending_is_refused(write):
    with pytest.raises(BadInput, match="must end in"):
        write("sheet.pdf")
