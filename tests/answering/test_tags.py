"""Inline XBRL: as the answer to a question with a concept, and as labels."""

from pathlib import Path

import pytest

from filingloop import api
from filingloop.documents.parse import parse_filing
from filingloop.schemas.answer import Status
from tests.contracts import write_rows
from tests.helpers import ANNUAL, HARBORLINE, filingloop, read_csv, table


def context(name, year, member=""):
    segment = member and f"<xbrldi:explicitMember>{member}</xbrldi:explicitMember>"
    days = f"<xbrli:startDate>{year}-01-01</xbrli:startDate><xbrli:endDate>{year}-12-31</xbrli:endDate>"
    return f'<xbrli:context id="{name}">{segment}{days}</xbrli:context>'


def tag(concept, when, text, more=""):
    return f'<ix:nonFraction name="{concept}" contextRef="{when}" unitRef="u" scale="6" {more}>{text}</ix:nonFraction>'


HEADER = context("now", 2024) + context("then", 2023) + context("north", 2024, "lw:NorthSegmentMember")
HEADER += '<xbrli:unit id="u"><xbrli:measure>iso4217:USD</xbrli:measure></xbrli:unit>'
TAGGED = "".join(
    [
        f'<html><body><div style="display:none"><ix:header>{HEADER}</ix:header></div>{ANNUAL}',
        f"<p>Takings reached about ${tag('us-gaap:Revenues', 'now', '4,800')} million.</p><p>(In millions)</p>",
        table(
            "|2024|2023",
            f"Takings|${tag('us-gaap:Revenues', 'now', '4,812')}|${tag('us-gaap:Revenues', 'then', '4,010')}",
            f"Of which sales|{tag('us-gaap:SalesRevenueNet', 'now', '4,790')}|3,995",
            f"Of which upriver|{tag('us-gaap:Revenues', 'north', '1,207')}|990",
            "Outcome|({})|55".format(tag("us-gaap:NetIncomeLoss", "now", "79", 'sign="-"')),
        ),
        "</body></html>",
    ]
)
DOCUMENT = parse_filing(TAGGED.encode())


@pytest.mark.parametrize(
    ("question", "concept", "millions"),
    [
        ("What was revenue?", "us-gaap:Revenues", 4_812),
        ("What was revenue in the prior year?", "revenues", 4_010),
        ("What was revenue in the North segment?", "us-gaap_Revenues", 1_207),
        ("What was net income in 2024?", "NetIncomeLoss", -79),
        ("By how much did revenue change from 2023 to 2024?", "Revenues", 802),
    ],
)
def test_a_concept_is_answered_from_its_tag(ask, question, concept, millions):
    answer = ask(DOCUMENT, question, concept=concept)
    assert (answer.status, answer.source, answer.value, answer.unit) == (
        Status.ANSWERED,
        "xbrl",
        millions * 10**6,
        "USD",
    )
    assert answer.formula or DOCUMENT.text[answer.start : answer.end] == answer.answer in answer.evidence


@pytest.mark.parametrize(
    "question",
    ["What was revenue in 2019?", "What was revenue as a percentage of assets?", "What was upriver revenue?"],
)
def test_a_tag_is_not_given_for_another_period_part_or_calculation(ask, question):
    assert ask(DOCUMENT, question, concept="Revenues").source != "xbrl"


def parse_tagged(markup):
    return parse_filing(TAGGED.replace("</body>", f"{markup}</body>").encode())


def test_a_number_in_an_unknown_format_is_uncertain(ask):
    document = parse_tagged(f"<p>Dues were ${tag('lw:Dues', 'now', '1.250', 'format="ixt:num-future"')} million.</p>")
    answer = ask(document, "What were dues?", concept="lw:Dues")
    assert (answer.status, answer.value) == (Status.UNCERTAIN, None)
    assert "format" in answer.note


@pytest.mark.parametrize(
    ("attributes", "content", "expected"),
    [
        ('format="ixt:fixed-false"', "☒", "no"),
        ('format="ixt-sec:boolballotbox"', "☒", "yes"),
        ("", "Yes", "yes"),
        ('continuedAt="rest"', "It is", "It is not a shell."),
    ],
)
def test_a_text_fact_is_answered_with_its_value(ask, attributes, content, expected):
    fact = f'<ix:nonNumeric name="dei:EntityShellCompany" contextRef="now" {attributes}>{content}</ix:nonNumeric>'
    document = parse_tagged(f'<p>Shell company: {fact}</p><p><ix:continuation id="rest">not a shell.</ix:continuation>')
    answer = ask(document, "Is the registrant a shell company?", concept="dei:EntityShellCompany")
    assert (answer.status, answer.answer) == (Status.ANSWERED, expected)


def test_without_the_tag_the_page_is_read(ask):
    answer = ask("harborline", "What was revenue?", concept="us-gaap:Revenues")
    assert (answer.value, answer.source == "xbrl") == (1_284_600_000, False)


@pytest.mark.usefixtures("here", "models")
def test_tags_become_labels_and_do_not_overrule_a_person():
    Path("in").mkdir()
    Path("in/lantern.htm").write_text(TAGGED)
    question = "What was net income for the fiscal year ended December 31, 2024?"
    api.import_labels(
        write_rows("own.csv", ("document", "question", "answer"), ("in/lantern.htm", question, "55 million"))
    )
    result = filingloop("label", "import", "in", HARBORLINE)
    assert (result.returncode, "Imported 3 labels" in result.stdout, "no figures tagged" in result.stderr) == (
        3,
        True,
        True,
    )
    assert api.import_labels("in/*.htm").imported == 0
    api.export_labels("labels.csv")
    assert {row["question"]: row["answer"] for row in read_csv("labels.csv")} == {
        "What was total revenue for the fiscal year ended December 31, 2024?": "$4,812",
        "What was total revenue for the fiscal year ended December 31, 2023?": "$4,010",
        "What was sales revenue net for the fiscal year ended December 31, 2024?": "4,790",
        question: "",
    }


def test_the_latest_tag_answers_where_the_filing_has_no_calendar(ask):
    facts = tag("Revenues", "now", "4,812"), tag("Revenues", "then", "4,010")
    markup = f"<div hidden><ix:header>{HEADER}</ix:header></div><p>Takings were {facts[0]}, up from {facts[1]}.</p>"
    assert ask(parse_filing(markup.encode()), "What was revenue?", concept="Revenues").value == 4_812_000_000
