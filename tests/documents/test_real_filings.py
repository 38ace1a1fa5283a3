from collections import Counter

import pytest

from benchmarks.shared import DATA, tagged_filings
from benchmarks.tags import agreement
from filingloop.documents.parse import parse_filing
from tests.helpers import figures, needs_shared

pytestmark = needs_shared


def test_the_page_alone_agrees_with_the_filers_tags():
    count = sum((agreement(parse_filing(path.read_bytes())) for path in tagged_filings()), Counter())
    assert count["value"] >= 0.98 * count["figures"] > 0
    assert count["period"] >= 0.95 * count["figures"]


@pytest.mark.parametrize(
    "pattern",
    [
        "edgar/*-*",
        "zh_annual_reports/*_2019.*",
        "zh_prospectuses/96b*",
        "cuad/contracts/A*",
        "financebench/pdfs/*EARNINGS*",
    ],
)
def test_real_filings_come_in_whole(pattern):
    documents = [parse_filing(path.read_bytes()) for path in DATA.glob(pattern)]
    assert documents
    for document in documents:
        assert len(document.text) > 500
        assert not document.note or "images were not read" in document.note
        covered = sum(each.end - each.start + 1 for each in (*document.paragraphs, *document.tables))
        assert covered >= len(document.text)


def test_a_real_pdf_balances():
    rows = figures(parse_filing((DATA / "financebench/pdfs/COSTCO_2021_10K.pdf").read_bytes()))
    assert rows["TOTAL ASSETS"] == rows["TOTAL LIABILITIES AND EQUITY"]
    assert [period for *_, period in rows["TOTAL ASSETS"]] == ["2021-08-29", "2020-08-30"]
