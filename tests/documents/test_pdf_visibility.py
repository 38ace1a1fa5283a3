"""The text of a PDF is what a viewer shows."""

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from filingloop.documents.parse import parse_filing
from tests.documents.pdf_builders import build_raw_pdf, draw_rows, format_stream, format_text, rasterise
from tests.helpers import pdf, values

SENTENCE = "The annual fee is $73,500 in advance."
WITHOUT_FEE = "The annual fee is in advance."
FEE_LEFT = 60 + pdfmetrics.stringWidth("The annual fee is ", "Helvetica", 10)
FEE_WIDTH = pdfmetrics.stringWidth("$73,500", "Helvetica", 10)
FEE_BOX = (FEE_LEFT - 1, 697, FEE_WIDTH + 2, 12)
FEE_RECT = f"[{FEE_LEFT - 1} 697 {FEE_LEFT + FEE_WIDTH + 1} 709]"
ROWS = [("", "2025", "2024"), ("Freight revenue", "64,210", "60,115"), ("Fuel costs", "18,870", "17,905")]


def read_sentence(after=lambda canvas: None, before=lambda canvas: None):
    def draw(canvas):
        canvas.saveState()
        before(canvas)
        canvas.restoreState()
        canvas.drawString(60, 700, SENTENCE)
        after(canvas)

    return parse_filing(pdf(draw)).text


def fill_box(canvas, colour="black", alpha=1, box=FEE_BOX):
    canvas.setFillColor(colour, alpha)
    canvas.rect(*box, stroke=0, fill=1)
    canvas.setFillColor("black", 1)


def draw_marker_stroke(canvas):
    canvas.setLineWidth(12)
    canvas.line(FEE_LEFT - 1, 703, FEE_LEFT + FEE_WIDTH + 1, 703)


def draw_patch_in_form(canvas):
    canvas.beginForm("patch")
    fill_box(canvas, box=(0, 0, FEE_BOX[2] / 2, 6))
    canvas.endForm()
    canvas.translate(*FEE_BOX[:2])
    canvas.scale(2, 2)
    canvas.doForm("patch")


COVERS = {
    "black box": fill_box,
    "white box": lambda canvas: fill_box(canvas, "white"),
    "box above the baseline": lambda canvas: fill_box(canvas, box=(FEE_LEFT, 700, FEE_WIDTH, 7)),
    "rounded box": lambda canvas: canvas.roundRect(*FEE_BOX, 2, stroke=0, fill=1),
    "image": lambda canvas: canvas.drawImage(ImageReader(Image.new("L", (4, 4), 90)), *FEE_BOX),
    "thick stroke": draw_marker_stroke,
    "form": draw_patch_in_form,
}


@pytest.mark.parametrize("cover", COVERS)
def test_covered_text_is_omitted(cover):
    assert read_sentence(COVERS[cover]) == WITHOUT_FEE


def test_black_text_on_a_black_highlight_is_omitted():
    assert read_sentence(before=fill_box) == WITHOUT_FEE


def test_shading_and_translucent_highlights_hide_nothing():
    assert read_sentence(before=lambda canvas: fill_box(canvas, "lightgrey")) == SENTENCE
    assert read_sentence(lambda canvas: fill_box(canvas, "yellow", 0.4)) == SENTENCE
    assert read_sentence(lambda canvas: canvas.rect(*FEE_BOX)) == SENTENCE


def test_a_partly_covered_number_is_omitted_whole():
    text = read_sentence(lambda canvas: fill_box(canvas, box=(FEE_LEFT + 5.5, 697, 5.6, 12)))
    assert "500" not in text
    assert text.endswith("in advance.")


@pytest.mark.parametrize("replacement", ["64,950", "64,210", "9,100"])
def test_text_printed_on_a_patch_replaces_the_text_under_it(replacement):
    def draw(canvas):
        draw_rows(canvas, ROWS)
        fill_box(canvas, "white", box=(390, 683, 42, 12))
        canvas.drawRightString(430, 686, replacement)
        fill_box(canvas, "yellow", 0.2, box=(50, 650, 500, 70))

    assert values(parse_filing(pdf(draw)))["Freight revenue"] == [replacement.replace(",", ""), "60115"]


def test_a_patch_in_a_chinese_font_that_is_not_embedded():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

    def draw(canvas):
        canvas.setFont("STSong-Light", 10)
        canvas.drawString(60, 700, "转让价格为三千万元整")
        fill_box(canvas, box=(110, 697, 40, 13))
        fill_box(canvas, "yellow", 0.3, box=(60, 697, 20, 13))

    assert parse_filing(pdf(draw)).text == "转让价格为 整"


@pytest.mark.parametrize(("background", "is_visible"), [(None, False), ("white", False), ("navy", True)])
def test_white_text_needs_a_dark_background(background, is_visible):
    def draw(canvas):
        if background:
            fill_box(canvas, background, box=(50, 595, 300, 16))
        canvas.setFillColor("white")
        canvas.drawString(60, 600, "The deposit is $900.")

    assert ("$900" in read_sentence(draw)) == is_visible


