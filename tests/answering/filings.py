"""Invented filings, parsed, and a check of a formula."""

import re
from decimal import Decimal

from filingloop.documents.parse import parse_filing
from tests.helpers import HARBORLINE, NORDVIK, QUARTERLY, TESSELLATE, html, table

FILLER = "<p>Storms can close our branches and our customers' yards for weeks at a time.</p>" * 70
DOCUMENTS = {
    "harborline": parse_filing(HARBORLINE.read_bytes()),
    "tessellate": parse_filing(TESSELLATE.read_bytes()),
    "nordvik": parse_filing(NORDVIK.read_bytes(), markdown=True),
    "quarter": html(
        QUARTERLY,
        "<h2>Condensed Consolidated Statements of Income</h2><p>(In millions)</p>",
        table(
            "|2>Three Months Ended September 30,|2>Nine Months Ended September 30,",
            "|2024|2023|2024|2023",
            "Revenue|$330|$300|$960|$870",
            "Benefit (provision) for income taxes|(12)|3|(31)|(20)",
            "Net income (loss)|(5)|(20)|44|10",
        ),
        "<h2>Condensed Consolidated Balance Sheets</h2><p>(In millions)</p>",
        table("|September 30, 2024|December 31, 2023", "Total assets|$2,100|$2,000"),
    ),
}


def evaluated(document, answer):
    """What its formula gives. Each operand must stand where the formula says, and within the evidence."""
    expression, *operands = answer.formula.split("; ")
    places = [re.fullmatch(r"(\w) = (.+) \(.*page (\d+), characters (\d+)-(\d+)\)", operand) for operand in operands]
    for place in places:
        assert document.text[int(place[4]) : int(place[5])] in answer.evidence
        assert document.page_at(int(place[4])) == int(place[3])
    exact = re.sub(r"\b\d+(?:\.\d+)?\b", r"Decimal('\g<0>')", expression)
    values = {place[1]: eval(place[2]) if place[2][0] in "'\"" else Decimal(place[2]) for place in places}
    return eval(exact, {"Decimal": Decimal, **values})
