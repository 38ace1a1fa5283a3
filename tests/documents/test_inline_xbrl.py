"""Inline XBRL facts: transformation rules, continuations, exclusions, namespaces and report packages."""

from datetime import date
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents.formats.transforms import transform_number
from filingloop.documents.parse import parse_filing
from filingloop.schemas.errors import UnreadableFiling
from tests.helpers import html

HEADER = """<div style="display:none"><i:header><i:hidden>
    <i:nonFraction id="h1" name="a:Hidden" contextRef="y" unitRef="eur">0</i:nonFraction></i:hidden>
    <x:context id="y"><x:startDate>2024-01-01</x:startDate><x:endDate>2024-12-31</x:endDate></x:context>
    <x:unit id="eur"><x:measure>iso4217:EUR</x:measure></x:unit>
    <x:unit id="pure"><x:measure>xbrli:pure</x:measure></x:unit></i:header></div>"""


def tag_number(content, attributes="", unit="eur"):
    return f'<i:nonFraction name="a:Fares" contextRef="y" unitRef="{unit}" {attributes}>{content}</i:nonFraction>'


def tag_text(content, attributes="", concept="a:Remark"):
    return f'<i:nonNumeric name="{concept}" contextRef="y" {attributes}>{content}</i:nonNumeric>'


def read_facts(markup):
    """The header comes last, and no prefix is the customary one."""
    return html(f"<div>Note: {markup}</div>", HEADER).facts


@pytest.mark.parametrize(
    ("rule", "content", "expected"),
    [
        ("numcommadot", "9,876.5", "9876.5"),
        ("numdotcomma", "9.876", "9876"),
        ("numspacedot", "9&#160;876.5", "9876.5"),
        ("numspacecomma", "9 876,5", "9876.5"),
        ("numcomma", "9,876", "9.876"),
        ("numdotdecimalin", "98,76,543.2", "9876543.2"),
        ("num-dot-decimal", "3 18 .9", "318.9"),
        ("num-comma-decimal", "9.876,5", "9876.5"),
        ("num-dot-decimal-apos", "9’876.5", "9876.5"),
        ("num-comma-decimal-apos", "9'876,5", "9876.5"),
        ("num-unit-decimal", "1.200 euro 5 cent", "1200.05"),
        ("numunitdecimal", "３元２５分", "3.25"),
        ("numdash", "-", "0"),
        ("zerodash", "—", "0"),
        ("fixed-zero", "nil", "0"),
        ("numwordsen", "Two hundred and forty-one", "241"),
        ("numwordsen", "no", "0"),
        ("num-dot-decimal", "9.876,5", None),
        ("num-dot-decimal", "(12)", None),
        ("zerodash", "12", None),
        ("numwordsen", "several", None),
        ("num-roman", "12", None),
    ],
)
def test_a_number_follows_its_format(rule, content, expected):
    [fact] = read_facts(tag_number(content, f'format="t:{rule}"'))
    assert (fact.value, fact.unit) == (expected and Decimal(expected), "EUR")


@given(st.decimals(0, 10**12, places=2), st.sampled_from([("numdotdecimal", ",."), ("numcommadecimal", " ,")]))
def test_a_formatted_number_reads_back(number, notation):
    rule, marks = notation
    assert transform_number(rule, f"{number:,f}".translate(str.maketrans(",.", marks))) == number


def test_a_format_of_an_unknown_registry_is_reported():
    document = html(HEADER, tag_number("1.234", 'xmlns:own="urn:own" format="own:num-dot-decimal"'))
    assert document.facts[0].value is None
    assert "own:num-dot-decimal" in document.note


def test_hundredths_are_a_percentage_only_without_a_currency():
    facts = read_facts(tag_number("40", 'scale="-2"') + " " + tag_number("40", 'scale="-2" sign="-"', unit="pure"))
    assert [(fact.value, fact.unit) for fact in facts] == [(Decimal("0.4"), "EUR"), (-40, "%")]


def test_nested_facts_each_have_their_scale():
    assert {fact.value for fact in read_facts(tag_number(tag_number("7", 'scale="3"'), 'scale="6"'))} == {7e3, 7e6}


