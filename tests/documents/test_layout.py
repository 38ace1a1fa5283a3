"""Cells that are rebuilt from the positions of words, in PDF and in fixed-width text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from filingloop.documents.blocks import Grid
from filingloop.documents.formats.plain import read_plain
from filingloop.documents.parse import parse_filing
from tests.documents.pdf_builders import draw_rows
from tests.helpers import pdf, values

INCOME = [("", "2025", "2024"), ("Freight revenue", "64,210", "60,115"), ("Fuel costs", "18,870", "17,905")]
BALANCES = [("", "2025", "2024"), ("Vessels", "88,400", "91,250"), ("Cash", "7,115", "6,020"), ("Debt", "900", "850")]
INCOME_VALUES = {"Freight revenue": ["64210", "60115"], "Fuel costs": ["18870", "17905"]}


def get_labels(document):
    return [[row.label for row in table.rows] for table in document.tables]


@pytest.mark.parametrize("font", ["Times-Roman", "Courier"])
def test_thousands_separated_by_spaces_are_one_cell_beside_a_note_number(font):
    rows = [
        ("", "Note", "2025", "2024"),
        ("Sales", "3", "12 480 915", "998 040"),
        ("Materials", "12", "(7 104 220)", "- 640 118"),
        ("Dividend", "", "1 250,50", "980,25"),
    ]

    def draw(canvas):
        canvas.setFont(font, 9)
        draw_rows(canvas, rows, edges=(345, 420, 500))

    assert parse_filing(pdf(draw)).text.splitlines()[1:] == [
        "Sales | 3 | 12 480 915 | 998 040",
        "Materials | 12 | (7 104 220) | -640 118",
        "Dividend | 1 250,50 | 980,25",
    ]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(*[st.integers(-(10**10), 10**10)] * 2), min_size=2, max_size=6), st.sampled_from(" \u2009\xa0")
)
def test_fixed_width_columns_keep_their_digit_groups(amounts, space):
    rows = [[f"{amount:,}".replace(",", " ") for amount in pair] for pair in amounts]
    lines = [
        f"{'Sales':20}{a.replace(' ', space):>18}{b.replace(' ', space):>18}" for a, b in [("2025", "2024"), *rows]
    ]
    (grid,) = (block for block in read_plain("\n".join(lines)) if isinstance(block, Grid))
    assert [[cell.text for cell in row[1:]] for row in grid.rows[1:]] == rows


def test_columns_one_space_apart_are_not_digit_groups():
    text = "                2025 2024\nVessels           12  110\nCrew             410  395\nCalls            875 1020"
    assert values(parse_filing(text.encode()))["Crew"] == ["410", "395"]
    text = "               2025 2024\nCrew            410 395\nCalls           875 820"
    assert values(parse_filing(text.encode())) == {"Crew": ["410", "395"], "Calls": ["875", "820"]}


@pytest.mark.parametrize(("size", "rise"), [(6, 4), (7, 2), (5, 1.5), (8, 3)])
@pytest.mark.parametrize("mark", ["2", "(2)", "1,2"])
def test_a_raised_footnote_mark_is_not_a_digit(size, rise, mark):
    def draw(canvas):
        draw_rows(canvas, [*INCOME, ("Tolls", "64", "9")])
        canvas.setFont("Helvetica", size)
        for y in (686, 658):
            canvas.drawString(430, y + rise, mark)
            canvas.drawString(500, y + rise, mark)

    assert values(parse_filing(pdf(draw))) == INCOME_VALUES | {"Tolls": ["64", "9"]}


@pytest.mark.parametrize("offset", [(0, 0), (0.15, 0), (0.4, 0.3)])
@pytest.mark.parametrize("by_glyph", [False, True])
def test_overprinted_bold_counts_each_glyph_once(offset, by_glyph):
    text = "Toll fees still fill 11,100 accounts"

    def draw(canvas):
        x = 60
        for piece in text if by_glyph else [text]:
            for copy in range(3):
                canvas.drawString(x + copy * offset[0], 700 + copy * offset[1], piece)
            x += canvas.stringWidth(piece)

    assert parse_filing(pdf(draw)).text == text


def test_characters_overstruck_with_backspaces_count_once():
    filler = "The ferries ran on time in every month of the year. " * 6
    assert parse_filing(f"{filler}Tolls were 1\b11\b10\b0.".encode()).text.endswith("Tolls were 110.")


@pytest.mark.parametrize("angle", [90, 270])
def test_a_sideways_table_beside_more_upright_prose(angle):
    def draw(canvas):
        for index in range(6):
            canvas.drawString(60, 780 - 12 * index, "The ferries ran on time in every month of the year, and so on.")
        canvas.translate(300, 350)
        canvas.rotate(angle)
        draw_rows(canvas, INCOME, top=0, left=-200, edges=(100, 170))

    assert values(parse_filing(pdf(draw))) == INCOME_VALUES


def test_a_diagonal_watermark_stays_out_of_a_table():
    def draw(canvas):
        draw_rows(canvas, INCOME)
        canvas.translate(380, 640)
        canvas.rotate(45)
        canvas.drawString(0, 0, "DRAFT 2 FOR DISCUSSION ONLY")

    document = parse_filing(pdf(draw))
    assert values(document) == INCOME_VALUES
    assert document.text.endswith("\nDRAFT 2 FOR DISCUSSION ONLY")


@pytest.mark.parametrize("shift", [0, 7])
@pytest.mark.parametrize("is_ruled", [False, True])
def test_statements_side_by_side_are_separate_tables(shift, is_ruled):
    def draw(canvas):
        canvas.drawString(40, 725, "Income statement")
        canvas.drawString(320, 725, "Balance sheet")
        draw_rows(canvas, INCOME, left=40, edges=(220, 280))
        draw_rows(canvas, BALANCES, top=700 - shift, left=320, edges=(490, 550))
        if is_ruled:
            canvas.grid([36, 170, 225, 285], [711 - 14 * index for index in range(4)])
            canvas.grid([316, 440, 495, 555], [711 - shift - 14 * index for index in range(5)])

    document = parse_filing(pdf(draw))
    assert get_labels(document) == [["Freight revenue", "Fuel costs"], ["Vessels", "Cash", "Debt"]]
    assert document.text.index("Fuel costs") < document.text.index("Balance sheet")


def test_fixed_width_statements_side_by_side_are_separate_tables():
    rows = zip([*INCOME, ("", "", "")], BALANCES, strict=True)
    text = "\n".join("{:18}{:>9}{:>9}     {:12}{:>9}{:>9}".format(*left, *right) for left, right in rows)
    assert get_labels(parse_filing(text.encode())) == [["Freight revenue", "Fuel costs"], ["Vessels", "Cash", "Debt"]]


def test_a_text_column_between_figures_does_not_split_a_table():
    rows = [("", "Amount", "Lender", "2025"), ("Term loan", "4,000", "Harbour Bank", "310")]
    rows += [("Bond", "9,500", "Public market", "620"), ("Lease", "1,200", "Dockside Leasing", "85")]
    document = parse_filing(pdf(lambda canvas: draw_rows(canvas, rows, edges=(250, 400, 500))))
    assert get_labels(document) == [["Term loan", "Bond", "Lease"]]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["3,418,206,9", "75.20"], "3418206975.20"),
        (["418,206,975.", "20"], "418206975.20"),
        (["18,206,975.2", "0"], "18206975.20"),
        (["-", "18,206,975.20"], "-18206975.20"),
        (["-3,418,206,97", "5.20"], "-3418206975.20"),
    ],
)
def test_a_figure_that_wraps_in_a_ruled_cell_is_joined(lines, expected):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

    def draw(canvas):
        canvas.setFont("STSong-Light", 10)
        canvas.grid([60, 160, 222, 300], [714, 695, 665])
        draw_rows(canvas, [("项目", "2025年", "2024年")], left=64, edges=(218, 296))
        draw_rows(
            canvas, [("投资活动产生的", lines[0], "9,120.00"), ("现金流量净额", lines[1])], 683, 64, (219, 296), 12
        )

    assert values(parse_filing(pdf(draw))) == {"投资活动产生的现金流量净额": [expected, "9120.00"]}


def test_small_figures_beside_a_larger_line_are_not_footnote_marks():
    def draw(canvas):
        canvas.setFont("Helvetica", 7)
        draw_rows(canvas, [("", "2025", "2024"), ("Tolls", "64", "9"), ("Fares", "1,250", "980")], edges=(200, 250))
        canvas.setFont("Helvetica", 10)
        canvas.drawString(330, 684, "Notwithstanding")

    assert "Tolls | 64 | 9" in parse_filing(pdf(draw)).text


def test_a_heading_in_capitals_is_not_joined_to_the_full_line_above():
    sentence = "This report is filed separately by Summit Power Corporation and Valley Light Company."
    document = parse_filing(f"{sentence}\nSUMMIT POWER CORPORATION\n".encode())
    assert document.text == f"{sentence}\nSUMMIT POWER CORPORATION"