@pytest.mark.parametrize(
    "template",
    ["q 0 0 50 50 re W n {} Q", "q 3 Tr {} Q", "q /Clear gs {} Q", "/OC /Draft BDC {} EMC", "q 1 0 0 1 900 0 cm {} Q"],
)
@pytest.mark.parametrize("in_form", [False, True])
def test_clipped_invisible_optional_and_off_page_text_is_omitted(template, in_form):
    secret = format_text("The deposit is $900.", y=600)
    data = build_raw_pdf(
        format_text(SENTENCE) + template.format("/Form Do" if in_form else secret),
        "<< /Type /OCG /Name (Draft) >>",
        format_stream(secret, "/Subtype /Form /BBox [0 0 612 792]"),
        catalog="/OCProperties << /OCGs [6 0 R] /D << /OFF [6 0 R] >> >>",
        resources="/Properties << /Draft 6 0 R >> /ExtGState << /Clear << /ca 0 >> >> /XObject << /Form 7 0 R >>",
    )
    assert parse_filing(data).text == SENTENCE


@pytest.mark.parametrize(("state", "is_visible"), [("OFF", False), ("ON", True)])
def test_an_optional_form_follows_its_layer(state, is_visible):
    data = build_raw_pdf(
        format_text(SENTENCE) + "/Form Do",
        "<< /Type /OCG /Name (Draft) >>",
        format_stream(format_text("The deposit is $900.", y=600), "/Subtype /Form /BBox [0 0 612 792] /OC 6 0 R"),
        catalog=f"/OCProperties << /OCGs [6 0 R] /D << /{state} [6 0 R] >> >>",
        resources="/XObject << /Form 7 0 R >>",
    )
    assert ("$900" in parse_filing(data).text) == is_visible


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_patch_on_a_cropped_and_rotated_page(rotation):
    content = format_text(SENTENCE) + format_text("Printer's slug", y=100) + "{} {} {} {} re f".format(*FEE_BOX)
    assert (
        parse_filing(build_raw_pdf(content, page=f"/CropBox [40 300 500 760] /Rotate {rotation}")).text == WITHOUT_FEE
    )


def test_an_inherited_media_box_larger_than_letter_keeps_its_text():
    assert parse_filing(build_raw_pdf(format_text(SENTENCE, 900, 1000), size=(1200, 1200))).text == SENTENCE


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("/Subtype /Square /IC [0 0 0]", WITHOUT_FEE),
        ("/Subtype /Square /IC [0 0 0] /F 2", SENTENCE),
        ("/Subtype /StrikeOut /C [1 0 0]", WITHOUT_FEE),
        ("/Subtype /Highlight /C [1 1 0]", SENTENCE),
        ("/Subtype /Underline /C [1 0 0]", SENTENCE),
    ],
)
def test_annotations_over_text(annotation, expected):
    data = build_raw_pdf(format_text(SENTENCE), page=f"/Annots [<< {annotation} /Rect {FEE_RECT} >>]")
    assert parse_filing(data).text == expected


@pytest.mark.parametrize("line_width", [0.4, 1, 1.8])
def test_struck_text_is_omitted(line_width):
    def strike(canvas):
        canvas.setLineWidth(line_width)
        canvas.line(FEE_LEFT, 703, FEE_LEFT + FEE_WIDTH, 703)

    assert read_sentence(strike) == WITHOUT_FEE


def test_several_strikes_in_one_path():
    lines = [(60, 703, 77, 703), (FEE_LEFT, 703, FEE_LEFT + FEE_WIDTH, 703)]

    def strike(canvas):
        path = canvas.beginPath()
        for x1, y1, x2, y2 in lines:
            path.moveTo(x1, y1)
            path.lineTo(x2, y2)
        canvas.drawPath(path)

    assert read_sentence(strike) == "annual fee is in advance."


@pytest.mark.parametrize("line", [(FEE_LEFT, 699, FEE_LEFT + FEE_WIDTH, 699), (60, 709, 230, 709), (20, 703, 580, 703)])
def test_underlines_and_rules_are_not_strikes(line):
    assert read_sentence(lambda canvas: canvas.line(*line)) == SENTENCE


@pytest.fixture(scope="module")
def scan():
    return rasterise(lambda canvas: canvas.drawString(60, 700, SENTENCE))


@pytest.mark.parametrize("is_redacted", [False, True])
@pytest.mark.parametrize("is_under_scan", [False, True])
def test_an_ocr_layer_is_read_unless_the_scan_is_redacted(scan, is_under_scan, is_redacted):
    def draw(canvas):
        if is_under_scan:
            canvas.drawString(60, 700, SENTENCE)
        canvas.drawImage(ImageReader(scan), 0, 0, 595, 842)
        if not is_under_scan:
            canvas.drawString(60, 700, SENTENCE, mode=3)
        if is_redacted:
            fill_box(canvas)

    document = parse_filing(pdf(draw))
    assert (document.text, document.note) == (WITHOUT_FEE if is_redacted else SENTENCE, "")


def test_microscopic_text_is_omitted():
    def draw(canvas):
        canvas.drawString(72, 700, "The purchase price is set out in the closing statement.")
        canvas.setFont("Helvetica", 0.3)
        canvas.drawString(72, 650, "It is $99,000,000.")

    assert parse_filing(pdf(draw)).text == "The purchase price is set out in the closing statement."