def test_nil_and_struck_facts_are_left_out():
    assert not read_facts(tag_number("—", 'xsi:nil="true" format="t:fixed-zero"') + f"<s>{tag_number('7')}</s>")


def test_a_hidden_fact_is_placed_at_the_text_that_displays_it():
    document = html(HEADER, '<p>There was <span style="-sec-ix-hidden:h1">no</span> impairment.</p>')
    assert [(fact.concept, fact.value, document.slice(fact)) for fact in document.facts] == [("a:Hidden", 0, "no")]


def test_facts_in_positioned_text_keep_their_cells():
    cells = [(0, 200, "2024"), (0, 300, "2023"), (20, 0, "Fares"), (20, 300, "1,200"), (20, 200, tag_number("1,200"))]
    document = html(HEADER, *(f'<p style="position:absolute;top:{y}px;left:{x}px">{text}</p>' for y, x, text in cells))
    [fact], [row] = document.facts, document.tables[0].rows
    assert (fact.start, fact.end) == (row.cells[0].start, row.cells[0].end)


def test_the_profile_follows_formats_and_namespaces():
    period_end = tag_text(
        "05.04.2025", 'xmlns:d="http://xbrl.sec.gov/dei/2025" format="t:date-day-month-year"', "d:DocumentPeriodEndDate"
    )
    assert html(HEADER, period_end).profile.period_end == date(2025, 4, 5)


def build_package(members):
    output = BytesIO()
    with ZipFile(output, "w") as archive:
        for name, content in ({"META-INF/taxonomyPackage.xml": ""} | members).items():
            archive.writestr(f"ferries-2024/{name}", content)
    return output.getvalue()


def test_the_documents_of_a_packaged_report_share_contexts_and_style_sheets():
    accounts = f'<link rel="stylesheet" href="a.css"/><p class="old">Draft.</p><p>Fares were {tag_number("7")}.</p>'
    members = {"reports/set/1.xhtml": accounts, "reports/set/2.xhtml": HEADER, "reports/set/a.css": ".old{opacity:0}"}
    document = parse_filing(build_package(members))
    assert document.text == "Fares were 7."
    assert [(fact.unit, str(fact.period)) for fact in document.facts] == [("EUR", "2024-01-01/2024-12-31")]


def test_a_package_without_an_inline_report_fails_with_that_cause():
    with pytest.raises(UnreadableFiling, match="no inline XBRL report"):
        parse_filing(build_package({"reports/facts.json": "{}"}))


@pytest.mark.parametrize(
    ("rule", "content", "expected"),
    [
        ("fixed-false", "☒", "no"),
        ("booleantrue", "The accounts are audited.", "yes"),
        ("boolballotbox", "☐", "no"),
        ("boolballotbox", "☑", "yes"),
        ("dateslasheu", "05/04/25", "2025-04-05"),
        ("date-month-day-year", "05/04/2025", "2025-05-04"),
        ("date-day-monthname-year-en", "5 April 2025", "5 April 2025"),
        ("durmonth", "18", "18 months"),
        ("durwordsen", "three years", "three years"),
    ],
)
def test_a_text_fact_follows_its_format(rule, content, expected):
    [fact] = read_facts(tag_text(content, f'format="t:{rule}"'))
    assert fact.text == expected


def test_a_text_fact_has_its_continuations_and_lacks_its_exclusions():
    last = '<i:continuation id="c2">in <i:exclude>Page 4 </i:exclude>Ber<b>gen</b>.</i:continuation>'
    first = tag_text("The fleet is regis", 'continuedAt="c1"') + '<i:continuation id="c1" continuedAt="c2">tered'
    [fact] = read_facts(f"<p>{first}</i:continuation></p><p>3</p><p>{last}</p>")
    assert fact.text == "The fleet is registered in Bergen."


@pytest.mark.parametrize("continuation", ["", '<i:continuation id="c1" continuedAt="c1"></i:continuation>'])
def test_a_text_fact_with_a_broken_chain_is_left_out(continuation):
    assert not read_facts(tag_text("There is", 'continuedAt="c1"') + continuation)
