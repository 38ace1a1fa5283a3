import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import figures, pdf, values


def rows(canvas, top, lines, edges=(430, 500)):
    for number, (label, *cells) in enumerate(lines):
        canvas.drawString(60, top - 13 * number, label)
        for edge, cell in zip(edges, cells, strict=False):
            canvas.drawRightString(edge, top - 13 * number, cell)


def statement(canvas):
    canvas.drawCentredString(300, 720, "Consolidated Statements of Income")
    canvas.drawCentredString(300, 707, "(In thousands)")
    canvas.drawCentredString(445, 685, "Year ended June 30,")
    canvas.line(390, 682, 500, 682)
    lines = [
        ("", "2024", "2023"),
        ("Revenue", "$ 9,100", "$ 8,250"),
        ("Depreciation of property and",),
        ("equipment", "(410)", "(395)"),
    ]
    rows(canvas, 671, lines)


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (40, 60), 200)), 0, 0, 595, 842)


def test_a_table_is_rebuilt_from_positions():
    assert figures(parse_filing(pdf(statement))) == {
        "Revenue": [("9100000", "USD", "2023-07-01/2024-06-30"), ("8250000", "USD", "2022-07-01/2023-06-30")],
        "Depreciation of property and equipment": [
            ("-410000", "USD", "2023-07-01/2024-06-30"),
            ("-395000", "USD", "2022-07-01/2023-06-30"),
        ],
    }


def test_close_columns_stay_apart():
    lines = [("", "2024", "2023"), ("Revenue", "119,100", "118,250"), ("Costs", "100,410", "100,395")]
    document = parse_filing(pdf(lambda canvas: rows(canvas, 700, lines, edges=(430, 470))))
    assert values(document) == {"Revenue": ["119100", "118250"], "Costs": ["100410", "100395"]}


def test_a_table_runs_over_a_page_past_its_headers_and_footers():
    def page(number, draw):
        def whole(canvas):
            canvas.drawString(60, 810, "Lantern Works annual report")
            canvas.drawCentredString(300, 30, f"Page {number} of 3")
            draw(canvas)

        return whole

    rest = [("Income taxes", "(1,020)", "(990)"), ("Net income", "7,670", "6,865")]
    pages = [
        lambda canvas: canvas.drawString(60, 700, "We make lamps."),
        statement,
        lambda canvas: rows(canvas, 740, rest),
    ]
    document = parse_filing(pdf(*(page(number, draw) for number, draw in enumerate(pages, 1))))
    assert figures(document)["Net income"][1][::2] == ("6865000", "2022-07-01/2023-06-30")
    assert document.page_at(document.text.index("Net income")) == 3
    assert document.text.count("Lantern Works") == 1
    assert "Page" not in document.text


def test_a_sideways_page():
    def sideways(canvas):
        canvas.translate(800, 100)
        canvas.rotate(90)
        canvas.translate(0, -100)
        statement(canvas)

    assert values(parse_filing(pdf(sideways, pagesize=(842, 842))))["Revenue"] == ["9100000", "8250000"]


def test_a_ruled_table_in_chinese_with_a_wrapped_label():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

    def draw(canvas):
        canvas.setFont("STSong-Light", 10)
        canvas.drawString(380, 710, "单位：万元")
        canvas.grid([60, 180, 320, 460], [700, 680, 640, 620])
        texts = [
            (65, 686, "项目"),
            (230, 686, "2023年"),
            (370, 686, "2022年"),
            (65, 664, "归属于上市公司股东的"),
            (65, 648, "净利润"),
        ]
        texts += [
            (270, 656, "1,200.50"),
            (410, 656, "-980.00"),
            (65, 626, "营业收入"),
            (270, 626, "9,000.00"),
            (410, 626, "8,000.00"),
        ]
        for text in texts:
            canvas.drawString(*text)

    assert values(parse_filing(pdf(draw))) == {
        "归属于上市公司股东的净利润": ["12005000", "-9800000"],
        "营业收入": ["90000000", "80000000"],
    }


def test_two_columns_of_prose_are_read_in_turn():
    def draw(canvas):
        for number in range(4):
            canvas.drawString(60, 700 - 12 * number, "the left column runs on and on down the whole page")
            canvas.drawString(310, 700 - 12 * number, "the right column waits until the other one has ended")

    text = parse_filing(pdf(draw)).text
    assert text.rindex("left") < text.index("right")


def test_an_empty_password_is_no_obstacle_but_a_real_one_is():
    assert values(parse_filing(pdf(statement, encrypt=StandardEncryption("", "owner"))))["Revenue"][0] == "9100000"
    with pytest.raises(UnreadableFiling, match="password"):
        parse_filing(pdf(statement, encrypt=StandardEncryption("secret")))


def test_scanned_pages_are_reported():
    assert parse_filing(pdf(statement, scan, lambda canvas: None)).note == "no text could be read on page 2"
    with pytest.raises(UnreadableFiling, match="scan"):
        parse_filing(pdf(scan, scan))


def test_a_pdf_that_is_cut_short_is_refused():
    with pytest.raises(UnreadableFiling, match="cut short"):
        parse_filing(pdf(statement, statement)[:-300])
