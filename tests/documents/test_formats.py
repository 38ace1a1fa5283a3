import gzip
import json
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents import limits
from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import ANNUAL, HARBORLINE, NORDVIK, TESSELLATE, figures, html, table, values


def test_html_gives_its_profile_pages_and_sections():
    document = parse_filing(HARBORLINE.read_bytes())
    profile = document.profile
    assert (profile.company, profile.form, profile.period_end) == (
        "Harborline Marine Supply, Inc.",
        "10-K",
        date(2025, 9, 27),
    )
    advertising = document.text.index("Advertising costs")
    assert document.page_at(advertising) == 3
    assert document.section_at(advertising) == ("PART II", "Item 7. Management's Discussion and Analysis")
    assert "Delaware (State or other jurisdiction of incorporation)" in document.text


def test_inline_xbrl_keeps_its_facts_and_hides_its_header():
    header = """<div style="display:none"><ix:header><ix:hidden>
        <ix:nonNumeric name="dei:EntityCentralIndexKey" contextRef="y">0000000042</ix:nonNumeric></ix:hidden>
        <xbrli:context id="y"><xbrli:period><xbrli:startDate>2024-01-01</xbrli:startDate>
        <xbrli:endDate>2024-12-31</xbrli:endDate></xbrli:period></xbrli:context>
        <xbrli:unit id="u"><xbrli:measure>iso4217:USD</xbrli:measure></xbrli:unit></ix:header></div>"""
    tag = '<ix:nonFraction name="us-gaap:{}" contextRef="y" unitRef="u" scale="6" {}>{}</ix:nonFraction>'
    loss, cost = tag.format("NetIncomeLoss", 'sign="-"', "1,234"), tag.format("AdvertisingExpense", "", "7.5")
    document = html(header, ANNUAL, f"<p>We  spent\n ${cost} million.</p>", table("|3>2024", f"Net loss|$|({loss}|)"))
    assert "0000000042" not in document.text
    assert document.profile.cik == "0000000042"
    assert [
        (fact.concept, document.slice(fact), fact.value, fact.unit, str(fact.period)) for fact in document.facts
    ] == [
        ("us-gaap:AdvertisingExpense", "7.5", 7_500_000, "USD", "2024-01-01/2024-12-31"),
        ("us-gaap:NetIncomeLoss", "1,234", -1_234_000_000, "USD", "2024-01-01/2024-12-31"),
    ]


def test_old_html_with_unclosed_tags_comes_in_whole():
    assert html("<P>", "<FONT size=2>word " * 3_000, "<P>The end.").text.endswith("The end.")


def test_fixed_width_text():
    document = parse_filing(TESSELLATE.read_bytes())
    assert figures(document)["Selling, general and administrative"][2] == ("37600000", "USD", "2024-01-01/2024-12-31")
    assert figures(document)["Total assets"][0] == ("203700000", "USD", "2023-12-31")
    assert "instruments for sorting cells. We sell them" in document.text
    assert "Massachusetts (State or other jurisdiction of incorporation)" in document.text
    assert document.page_at(document.tables[0].start) == 2


@pytest.mark.parametrize("line", ["{}\t{}\t{}", "| {} | {} | {} |"])
def test_text_tables_with_separators(line):
    rows = [("", 2024, 2023), ("Sales", "4,812", "4,377"), ("Selling and administrative", 611, 588)]
    document = parse_filing("\n".join(["(In thousands)", *(line.format(*row) for row in rows)]).encode())
    assert values(document) == {"Sales": ["4812000", "4377000"], "Selling and administrative": ["611000", "588000"]}


def test_markdown():
    document = parse_filing(NORDVIK.read_bytes(), markdown=True)
    assert figures(document)["Materials and services"][0] == ("-431000000", "EUR", "2025-01-01/2025-12-31")


def submission(newline="\n"):
    documents = [
        ("8-K", "<html><body><p>We signed a lease.</p></body></html>"),
        ("EX-99.1", "Sales rose in the spring."),
        ("GRAPHIC", "begin 644 logo.jpg\nM_]C_X\nend"),
        ("EX-101.SCH", "<schema>unseen</schema>"),
    ]
    header = "<SUBMISSION>\n<TYPE>8-K\n<PERIOD>20240506\n<CONFORMED-NAME>LANTERN WORKS INC\n<CIK>0000000007\n"
    body = "".join(f"<DOCUMENT>\n<TYPE>{kind}\n<TEXT>\n{text}\n</TEXT>\n</DOCUMENT>\n" for kind, text in documents)
    return f"{header}{body}</SUBMISSION>".replace("\n", newline).encode()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_submission_gives_its_form_and_exhibits_but_no_attachments(newline):
    document = parse_filing(submission(newline))
    assert document.text == "We signed a lease.\nSales rose in the spring."
    assert document.section_at(len(document.text) - 1) == ("EX-99.1",)
    assert (document.profile.company, document.profile.cik, document.profile.form) == (
        "LANTERN WORKS INC",
        "0000000007",
        "8-K",
    )


def docx(body):
    output = BytesIO()
    with ZipFile(output, "w") as archive:
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return output.getvalue()


