"""XLSX: number formats, hidden cells, and cells that have no value."""

from decimal import Decimal
from io import BytesIO

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents.formats.number_formats import format_displayed_number
from filingloop.documents.formats.workbook import read_sheets
from filingloop.documents.numbers import read_figure
from filingloop.documents.parse import parse_filing
from tests.helpers import figures, values


def build_workbook(edit, heading="(in thousands of dollars)"):
    """Calls `edit` with the worksheet and the function that adds a format. Row 4 is free."""
    output = BytesIO()
    with xlsxwriter.Workbook(output) as workbook:
        sheet = workbook.add_worksheet("Results")
        sheet.write_column(0, 0, ["Income statement", heading])
        sheet.write_row(2, 1, ["Year ended June 30, 2025", "Year ended June 30, 2024"])
        sheet.write_row(3, 0, ["Freight", 410, 395])
        edit(sheet, workbook.add_format)
    return output.getvalue()


@pytest.mark.parametrize(
    ("heading", "number_format", "stored", "expected"),
    [
        ("(in thousands of dollars)", "#,##0,", 73_412_908, 73_412_908),
        ("$ in millions", '_($* #,##0.0,,_);_($* (#,##0.0,,);_($* "-"_)', -73_412_908, -73_412_908),
        ("$ in millions", "#,##0.0,", 73_412, 73_412_000),
        ("$ in millions", '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', 412_908, 412_908),
        ("Unaudited", "#,##0,", 73_412_908, 73_412_908),
        ("Unaudited", '$0.0"m"', 73.4, 73_400_000),
        ("单位：万元", "0\\.0,", 73_412_908, 73_412_908),
        ("(in thousands of dollars)", '#,##0", net"', 73_412, 73_412_000),
        ("(in thousands of dollars)", '0.0"%"', 24.5, Decimal("24.5")),
    ],
)
def test_a_scale_is_applied_once_and_the_stored_precision_is_kept(heading, number_format, stored, expected):
    def edit(sheet, add_format):
        sheet.write_row(4, 0, ["Sales", stored, stored], add_format({"num_format": number_format}))

    assert Decimal(values(parse_filing(build_workbook(edit, heading)))["Sales"][0]) == expected


@given(st.integers(-(10**14), 10**14), st.integers(1, 3), st.sampled_from(["#,##0", "0.0", "$#,##0.00"]))
def test_a_scaled_number_reads_back_as_stored(stored, comma_count, digits):
    text = format_displayed_number(stored, digits + "," * comma_count, {3 * comma_count})
    assert read_figure(text).value == stored


@pytest.mark.parametrize(
    "hide",
    [
        lambda sheet, add_format: sheet.set_row(4, options={"hidden": True}),
        lambda sheet, add_format: sheet.write_row(4, 0, ["Sales", 7777, 7777], add_format({"font_strikeout": True})),
        lambda sheet, add_format: sheet.write_row(4, 0, ["Sales", 7777, 7777], add_format({"num_format": ";;;"})),
        lambda sheet, add_format: sheet.write_row(4, 0, ["Sales", 7777, 7777], add_format({"font_color": "white"})),
    ],
    ids=["hidden", "struck", "empty format", "white"],
)
def test_an_invisible_row_is_left_out(hide):
    def edit(sheet, add_format):
        sheet.write_row(4, 0, ["Sales", 7777, 7777])
        sheet.write_row(5, 0, ["Sales", 820, 790], add_format({"font_color": "white", "bg_color": "navy"}))
        hide(sheet, add_format)

    document = parse_filing(build_workbook(edit))
    assert "7777" not in document.text
    assert values(document)["Sales"] == ["820000", "790000"]


def test_a_hidden_column_is_left_out():
    document = parse_filing(build_workbook(lambda sheet, _: sheet.set_column(1, 1, options={"hidden": True})))
    assert figures(document) == {"Freight": [("395000", "USD", "2023-07-01/2024-06-30")]}


@pytest.mark.parametrize("has_inline_strings", [False, True])
def test_a_struck_run_is_left_out_of_its_cell(has_inline_strings):
    def edit(sheet, add_format):
        sheet.write_rich_string(6, 0, "The fee is ", add_format({"font_strikeout": True}), "2% ", "3% a year.")

    output = BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": has_inline_strings}) as workbook:
        edit(workbook.add_worksheet(), workbook.add_format)
    assert parse_filing(output.getvalue()).text == "The fee is 3% a year."


def test_a_list_keeps_its_filtered_rows():
    [(_, rows)] = read_sheets(build_workbook(lambda sheet, _: sheet.set_row(3, options={"hidden": True})))
    assert rows[3] == ["Freight", "410", "395"]


@pytest.mark.parametrize(("cached", "cause"), [(0, "open and save"), ("", "open and save"), ("#DIV/0!", "errors")])
def test_a_formula_without_a_result_gives_no_figure_and_is_reported(cached, cause):
    def edit(sheet, _):
        sheet.write_row(4, 0, ["Sales", None, 790])
        sheet.write_formula("B5", "=2*B4", None, cached)

    document = parse_filing(build_workbook(edit))
    assert figures(document)["Sales"] == [("790000", "USD", "2023-07-01/2024-06-30")]
    assert cause in document.note
    assert "Results!B5" in document.note


def test_the_prior_year_does_not_replace_a_column_that_was_never_calculated():
    document = parse_filing(build_workbook(lambda sheet, _: sheet.write_formula("B4", "=1.1*C4")))
    assert (values(document), "open and save" in document.note) == ({}, True)


def test_a_calculated_formula_and_a_typed_zero_are_values():
    def edit(sheet, _):
        sheet.write_row(4, 0, ["Sales", None, 0])
        sheet.write_formula("B5", "=2*B4", None, 820)

    document = parse_filing(build_workbook(edit))
    assert (values(document)["Sales"], document.note) == (["820000", "0"], "")


def test_a_text_box_is_read():
    document = parse_filing(build_workbook(lambda sheet, _: sheet.insert_textbox("E2", "We employ 212 people.")))
    assert document.text.endswith("We employ 212 people.")


def test_a_superscript_run_is_not_part_of_a_cell_value():
    def edit(sheet, add_format):
        sheet.write_row(4, 0, ["Sales", 620])
        sheet.write_rich_string(4, 2, "510", add_format({"font_script": 1}), "2")

    assert values(parse_filing(build_workbook(edit)))["Sales"] == ["620000", "510000"]


@pytest.mark.parametrize("source", ["header", "sheet name", "cover sheet"])
def test_a_scale_outside_the_cells_applies(source):
    output = BytesIO()
    with xlsxwriter.Workbook(output) as workbook:
        if source == "cover sheet":
            workbook.add_worksheet().write(0, 0, "All amounts are in thousands of dollars unless otherwise stated.")
        sheet = workbook.add_worksheet("Income (USD thousands)" if source == "sheet name" else "Income")
        sheet.set_header('&LDraft&C&"Arial,Bold"&9In thousands of dollars' if source == "header" else "")
        sheet.write_row(0, 1, ["2025", "2024"])
        sheet.write_row(1, 0, ["Freight", 410, 395])
    assert values(parse_filing(output.getvalue()))["Freight"] == ["410000", "395000"]


def test_cell_comments_are_reported_as_unread():
    document = parse_filing(build_workbook(lambda sheet, _: sheet.write_comment(3, 1, "The rent is $900.")))
    assert "comments" in document.note
