"""HTML and Markdown: what a browser displays is read, what it hides is not, and the rest is reported."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import ANNUAL, figures, html, table, values

PROSE = "<p>" + "The company operates ferries between the islands and the mainland. " * 4 + "</p>"


def is_displayed(css, markup):
    return "$900" in html(PROSE, markup.format("Rent is $900."), f"<style>{css}</style>").text


@pytest.mark.parametrize(
    "style",
    [
        "DISPLAY : NONE",
        "/* a; b */ display:none",
        "display:none!important;display:block",
        "visibility:collapse",
        "opacity:0.0",
        "font-size:0",
        "font:0/0 serif",
        "color:transparent",
        "color:#fff",
        "color:#fefefe",
        "color:rgb(255 255 255)",
        "color:navy;background:#000080",
        "background-color:black",
        "height:0;overflow:hidden",
        "position:absolute;left:-9999px",
        "position:absolute;clip:rect(1px,1px,1px,1px)",
        "text-indent:-200em",
        "transform:scale(0)",
        "text-decoration:underline line-through red",
        "text-decoration-line:line-through",
    ],
)
def test_a_style_hides_text_both_inline_and_from_a_sheet(style):
    assert not is_displayed("", f'<div style="{style}"><b>{{}}</b></div>')
    assert not is_displayed(f".old{{{style}}}", '<div class="note old"><b>{}</b></div>')


@pytest.mark.parametrize(
    ("css", "markup"),
    [
        ("#draft{display:none}", '<p id="draft">{}</p>'),
        ("ASIDE{display:none}", "<aside>{}</aside>"),
        ("h1, .old td{display:none}", '<table class="old"><tr><td>{}</td></tr></table>'),
        ("div &gt; p:last-child{display:none}", "<div><p>Kept.</p><p>{}</p></div>"),
        ("p + [data-state=old]{display:none}", '<p data-state="old">{}</p>'),
        ("#a{display:none} p.b{display:block}", '<p id="a" class="b">{}</p>'),
        (".a{display:none!important}", '<p class="a" style="display:block">{}</p>'),
        ("@media screen and (min-width:600px){.a{display:none}}", '<p class="a">{}</p>'),
        (".a{display:none} @media print{.a{display:block}}", '<p class="a">{}</p>'),
        (".a{display:none} .a:hover{display:block}", '<p class="a">{}</p>'),
        ("", "<p hidden>{}</p>"),
        ("", "<dialog>{}</dialog>"),
        ("", "<p><s>{}</s></p>"),
        ("", '<strike><span style="text-decoration:none">{}</span></strike>'),
        ("del{text-decoration:none}", "<del>{}</del>"),
        ("", '<font color="white">{}</font>'),
    ],
)
def test_hidden_text_is_left_out(css, markup):
    assert not is_displayed(css, markup)


@pytest.mark.parametrize(
    ("css", "markup"),
    [
        ("@media print{.a{display:none}}", '<p class="a">{}</p>'),
        ("@media (max-width:600px){.a{display:none}}", '<p class="a">{}</p>'),
        ("", '<style media="print">.a{{display:none}}</style><p class="a">{}</p>'),
        ("", '<!-- <style>.a{{display:none}}</style> --><p class="a">{}</p>'),
        (".a{display:none} .b{display:block}", '<p class="b a">{}</p>'),
        (".a{display:none}", '<p class="a" style="display:block">{}</p>'),
        (".a p{display:none} .b::after{display:none}", '<div class="a"></div><p class="b">{}</p>'),
        (".a{visibility:hidden} .b{visibility:visible}", '<div class="a"><p class="b">{}</p></div>'),
        ("div{font-size:0} span{font-size:9pt}", "<div><span>{}</span></div>"),
        ("td{color:white}", '<table><tr bgcolor="#003366"><td>{}</td></tr></table>'),
        ("", '<link rel="stylesheet" href="site.css"><p class="banner" style="color:white">{}</p>'),
        ("", '<p style="opacity:0.6;height:0">{}</p>'),
        ("", '<img src="slide1.jpg"><p style="font-size:1pt;color:white">{}</p>'),
        (".pf{position:relative} .pc{display:none}", '<div class="pf"><div class="pc">{}</div></div>'),
    ],
)
def test_displayed_text_is_kept(css, markup):
    assert is_displayed(css, markup)


def test_a_selector_is_matched_in_deeply_nested_markup():
    assert not is_displayed(".old b{display:none}", '<div class="old">' + "<font>" * 3_000 + "<b>{}</b></div>")


def test_an_invisible_cell_keeps_its_column():
    rows = '<tr><td></td><td>2024</td><td>2023</td></tr><tr><td>Fares</td><td class="a">$7,777</td><td>$1,200</td></tr>'
    document = html("<style>.a{visibility:hidden}</style>", ANNUAL, f"<table>{rows}</table>")
    assert [(value, period[-10:]) for value, _, period in figures(document)["Fares"]] == [("1200", "2023-12-31")]


def test_struck_markdown_is_left_out():
    document = parse_filing(b"The fee is ~~2%~~ 3%.\n\n| | 2024 |\n|-|-|\n| Fares | ~~$900~~ $1,200 |", markdown=True)
    assert document.text.startswith("The fee is 3%.")
    assert values(document) == {"Fares": ["1200"]}


def test_display_makes_a_div_inline_or_a_table_cell():
    css = "<style>.t{display:table} .t>div{display:table-row} .t span{display:table-cell}</style>"
    rows = "<div><span></span><span>2024</span></div><div><span>Fares</span><span>$1,200</span></div>"
    document = html(css, f'<div>We own <div style="display:inline">12</div> ships.</div><div class="t">{rows}</div>')
    assert document.text.startswith("We own 12 ships.\n")
    assert values(document) == {"Fares": ["1200"]}


def test_form_values_are_read():
    form = '<p>Price: <input value="$900"><input type="hidden" value="7"> Final: <input type="checkbox" checked></p>'
    assert html(form).text == "Price: $900 Final: ☒"


@pytest.mark.parametrize(
    ("markup", "cause"),
    [
        ('<iframe src="statements.html"></iframe>', "frame"),
        ('<object data="accounts.pdf"></object>', "embedded object"),
        ('<img src="p1.png" width="816" height="1056">', "OCR"),
        ('<img src="p1.png"><img src="p2.png">', "OCR"),
        ('<p style="page-break-before:always">Page 2</p><img src="p2.png">', "OCR"),
        ('<h2>Consolidated Balance Sheets</h2><img src="t.gif" width="600" height="400">', "OCR"),
        (f'<div style="display:none">{PROSE * 2}</div><script>showTabs()</script>', "script"),
        ('<div style="display:flex"><div>Fares</div><div>1,200</div><div>1,100</div></div>' * 3, "rows and columns"),
    ],
    ids=["frame", "object", "page", "pages", "stamped page", "statement", "tabs", "floats"],
)
def test_content_that_is_not_read_is_reported(markup, cause):
    assert cause in html(PROSE, markup).note


def test_logos_charts_and_tracking_frames_are_not_reported():
    extras = (
        '<img src="logo.png"><img src="chart.png" width="600" height="350"><iframe src="t.html" width="0"></iframe>'
    )
    assert html(PROSE, extras, table("|2024", "Fares|$1,200")).note == ""


def test_a_page_with_a_map_is_not_reported():
    assert html('<p>This map shows our routes.</p><img src="p3.png" width="600" height="800">').note == ""


def test_a_frameset_fails_with_that_cause():
    with pytest.raises(UnreadableFiling, match="frame"):
        parse_filing(b'<html><frameset><frame src="a.html"><noframes>No frames.</noframes></frameset></html>')


STATEMENT = [
    ("Income statement", "", ""),
    ("(in thousands of dollars)", "2024", "2023"),
    ("Passenger fares", "81,200", "9,740"),
    ("Charter and other operating income", "", "615"),
    ("Fuel", "(12,050)", "(1,310)"),
    ("Net income", "69,150", "9,045"),
]
EXPECTED_ROWS = {
    "Passenger fares": [("81200000", "2024"), ("9740000", "2023")],
    "Charter and other operating income": [("615000", "2023")],
    "Fuel": [("-12050000", "2024"), ("-1310000", "2023")],
    "Net income": [("69150000", "2024"), ("9045000", "2023")],
}
COLUMN_STYLES = ["left:20pt", "left:260pt;width:60pt;text-align:right", "right:100pt"]


def read_rows(*parts):
    document = html(ANNUAL, *parts)
    assert document.note == ""
    return {label: [(value, period[:4]) for value, _, period in cells] for label, cells in figures(document).items()}


@given(st.permutations([(row, column) for row in range(len(STATEMENT)) for column in range(3)]))
def test_positioned_cells_form_a_table_in_any_source_order(indexes):
    spans = "".join(
        f'<span style="position:absolute;top:{16 * row}pt;{COLUMN_STYLES[column]}">{STATEMENT[row][column]}</span>'
        for row, column in indexes
    )
    assert read_rows(f'<div style="position:relative;width:500pt;font-size:9pt">{spans}</div>') == EXPECTED_ROWS


def test_rows_with_a_label_in_the_flow_and_positioned_figures_form_a_table():
    css = "<style>p{position:relative} i{position:absolute;right:200px} u{position:absolute;right:80px}</style>"
    assert read_rows(css, *("<p>{}<i>{}</i><u>{}</u></p>".format(*row) for row in STATEMENT)) == EXPECTED_ROWS


def test_scaled_lines_with_spacers_form_a_table():
    """As pdf2htmlEX writes them. The spacers are for a font whose glyphs are all 20 units wide."""

    def build_line(index, label, *cells):
        markup, cursor = label, 20 * len(label)
        for right, cell in zip((1_300, 1_600), cells, strict=True):
            if cell:
                markup += f'<span class="gap" style="width:{right - 20 * len(cell) - cursor}px"> </span>{cell}'
                cursor = right
        return f'<div class="line" style="bottom:{900 - 15 * index}px">{markup}</div>'

    css = """<style>.gap{display:inline-block;color:transparent}
        .line{position:absolute;left:50px;white-space:pre;font-size:40px;transform:matrix(.25,0,0,.25,0,0)}</style>"""
    assert read_rows(css, *(build_line(index, *row) for index, row in enumerate(STATEMENT))) == EXPECTED_ROWS


def test_positioned_columns_of_prose_are_read_in_turn():
    lines = [
        "the fleet of {} was sold in the",
        "spring to a buyer from the north",
        "for a price that was not disclosed.",
    ]
    divs = [
        f'<div style="position:absolute;left:{left}px;top:{18 * index}px">{line.format(subject)}</div>'
        for left, subject in [(0, "ferries"), (300, "barges"), (600, "tugs")]
        for index, line in enumerate(lines)
    ]
    expected = [" ".join(lines).format(subject) for subject in ("ferries", "barges", "tugs")]
    assert html(*divs).text.split("\n") == expected


def test_signs_that_css_generates_are_read():
    css = '<style>.loss::before{content:"("} .loss:after{content:")"} td::before{content:"\\f101"}</style>'
    document = html(ANNUAL, css, table("|2024|2023", "Net income|<span class=loss>6,200</span>|5,100"))
    assert values(document)["Net income"] == ["-6200", "5100"]


def test_svg_text_elements_are_not_joined():
    assert "52\n48" in html('<svg><text x="0">52</text><text x="90">48</text></svg>').text


def test_a_table_that_a_script_writes_is_reported():
    assert "script" in html(PROSE, '<script>document.write("<table><tr><td>Revenue<td>52,400</table>")</script>').note


def test_name_behind_a_logo_comes_from_the_statements():
    cover = '<p>FORM 10-K</p><p>For the fiscal year ended December 31, 2024</p><p style="color:#fff">BRINDLE CO</p>'
    assert html(cover, "<p>BRINDLE COMPANY AND SUBSIDIARIES</p>").profile.company == "BRINDLE COMPANY"