def test_word():
    def run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    def row(*cells):
        return "<w:tr>" + "".join(f"<w:tc><w:p>{run(cell)}</w:p></w:tc>" for cell in cells) + "</w:tr>"

    deleted = "<w:del><w:r><w:delText>ten</w:delText></w:r></w:del>"
    edited = f"<w:p>{run('We have ')}{deleted}<w:ins>{run('two')}</w:ins>{run(' mills.')}</w:p>"
    heading = f'<w:p><w:r><w:br w:type="page"/></w:r>{run("(In thousands)")}</w:p>'
    document = parse_filing(
        docx(f"{edited}{heading}<w:tbl>{row('', '2024', '2023')}{row('Sales', '$1,200', '(30)')}</w:tbl>")
    )
    assert document.text.startswith("We have two mills.\n")
    assert values(document) == {"Sales": ["1200000", "-30000"]}
    assert document.page_at(document.tables[0].start) == 2


def test_a_workbook_is_read_as_excel_shows_it():
    output = BytesIO()
    with xlsxwriter.Workbook(output) as workbook:
        sheet = workbook.add_worksheet("Results")
        sheet.write_column(0, 0, ["Income statement", "$ in thousands"])
        sheet.merge_range(3, 1, 3, 2, "Year ended December 31,")
        sheet.write_row(4, 1, [2024, 2023])
        sheet.write_row(5, 0, ["Sales", 1200.5, -30])
        sheet.write_row(7, 0, ["Tax rate", 0.241, 0.2], workbook.add_format({"num_format": "0.0%"}))
        hidden = workbook.add_worksheet("Draft")
        hidden.write(0, 0, "unseen")
        hidden.hide()
    document = parse_filing(output.getvalue())
    assert figures(document)["Sales"][1] == ("-30000", "USD", "2023-01-01/2023-12-31")
    assert figures(document)["Tax rate"][0] == ("24.1", "%", "2024-01-01/2024-12-31")
    assert "unseen" not in document.text


def test_extracted_json_lines():
    rows = [
        (1, "页眉", "页眉文字"),
        (1, "text", "单位：元"),
        (2, "excel", "['项目', '2023年']"),
        (2, "excel", "['营业收入', '1,200.50']"),
    ]
    lines = (json.dumps({"page": page, "allrow": 0, "type": kind, "inside": text}) for page, kind, text in rows)
    document = parse_filing("\n".join(lines).encode())
    assert values(document) == {"营业收入": ["1200.50"]}
    assert "页眉" not in document.text


ENGLISH = "The café’s revenue was €12 million — “a record”, said the owners of the company in their report."
SIMPLIFIED = "本公司主要从事农业机械的研发、生产和销售。报告期内，公司实现营业收入十二亿元，比上年同期有所增长。"
TRADITIONAL = "本公司主要從事農業機械的研發、生產和銷售。報告期內，公司實現營業收入十二億元，比上年同期有所增長。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(ENGLISH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")]
    + [(SIMPLIFIED, "gb18030"), (SIMPLIFIED, "utf-16"), (TRADITIONAL, "big5")],
)
def test_encodings(text, encoding):
    assert parse_filing(text.encode(encoding)).text == text
    assert parse_filing(gzip.compress(f"<html><body><p>{text}</p></body></html>".encode(encoding))).text == text


def test_one_curly_apostrophe_in_a_long_text_is_not_taken_for_chinese():
    text = "The tenant pays monthly. " * 500 + "It is the landlord’s roof." + " The tenant pays monthly." * 900
    assert parse_filing(text.encode("cp1252")).text == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html><body> </body></html>", "no text"),
        (HARBORLINE.read_bytes()[:4_000], "cut short"),
        (gzip.compress(HARBORLINE.read_bytes())[:900], "cut short"),
        (submission()[:200], "cut short"),
        (docx("<w:p/>")[:60], "cut short"),
        (b"%PDF-1.7\n1 0 obj", "cut short"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), "old Office format"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8, "unknown"),
        (rb"{\rtf1\ansi Sales rose.}", "unknown"),
        (b'<html><body><table><tr><td colspan="90000">1</td></tr></table></body></html>', "wider than the limit"),
        (b"<html><body>" + b"<div>" * 60_000 + b"</body></html>", "deeper than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(UnreadableFiling, match=cause):
        parse_filing(data)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2 * limits.MEGABYTE)
    with pytest.raises(UnreadableFiling, match="limit of 2 MB"):
        parse_filing(gzip.compress(b"a " * 2 * limits.MEGABYTE))


CELLS = [
    "",
    "$",
    ")",
    "%",
    "(12",
    "1,200",
    "2024",
    "2023",
    "—",
    "Sales",
    "Total",
    "3>Year ended",
    "June 30,",
    "2v0.5",
    "😀 中",
]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=6), min_size=1, max_size=7), st.booleans())
def test_offsets_slice_back_whatever_the_table(rows, typed):
    if typed:
        document = parse_filing(
            "\n".join(["Notes", *("".join(cell.rjust(14) for cell in row) for row in rows)]).encode()
        )
    else:
        document = html(ANNUAL, table(*map("|".join, rows)))
    for each in document.tables:
        for row in each.rows:
            assert "\n" not in document.slice(row)
            assert each.start <= row.start < row.end <= each.end <= len(document.text)
            assert all(document.slice(cell) in document.slice(row).split(" | ") for cell in row.cells)
    assert all(document.slice(paragraph) in document.text.split("\n") for paragraph in document.paragraphs)
