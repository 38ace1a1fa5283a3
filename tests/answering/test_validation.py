"""A neighbouring figure is never `answered`, and an answer that may exist is never `no_answer`."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from filingloop.answering.amounts import with_value
from filingloop.answering.ask import read_question
from filingloop.answering.findings import Finding
from filingloop.answering.line_items import shipped_items
from filingloop.answering.timing import place
from filingloop.answering.validation.multiple_values import asks_for_multiple_values
from filingloop.documents.calendar import FiscalCalendar
from filingloop.schemas.answer import Status
from filingloop.schemas.document import Range
from tests.answering.filings import FILLER
from tests.helpers import ANNUAL, html, table

STATEMENTS = (
    ANNUAL,
    FILLER,
    "<h2>Consolidated Statements of Income</h2><p>(In millions)</p>",
    table(
        "|2>Year Ended December 31,",
        "|2024|2023",
        "Revenue|$8,120|$7,400",
        "Cost of sales|4,870|4,520",
        "Gross profit|3,250|2,880",
        "Operating income|1,310|1,105",
        "Income before income taxes|1,240|1,020",
        "Income tax expense|260|215",
        "Net income|$980|$805",
    ),
    "<h2>Consolidated Balance Sheets</h2><p>(In millions)</p>",
    table(
        "|December 31, 2024|December 31, 2023",
        "Cash and cash equivalents|$615|$540",
        "Short-term investments|212|190",
        "Total assets|9,930|9,410",
        "Operating lease liabilities, less current portion|344|361",
        "Long-term debt|2,475|2,690",
    ),
    "<h2>Consolidated Statements of Cash Flows</h2><p>(In millions)</p>",
    table(
        "|2>Year Ended December 31,",
        "|2024|2023",
        "Repayment of long-term debt|(315)|(280)",
        "Dividends paid to noncontrolling interests|(32)|(35)",
        "Effect of exchange rate changes on cash|33|(40)",
        "Cash paid for income taxes|237|201",
    ),
)
NOTES = (
    "<h3>Note 4. Segments</h3><p>Revenue by segment, in the United States and abroad, was (in millions):</p>",
    table("|2024|2023", "Marine|$5,020|$4,600", "Rail|3,100|2,800", "Total revenue|$8,120|$7,400"),
    "<h3>Note 5. Income Taxes</h3><p>Deferred tax assets were as follows (in millions):</p>",
    table("|December 31, 2024|December 31, 2023", "Allowance for doubtful accounts|$14|$12", "Warranties|31|29"),
    "<h3>Note 6. Retirement Plans</h3>",
    "<p>The accumulated benefit obligation of the pension plans was $702 million at December 31, 2024.</p>",
    "<p>The projected benefit obligation of the U.S. qualified pension plan was $388 million at December 31, 2024.</p>",
    "<h3>Note 7. Credit Facilities</h3>",
    "<p>The Lakeside revolving credit facility is $40 million.</p>",
    "<h3>Note 8. Advertising</h3><p>Advertising expense was $37.3 in 2024.</p>",
)
FILING = html(*STATEMENTS, *NOTES)


def tag_revenue(value):
    return (
        '<ix:nonFraction name="us-gaap:Revenues" contextRef="year" unitRef="usd" scale="6" '
        f'format="ixt:num-dot-decimal">{value}</ix:nonFraction>'
    )


TAGGED_FILING = html(
    '<div style="display:none"><ix:header><ix:resources><xbrli:context id="year"><xbrli:period>'
    "<xbrli:startDate>2024-01-01</xbrli:startDate><xbrli:endDate>2024-12-31</xbrli:endDate></xbrli:period>"
    '</xbrli:context><xbrli:unit id="usd"><xbrli:measure>iso4217:USD</xbrli:measure></xbrli:unit>'
    "</ix:resources></ix:header></div>",
    *(part.replace("$8,120", tag_revenue("8,120")) for part in STATEMENTS),
)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was revenue?", "8120000000"),
        ("What was Marine segment revenue?", "5020000000"),
        ("What were repayments of long-term debt?", "315000000"),
        ("What were dividends paid to noncontrolling interests?", "32000000"),
        ("How much cash was paid for income taxes?", "237000000"),
    ],
)
def test_matching_question_is_answered(ask, question, expected):
    answer = ask(FILING, question)
    assert (answer.status, answer.value) == (Status.ANSWERED, Decimal(expected))


@pytest.mark.parametrize(
    "question",
    [
        "What was comparable sales growth?",
        "What was adjusted operating income?",
        "What was core operating profit?",
        "What was gross revenue?",
        "What was other revenue?",
        "What was revenue in the United States?",
        "What was revenue by segment?",
        "What was revenue for each of the last two years?",
        "What were net assets?",
        "What was the cash tax rate?",
    ],
)
def test_unmatched_qualifier_is_uncertain(ask, question):
    assert ask(FILING, question).status is Status.UNCERTAIN


@pytest.mark.parametrize(
    "question",
    [
        "What is total debt?",
        "What were investments?",
        "What was the exchange rate?",
        "What are total operating lease liabilities?",
        "What was the allowance for doubtful accounts?",
        "What is the projected benefit obligation of the pension plans?",
        "What is the size of the revolving credit facility?",
    ],
)
def test_narrower_figure_is_uncertain(ask, question):
    assert ask(FILING, question).status is Status.UNCERTAIN


UK_ACCOUNTS = html(
    "<h1>Wrenfield Foods Limited</h1><p>Annual report for the year ended 31 December 2024</p>",
    "<h2>Consolidated Balance Sheet</h2>",
    table(
        "|2024|2023",
        "|£|£",
        "Tangible assets|412,300|398,100",
        "Investments|90,000|90,000",
        "Total fixed assets|502,300|488,100",
        "Stocks|64,500|61,200",
        "Equity attributable to owners of the parent|481,150|455,020",
        "Non-controlling interests|85,650|94,280",
    ),
)


@pytest.mark.parametrize(
    "question", ["What was property, plant and equipment?", "What was total equity?", "What were inventories?"]
)
def test_item_with_another_name_is_uncertain(ask, question):
    assert ask(UK_ACCOUNTS, question).status is Status.UNCERTAIN


def test_postal_code_is_not_the_headquarters(ask):
    cover = "<p>P.O. Box 4100</p><p>Tulsa, OK</p><p>74101-4100</p><p>(Address of principal executive offices)</p>"
    assert ask(html(ANNUAL, cover, FILLER), "Where is the company headquartered?").status is Status.UNCERTAIN


def test_note_names_the_unmatched_word(ask):
    assert '"Portugal"' in ask(FILING, "What was Marine segment revenue in Portugal?").note


def test_unscaled_amount_in_scaled_filing_is_uncertain(ask):
    assert ask(FILING, "What was advertising expense in 2024?").status is Status.UNCERTAIN


@pytest.mark.parametrize(
    "sentence",
    [
        "On February 8, 2024 and May 9, 2024, we declared dividends of $0.40 per share.",
        "In 2024, the meeting approved the 2023 accounts and dividends declared were $0.40 per share.",
    ],
)
def test_figure_for_another_period_is_uncertain(ask, sentence):
    answer = ask(html(*STATEMENTS, f"<p>{sentence}</p>"), "What were dividends declared per share for the year?")
    assert answer.status is Status.UNCERTAIN


@pytest.mark.parametrize(
    "sentence",
    [
        "At December 31, 2024 and 2023, the warranty reserve was $86 million and $56 million.",
        "In 2024 the warranty reserve was $86 million on sales of $900 million; in 2023 the warranty reserve was "
        "$56 million on sales of $700 million.",
    ],
)
def test_prior_year_figure_in_a_sentence_is_not_valid(sentence):
    document = html(*STATEMENTS, f"<p>{sentence}</p>")
    question = read_question("How much was the warranty reserve?")[0]
    start = document.text.index("$56 million")
    finding = Finding("$56 million", 1, Range(start, start + 11), sentence)
    period = place(question.when, FiscalCalendar(document.profile))
    validated, is_valid = with_value(document, question, period, finding, document.paragraphs[-1])
    assert not is_valid or validated.value == 86_000_000


def test_conflicting_sentences_are_uncertain(ask):
    sentences = [f"<p>Advertising expense was ${amount} million.</p>{FILLER}" for amount in (37, 52)]
    assert ask(html(*STATEMENTS, *sentences), "What was advertising expense?").status is Status.UNCERTAIN


@pytest.mark.parametrize("question", ["What was revenue?", "What was the top line?", "col_7"])
def test_concept_answers_question_that_names_it(ask, question):
    answer = ask(TAGGED_FILING, question, concept="us-gaap:Revenues")
    assert (answer.value, answer.source) == (Decimal(8_120_000_000), "xbrl")


@pytest.mark.parametrize(
    "question", ["What was revenue in the United States?", "What was revenue by segment?", "What was adjusted revenue?"]
)
def test_concept_does_not_override_qualifier(ask, question):
    assert ask(TAGGED_FILING, question, concept="us-gaap:Revenues").status is Status.UNCERTAIN


@settings(max_examples=60)
@given(
    st.sampled_from(shipped_items().items),
    st.sampled_from(["adjusted", "core", "underlying", "organic", "pro forma", "normalized", "budgeted"]),
)
def test_no_line_item_absorbs_a_modifier(item, modifier):
    question = read_question(f"What was {modifier} {read_question(item.question)[0].subject}?")[0]
    assert not any(guess.is_explained for guess in shipped_items().guesses(question))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was revenue by geographic region in 2024?", True),
        ("Give the breakdown of inventories.", True),
        ("What was the operating income of each segment?", True),
        ("What was net income in each of the last three fiscal years?", True),
        ("分地区营业收入是多少？", True),
        ("What was net income divided by units?", False),
        ("What was cash provided by operating activities?", False),
        ("What was revenue per unit?", False),
        ("What were earnings per Class A share?", False),
    ],
)
def test_breakdown_detection(question, expected):
    assert asks_for_multiple_values(question) is expected


def test_absent_subject_is_no_answer(ask):
    assert ask(FILING, "What were net premiums written?").status is Status.NO_ANSWER


def test_unread_content_prevents_no_answer(ask):
    answer = ask(replace(FILING, note="no text could be read on page 2"), "What were net premiums written?")
    assert (answer.status, "not read" in answer.note) == (Status.UNCERTAIN, True)


def test_unsupported_language_prevents_no_answer(ask):
    german = html("<p>Die Umsatzerlöse des Konzerns stiegen im Geschäftsjahr 2024 auf 412 Millionen Euro.</p>" * 60)
    assert ask(german, "What was revenue?").status is Status.UNCERTAIN


def test_passage_on_subject_prevents_no_answer(ask):
    passage = "<p>Unrecognized tax benefits of $57 million would, if recognized, lower our effective tax rate.</p>"
    question = "How much of the unrecognized tax benefits would affect the effective tax rate?"
    assert ask(html(*STATEMENTS, passage), question).status is not Status.NO_ANSWER


def test_row_with_the_date_prevents_no_answer(ask):
    payments = table("Date|Amount", "1 February 2026|£12,500", "1 March 2026|£13,750", "1 April 2026|£14,100")
    answer = ask(html("<h1>Equipment Lease</h1>", payments), "What amount is due on 1 February 2026?")
    assert answer.status is not Status.NO_ANSWER


def test_successor_period_in_a_sentence_is_not_the_year(ask):
    sentence = "<p>Advertising expense was $14 million for the 2024 Successor period.</p>"
    assert ask(html(*STATEMENTS, sentence), "What was advertising expense in 2024?").status is Status.UNCERTAIN


def test_split_year_is_one_period():
    question = read_question("What was revenue in 2024-25?")[0]
    assert (question.subject, question.when.dating.year) == ("revenue", 2025)


def test_formula_that_the_filing_does_not_print_is_not_no_answer(ask):
    assert ask(FILING, "What was the unadjusted EBITDA % margin?").status is Status.UNCERTAIN
