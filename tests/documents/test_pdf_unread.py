"""Content of a PDF that is not read is reported, and form fields and typed annotations are read."""

from io import BytesIO

import numpy as np
import pypdfium2 as pdfium
import pytest
from matplotlib.textpath import TextPath
from PIL import Image, ImageFilter
from reportlab.lib.utils import ImageReader

from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.documents.pdf_builders import build_raw_pdf, draw_rows, format_stream, format_text, rasterise
from tests.helpers import pdf, values

PAGE_1 = "no text could be read on page 1"
ROWS = [
    ("In thousands of dollars", "2025", "2024"),
    ("Freight revenue", "64,210", "60,115"),
    ("Fuel costs", "18,870", "17,905"),
    ("Operating income", "45,340", "42,210"),
]
PROSE = "Tidewell Ferries carried more passengers between the islands this year than in any other year."


def draw_prose(canvas):
    for index in range(8):
        canvas.drawString(60, 780 - 12 * index, PROSE)


def read_note(draw):
    return parse_filing(pdf(lambda canvas: (draw_prose(canvas), draw(canvas)))).note


@pytest.mark.parametrize("strip_count", [1, 20])
def test_a_scan_with_a_stamp_is_reported(strip_count):
    image = rasterise(lambda canvas: (draw_prose(canvas), draw_rows(canvas, ROWS, top=600))).rotate(
        2, fillcolor="white"
    )

    def draw(canvas):
        for index in range(strip_count):
            strip = image.crop((0, index * 1684 // strip_count, 1190, (index + 1) * 1684 // strip_count))
            canvas.drawImage(ImageReader(strip), 0, 842 - (index + 1) * 842 / strip_count, 595, 842 / strip_count)
        for y in range(830, 760, -10):
            canvas.drawString(60, y, "Case 4:25-cv-00117 Document 12-3 Filed 03/04/25 Page 7 of 31")

    assert parse_filing(pdf(draw)).note == PAGE_1


@pytest.mark.parametrize("is_ruled", [False, True])
def test_a_statement_pasted_as_an_image_is_reported(is_ruled):
    def draw_statement(canvas):
        draw_rows(canvas, ROWS, top=70, left=12, edges=(280, 350), pitch=18)
        canvas.line(230, 30, 350, 30)
        if is_ruled:
            canvas.grid([8, 220, 290, 355], [84, 66, 48, 30, 12])

    image = rasterise(draw_statement, (360, 90))
    assert read_note(lambda canvas: canvas.drawImage(ImageReader(image), 60, 400, 360, 90)) == PAGE_1


def test_text_drawn_as_outlines_is_reported():
    def draw(canvas):
        for index, row in enumerate(ROWS):
            path = canvas.beginPath()
            for first, *points in TextPath((60, 500 - 14 * index), "    ".join(row), size=10).to_polygons():
                path.moveTo(*first)
                for point in points:
                    path.lineTo(*point)
            canvas.drawPath(path, stroke=0, fill=1)

    assert read_note(draw) == PAGE_1


def test_a_logo_a_photograph_and_a_chart_are_not_reported():
    def draw_chart(canvas):
        canvas.drawCentredString(150, 180, "Passengers carried, in thousands")
        for index, height in enumerate((60, 95, 80, 130)):
            canvas.rect(30 + 65 * index, 30, 35, height, fill=1)
            canvas.drawString(35 + 65 * index, 15, str(2022 + index))
            canvas.drawString(35 + 65 * index, 35 + height, f"{height}.0")

    noise = np.random.default_rng(0).integers(0, 255, (12, 12, 3), np.uint8)
    photograph = ImageReader(Image.fromarray(noise).resize((300, 300)).filter(ImageFilter.SMOOTH))

    def draw(canvas):
        canvas.drawImage(
            ImageReader(rasterise(lambda logo: logo.drawString(5, 10, "TIDEWELL FERRIES"), (120, 30))), 60, 800, 120, 30
        )
        canvas.drawImage(ImageReader(rasterise(draw_chart, (300, 200))), 60, 450, 300, 200)
        canvas.drawImage(photograph, 60, 60, 400, 300)

    def draw_cover(canvas):
        canvas.drawImage(photograph, 0, 0, 595, 842)

    assert parse_filing(pdf(draw_cover, lambda canvas: (draw_prose(canvas), draw(canvas)))).note == ""


@pytest.mark.parametrize("text", [PROSE, "64,210 60,115"])
def test_a_font_without_a_unicode_map_is_reported_and_the_rest_is_read(text):
    glyph_indices = "".join(f"{ord(character) - 29:04x}" for character in text)
    font = (
        "<< /Type /Font /Subtype /Type0 /BaseFont /Subset /Encoding /Identity-H /DescendantFonts [<< /Type /Font "
        "/Subtype /CIDFontType2 /BaseFont /Subset /DW 500 "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>] >>"
    )
    content = f"BT /Missing 10 Tf 60 750 Td (Annual report) Tj ET BT /F1 10 Tf 60 700 Td <{glyph_indices}> Tj ET"
    document = parse_filing(build_raw_pdf(content, font=font))
    assert document.text == "Annual report"
    assert "Unicode map" in document.note


def test_a_font_whose_map_is_wrong_is_reported():
    shifted = "".join(chr(ord(character) - 29) if character.islower() else character for character in PROSE)
    with pytest.raises(UnreadableFiling, match="Unicode map"):
        parse_filing(pdf(lambda canvas: [canvas.drawString(60, y, shifted) for y in (700, 688, 676)]))


def test_a_dynamic_xfa_form_fails():
    data = build_raw_pdf(
        format_text("Please wait..."),
        format_stream("<xdp/>"),
        catalog="/NeedsRendering true /AcroForm << /Fields [] /XFA 6 0 R >>",
    )
    with pytest.raises(UnreadableFiling, match="XFA"):
        parse_filing(data)


@pytest.mark.parametrize(("name", "is_reported"), [("accounts.pdf", True), ("press.joboptions", False)])
def test_the_documents_of_a_portfolio_are_reported(name, is_reported):
    output = BytesIO()
    with pdfium.PdfDocument(pdf(draw_prose)) as document:
        document.new_attachment(name).set_data(b"content")
        document.save(output)
    assert (name in parse_filing(output.getvalue()).note) == is_reported


def test_form_fields_fill_a_table():
    def draw(canvas):
        draw_rows(canvas, [ROWS[0], ("Freight revenue",), ("Fuel costs",)], pitch=20)
        for y, row in zip((676, 656), ROWS[1:3], strict=True):
            for x, value in zip((372, 442), row[1:], strict=True):
                canvas.acroForm.textfield(name=f"{x}-{y}", value=value, x=x, y=y, width=60, height=15, fontSize=9)

    assert values(parse_filing(pdf(draw))) == {
        "Freight revenue": ["64210000", "60115000"],
        "Fuel costs": ["18870000", "17905000"],
    }


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("/Subtype /Widget /Parent 7 0 R", "Rate: 4.5%"),
        ("/Subtype /Widget /FT /Tx /T (a) /V (4.5%) /F 2", "Rate:"),
        ("/Subtype /Widget /FT /Tx /T (a) /V (secret) /Ff 8192", "Rate:"),
        ("/Subtype /Widget /FT /Tx /T (a) /V (0.045) /AA << /F 9 0 R >> /AP << /N 8 0 R >>", "Rate: 4.5%"),
        ("/Subtype /Widget /FT /Ch /Ff 131072 /T (a) /V (2) /Opt [[(1) (Fixed)] [(2) (Floating)]]", "Rate: Floating"),
        ("/Subtype /Widget /FT /Btn /T (a) /V /Yes /AS /Yes /AP << /N << /Yes 8 0 R >> >>", "Rate: ☒"),
        ("/Subtype /Widget /FT /Btn /T (a) /V /Off /AS /Off /AP << /N << /Yes 8 0 R >> >>", "Rate: ☐"),
        ("/Subtype /FreeText /Contents (4.5% a year)", "Rate: 4.5% a year"),
        ("/Subtype /FreeText /Contents (4.5% a year) /F 32", "Rate:"),
        ("/Subtype /Text /Contents (Ask for 3%)", "Rate:"),
    ],
)
def test_fields_and_typed_annotations_give_the_text_that_they_show(entries, expected):
    data = build_raw_pdf(
        format_text("Rate:"),
        f"<< /Type /Annot /Rect [88 696 200 710] {entries} >>",
        "<< /FT /Tx /T (rate) /V (4.5%) /Kids [6 0 R] >>",
        format_stream(format_text("4.5%", 2, 3), "/Subtype /Form /BBox [0 0 112 14]"),
        "<< /S /JavaScript /JS (AFPercent_Format\\(1, 0\\);) >>",
        page="/Annots [6 0 R]",
    )
    assert parse_filing(data).text == expected


def test_a_field_replaces_the_underscores_of_its_blank():
    field = "<< /Subtype /Widget /FT /Tx /T (fee) /V ($73,500) /Rect [106 696 164 710] >>"
    data = build_raw_pdf(format_text("The fee is __________ a year."), page=f"/Annots [{field}]")
    assert parse_filing(data).text == "The fee is $73,500 a year."


def test_a_field_under_a_black_annotation_is_omitted():
    field = "<< /Subtype /Widget /FT /Tx /T (fee) /V ($73,500) /Rect [106 696 164 710] >>"
    cover = "<< /Subtype /Square /IC [0 0 0] /Rect [105 695 165 711] >>"
    assert (
        parse_filing(build_raw_pdf(format_text("The fee is"), page=f"/Annots [{field} {cover}]")).text == "The fee is"
    )


def test_a_skewed_scan_on_part_of_a_text_page_is_reported():
    image = rasterise(draw_prose).crop((80, 80, 1100, 340)).rotate(2, fillcolor="white")
    assert read_note(lambda canvas: canvas.drawImage(ImageReader(image), 40, 300, 510, 130)) == PAGE_1
