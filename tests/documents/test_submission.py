"""EDGAR submissions with uuencoded documents, and stubs of paper filings."""

from binascii import b2a_uu

import pytest

from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import pdf

SENTENCE = "Tidewell Ferries had net capital of $412,900 at the end of the year."
REPORT = pdf(lambda canvas: canvas.drawString(60, 700, SENTENCE))
COVER = "<html><body><p>The audited report is attached.</p></body></html>"
STUB = (
    "This document was generated as part of a\npaper submission. Please reference the Document Control Number 25004417."
)


def uuencode(data, name="report.pdf"):
    """EDGAR strips the trailing spaces of each line."""
    lines = [b2a_uu(data[start : start + 45]).decode().rstrip() for start in range(0, len(data), 45)]
    return "\n".join(["<PDF>", f"begin 644 {name}", *lines, "", "end", "</PDF>"])


def parse_submission(*documents, newline="\n"):
    body = "".join(f"<DOCUMENT>\n<TYPE>{header}\n<TEXT>\n{text}\n</TEXT>\n</DOCUMENT>\n" for header, text in documents)
    return parse_filing(f"<SUBMISSION>\n<TYPE>6-K\n{body}</SUBMISSION>".replace("\n", newline).encode())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_pdf_that_is_the_only_document_is_read(newline):
    assert parse_submission(("6-K", uuencode(REPORT)), newline=newline).text == SENTENCE


@pytest.mark.parametrize("document_type", ["EX-99.1", "6-K", "PDF"])
def test_a_pdf_behind_a_cover_letter_is_read(document_type):
    document = parse_submission(("6-K", COVER), (document_type, uuencode(REPORT)))
    assert document.text == f"The audited report is attached.\n{SENTENCE}"
    assert document.section_at(len(document.text) - 1) == (document_type,)


@pytest.mark.parametrize("document_type", ["6-K", "EX-99.1"])
def test_a_courtesy_copy_is_not_read_twice(document_type):
    document = parse_submission(("6-K", f"<p>{SENTENCE}</p>"), (document_type, uuencode(REPORT)))
    assert (document.text, document.note) == (SENTENCE, "")


def test_a_damaged_courtesy_copy_is_not_reported():
    assert parse_submission(("6-K", COVER), ("6-K\n<DESCRIPTION>COURTESY PDF", uuencode(REPORT[:200]))).note == ""


@pytest.mark.parametrize(("data", "name"), [(REPORT[:200], "report.pdf"), (b"PK\x03\x04", "loans.xlsx")])
def test_an_attachment_that_cannot_be_read_is_reported(data, name):
    assert (
        f"EX-99.1 document {name} was not read"
        in parse_submission(("6-K", COVER), ("EX-99.1", uuencode(data, name))).note
    )


def test_a_paper_stub_fails_with_that_cause():
    with pytest.raises(UnreadableFiling, match="on paper"):
        parse_submission(("6-K", STUB))
    with pytest.raises(UnreadableFiling, match="on paper"):
        parse_filing(STUB.encode())


def test_an_exhibit_filed_on_paper_is_reported():
    assert "on paper" in parse_submission(("6-K", COVER), ("EX-99.1", STUB)).note


def test_a_reference_to_a_paper_exhibit_is_reported():
    assert "paper" in parse_filing(b"[Exhibit 13 was filed in paper under cover of Form SE.]").note
