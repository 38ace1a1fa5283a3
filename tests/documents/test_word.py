"""DOCX: what Word displays is read, what it hides is not, and the rest is reported."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import values

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}" xmlns:a="urn:a"'
)


def build_relationships(targets):
    elements = "".join(
        f'<Relationship Id="{name}" Type="{RELATIONSHIPS}/{name}" Target="{target}"/>'
        for name, target in targets.items()
    )
    return f"<Relationships>{elements}</Relationships>"


def parse_docx(body, **parts):
    """`parts` holds the content of related parts, by relationship type. No part has its conventional name."""
    output = BytesIO()
    with ZipFile(output, "w") as archive:
        archive.writestr("_rels/.rels", build_relationships({"officeDocument": "/text/main.xml"}))
        archive.writestr("text/main.xml", f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>")
        archive.writestr("text/_rels/main.xml.rels", build_relationships({name: f"../{name}7.xml" for name in parts}))
        for name, content in parts.items():
            archive.writestr(f"{name}7.xml", f"<w:{name} {NAMESPACES}>{content}</w:{name}>")
    return parse_filing(output.getvalue())


def build_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def build_paragraph(text):
    return f"<w:p>{build_run(text)}</w:p>"


def build_row(*cells, properties=""):
    return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(f'<w:tc>{build_paragraph(c)}</w:tc>' for c in cells)}</w:tr>"


def build_picture(width_inches, height_inches):
    extent = f'<a:extent cx="{width_inches * 914_400}" cy="{height_inches * 914_400}"/>'
    return f"<w:p><w:r><w:drawing><a:inline>{extent}<a:pic/></a:inline></w:drawing></w:r></w:p>"


STYLES = """<w:style w:styleId="Draft"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:styleId="OldDraft"><w:basedOn w:val="Draft"/></w:style>
    <w:style w:styleId="Removed"><w:rPr><w:dstrike/></w:rPr></w:style>
    <w:style w:styleId="Cycle"><w:basedOn w:val="Cycle"/></w:style>"""
LEASE = build_paragraph("The tenant shall keep the premises in good repair. " * 3)


@pytest.mark.parametrize(
    ("paragraph_style", "properties", "is_visible"),
    [
        ("", "<w:strike/>", False),
        ("", '<w:dstrike w:val="true"/>', False),
        ("", "<w:vanish/>", False),
        ("", '<w:color w:val="FFFFFF"/>', False),
        ("", '<w:rStyle w:val="Removed"/>', False),
        ("OldDraft", "", False),
        ("", '<w:sz w:val="2"/>', False),
        ("", '<w:highlight w:val="black"/>', False),
        ("", '<w:color w:val="000000"/><w:shd w:val="clear" w:fill="000000"/>', False),
        ("", '<w:shd w:val="clear" w:fill="000000"/>', True),
        ("", '<w:vanish w:val="false"/><w:strike w:val="0"/>', True),
        ("", '<w:color w:val="FFFFFF"/><w:shd w:fill="000080"/>', True),
        ("", "<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>", True),
        ("OldDraft", '<w:vanish w:val="off"/>', True),
        ("Draft", '<w:rStyle w:val="Draft"/>', True),
        ("Cycle", "", True),
    ],
)
def test_run_visibility_follows_direct_formatting_and_styles(paragraph_style, properties, is_visible):
    style = paragraph_style and f'<w:pPr><w:pStyle w:val="{paragraph_style}"/></w:pPr>'
    document = parse_docx(f"{LEASE}<w:p>{style}{build_run('Rent is $900.', properties)}</w:p>", styles=STYLES)
    assert ("$900" in document.text, document.note) == (is_visible, "")


def test_tracked_moves_and_deleted_rows_are_accepted():
    moved = f"<w:p><w:moveFrom>{build_run('Old. ')}</w:moveFrom><w:moveTo>{build_run('New.')}</w:moveTo></w:p>"
    rows = build_row("", "2025") + build_row("Fees", "$9,100", properties="<w:del/>") + build_row("Rent", "$1,200")
    document = parse_docx(f"{moved}<w:tbl>{rows}</w:tbl>")
    assert document.text.startswith("New.\n")
    assert values(document) == {"Rent": ["1200"]}


def test_notes_follow_the_paragraph_that_refers_to_them():
    references = '<w:r><w:footnoteReference w:id="4"/></w:r><w:r><w:endnoteReference w:id="4"/></w:r>'
    deleted_reference = '<w:del><w:r><w:footnoteReference w:id="5"/></w:r></w:del>'
    footnotes = "".join(
        f'<w:footnote w:id="{note_id}">{build_paragraph(text)}</w:footnote>'
        for note_id, text in [(4, "Due monthly."), (5, "Withdrawn.")]
    )
    document = parse_docx(
        f"<w:p>{build_run('Rent is $900')}{references}{deleted_reference}</w:p>{build_paragraph('Signed.')}",
        footnotes=footnotes,
        endnotes=f'<w:endnote w:id="4">{build_paragraph("Indexed yearly.")}</w:endnote>',
    )
    assert document.text.split("\n") == ["Rent is $900¹²", "¹ Due monthly.", "² Indexed yearly.", "Signed."]


def test_a_text_box_keeps_its_table_and_does_not_split_its_anchor_sentence():
    content = f"<w:txbxContent><w:tbl>{build_row('', '2025')}{build_row('Rent', '$1,200')}</w:tbl></w:txbxContent>"
    box = f"<a:AlternateContent><a:Choice>{content}</a:Choice><a:Fallback>{content}</a:Fallback></a:AlternateContent>"
    control = f"<w:sdt><w:sdtContent>{build_run(' five years.')}</w:sdtContent></w:sdt>"
    document = parse_docx(f"<w:p>{build_run('The term is')}<w:r>{box}</w:r>{control}</w:p>")
    assert document.text.split("\n") == ["The term is five years.", "2025", "Rent | $1,200"]


def test_headers_are_read_once_and_page_numbers_are_not():
    section = '<w:sectPr><w:headerReference r:id="header"/><w:footerReference r:id="footer"/></w:sectPr>'
    document = parse_docx(
        f"<w:p><w:pPr>{section}</w:pPr>{build_run('Signed.')}</w:p>{section}",
        header=build_paragraph("Contract No. 77-B"),
        footer=build_paragraph("Page 1 of 2"),
    )
    assert document.text == "Contract No. 77-B\nSigned."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<w:altChunk r:id="chunk"/>', "altChunk"),
        ("<w:tbl><w:tr><w:tc><w:altChunk/></w:tc></w:tr></w:tbl>", "altChunk"),
        ("<w:p><w:r><w:object/></w:r></w:p>", "embedded object"),
        (build_picture(7, 9), "OCR"),
        (build_paragraph("Balance sheet") + build_picture(6, 3), "OCR"),
        (LEASE + build_picture(6, 3), "OCR"),
    ],
    ids=["chunk", "chunk in a cell", "object", "page image", "statement image", "untitled image"],
)
def test_content_that_is_not_read_is_reported(content, cause):
    assert cause in parse_docx(LEASE + content).note


def test_a_logo_is_not_reported():
    assert parse_docx(build_picture(2, 1) + build_paragraph("Signed.")).note == ""


def test_a_document_of_images_fails_with_that_cause():
    with pytest.raises(UnreadableFiling, match="OCR"):
        parse_docx(build_picture(7, 9))


@pytest.mark.parametrize(
    "properties", ['<w:position w:val="8"/>', '<w:rStyle w:val="Mark"/>', '<w:color w:val="FFFFFF"/>']
)
def test_a_raised_or_white_digit_is_not_part_of_a_cell_value(properties):
    row = build_row("Revenue", "6,200", "510").replace("510</w:t></w:r>", f"510</w:t></w:r>{build_run(2, properties)}")
    styles = '<w:style w:styleId="Mark"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    document = parse_docx(f"<w:tbl>{build_row('', '2025', '2024')}{row}</w:tbl>", styles=styles)
    assert values(document)["Revenue"] == ["6200", "510"]
