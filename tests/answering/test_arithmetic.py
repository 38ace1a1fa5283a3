"""Sums, averages, ratios, margins and comparisons: from the question's words, and from the table model."""

from decimal import Decimal

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from filingloop.annotation.formats.tatqa import as_html
from filingloop.documents.parse import parse_filing
from filingloop.models.table.expression import evaluate, written
from filingloop.schemas.answer import AnswerType, Status
from tests.answering.filings import DOCUMENTS, evaluated
from tests.helpers import ANNUAL, QUARTERLY, html, table

HARBORLINE = DOCUMENTS["harborline"]
SALES, INCOME, ASSETS = [1_284_600, 1_191_300, 1_102_750], [101_440, 84_350, 68_340], [864_250, 796_650]


@pytest.mark.parametrize(
    ("question", "value", "unit"),
    [
        ("What was the operating margin?", 100 * 142_450 / SALES[0], "%"),
        ("What was the net profit margin in fiscal 2024?", 100 * INCOME[1] / SALES[1], "%"),
        ("What was net income as a percentage of total assets?", 100 * INCOME[0] / ASSETS[0], "%"),
        ("What was the ratio of revenue to total assets in 2024?", SALES[1] / ASSETS[1], ""),
        ("What was revenue in 2024 and 2025 combined?", 1000 * sum(SALES[:2]), "USD"),
        ("What was average net income over the last three years?", 1000 * sum(INCOME) / 3, "USD"),
        ("What were average total assets?", 1000 * sum(ASSETS) / 2, "USD"),
        ("What is the sum of inventories and goodwill?", None, "USD"),
        ("By how much did operating income exceed net income?", 1000 * (142_450 - INCOME[0]), "USD"),
        ("What was revenue excluding the Leisure segment?", 801_220_000, "USD"),
        ("What percentage of net sales came from Leisure?", 100 * 483_380 / SALES[0], "%"),
        ("What was revenue per employee?", 1000 * SALES[0] / 2_340, "USD"),
        ("What was the revenue CAGR from 2023 to 2025?", 100 * ((SALES[0] / SALES[2]) ** 0.5 - 1), "%"),
        ("What was the CAGR of revenue since 2023?", 100 * ((SALES[0] / SALES[2]) ** 0.5 - 1), "%"),
        ("What was the 2-year revenue CAGR through 2025?", 100 * ((SALES[0] / SALES[2]) ** 0.5 - 1), "%"),
        (
            "What is Harborline's year-over-year change in revenue from FY2024 to FY2025 (in units of percents)?",
            100 * (SALES[0] / SALES[1] - 1),
            "%",
        ),
        ("Total assets divided by revenue times 365", 365 * ASSETS[0] / SALES[0], ""),
        ("What was Leisure's operating margin?", 100 * 40_970 / 483_380, "%"),
        ("What was Leisure's share of net sales?", 100 * 483_380 / SALES[0], "%"),
        ("What was the return on average assets?", 100 * INCOME[0] / (sum(ASSETS) / 2), "%"),
        (
            "By how many percentage points did the net margin change from 2024 to 2025?",
            100 * (INCOME[0] / SALES[0] - INCOME[1] / SALES[1]),
            "%",
        ),
        (
            "You are an analyst. What is the FY2025 spin? Spin is defined as: FY2025 revenue / (average total assets"
            " between FY2024 and FY2025). Round your answer to two decimal places.",
            SALES[0] / (sum(ASSETS) / 2),
            "",
        ),
    ],
)
def test_it_is_worked_out_across_tables_and_its_formula_gives_the_value(ask, question, value, unit):
    answer = ask(HARBORLINE, question)
    value = value or float(sum(ask(HARBORLINE, f"What was {each}?").value for each in ("inventories", "goodwill")))
    assert (answer.status, float(answer.value), answer.unit) == (Status.ANSWERED, pytest.approx(value, abs=1e-4), unit)
    assert round(evaluated(HARBORLINE, answer), 4) == answer.value


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("In which year was net income the highest?", "2025"),
        ("Which year had the lowest revenue?", "2023"),
        ("Which was larger, goodwill or inventories?", "inventories"),
        ("Did revenue increase from 2023 to 2024?", "yes"),
        ("Was net income higher than operating income?", "no"),
        ("Did net sales exceed $1 billion?", "yes"),
        ("What was net income in 2024 and 2025, respectively?", "$84,350; $101,440"),
    ],
)
def test_comparisons_and_lists_cite_their_figures(ask, question, text):
    answer = ask(HARBORLINE, question)
    assert (answer.status, answer.answer.lower(), answer.value) == (Status.ANSWERED, text, None)
    assert evaluated(HARBORLINE, answer) is not None


@pytest.mark.parametrize(
    ("document", "question"),
    [
        ("tessellate", "What was the CAGR of net income from 2022 to 2024?"),
        ("harborline", "What was average revenue since 2023?"),
        ("harborline", "What was the amount of the notes issued @5%?"),
        ("harborline", "What were total assets net of goodwill?"),
        ("harborline", "What percentage of the increase in revenue came from Leisure?"),
        ("harborline", "Which was smaller, revenue or 5?"),
    ],
)
def test_what_cannot_be_worked_out_is_not_answered(ask, document, question):
    assert ask(document, question).status in (Status.UNCERTAIN, Status.NO_ANSWER)


def test_a_figure_that_people_define_differently_is_only_a_candidate(ask):
    answer = ask(HARBORLINE, "What was the return on assets?")
    assert (answer.status, answer.candidate, answer.value) == (Status.UNCERTAIN, "12.22%", None)
    assert "define" in answer.note


def test_the_stated_type_makes_a_ratio_a_percentage(ask):
    answer = ask(HARBORLINE, "What was net income divided by revenue?", type=AnswerType.PERCENT)
    assert (round(answer.value, 2), answer.unit) == (Decimal("7.90"), "%")


def test_a_quarter_is_not_set_against_nine_months(ask):
    headings = "|2>Three Months Ended September 30,|2>Nine Months Ended September 30,", "|2024|2023|2024|2023"
    document = html(
        QUARTERLY,
        "<h2>Consolidated Statements of Income</h2><p>(In millions)</p>",
        table(*headings, "Revenue|$330|$300|$960|$870", "Net income|25|20|44|10"),
        "<h2>Consolidated Statements of Cash Flows</h2><p>(In millions)</p>",
        table(
            "|2>Nine Months Ended September 30,", "|2024|2023", "Net cash provided by operating activities|$240|$210"
        ),
    )
    assert ask(document, "What was operating cash flow as a percentage of revenue?").value == 25
    assert ask(document, "What was operating cash flow as a percentage of revenue in the latest quarter?").value is None


def build_filing(*income_rows):
    """An annual report whose income statement starts with `income_rows`."""
    years = "|2>Year Ended December 31,", "|2024|2023"
    return html(
        ANNUAL,
        "<h2>Consolidated Statements of Operations</h2><p>(In millions)</p>",
        table(*years, *income_rows, "Operating loss|(40)|(10)", "Net loss|$(50)|$(20)"),
        "<h2>Consolidated Balance Sheets</h2><p>(In millions)</p>",
        table("|December 31, 2024|December 31, 2023", "Inventories|$90|$70", "Total assets|$2,100|$2,000"),
        "<h2>Consolidated Statements of Cash Flows</h2><p>(In millions)</p>",
        table(*years, "Net cash provided by operating activities|$240|$210"),
    )


RETAILER = build_filing("Net sales|$1,000|$900", "Cost of sales|700|600")
TWO_REVENUES = "Products|$200|$150", "Services|800|750", "Total revenues|1,000|900"


@pytest.mark.parametrize(
    "rows",
    [
        ("Net sales|$1,000|$900", "Cost of sales|700|600"),
        (*TWO_REVENUES, "Cost of products|120|100", "Cost of services|580|500", "Total cost of revenues|700|600"),
    ],
)
def test_a_gross_margin_is_worked_out_from_a_complete_cost(ask, rows):
    assert ask(build_filing(*rows), "What was the gross margin?").value == 30


@pytest.mark.parametrize(
    "rows",
    [
        ("Premiums|$800|$750", "Products|200|150", "Total revenues|1,000|900", "Medical costs|650|600",
         "Cost of products sold|120|100"),
        (*TWO_REVENUES, "Cost of products sold|120|100", "Cost of services|580|500"),
        ("Net sales|$950|$860", "Membership fees|50|40", "Total revenues|1,000|900", "Cost of sales|700|600"),
        ("Revenues|$1,000|$900", "Cost of revenues (exclusive of depreciation)|300|280", "Depreciation|400|380"),
        ("Operating revenues|$1,000|$900", "Fuel|300|280", "Salaries and wages|400|380"),
    ],
)  # fmt: skip
def test_a_gross_margin_is_uncertain_where_no_cost_row_covers_all_revenue(ask, rows):
    answer = ask(build_filing(*rows), "What was the gross margin?")
    assert answer.status is Status.UNCERTAIN
    assert "rows to use" in answer.note


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Did cost of sales improve?", "no"),
        ("Did net sales improve?", "yes"),
        ("Did the net loss increase?", "yes"),
        ("Did the net loss improve?", "no"),
        ("In which year was the net loss the largest?", "2024"),
        ("Was revenue higher in 2023 than in 2024?", "no"),
        ("Was revenue higher than in 2023?", "yes"),
        ("Did revenue fall below $500 million?", "no"),
        ("Which was higher, revenue in 2023 or revenue in 2024?", "2024"),
    ],
)
def test_a_comparison_follows_the_direction_of_its_item(ask, question, expected):
    assert ask(RETAILER, question).answer == expected


@pytest.mark.parametrize(
    "question",
    [
        "Did inventories improve?",
        "Did revenue not increase?",
        "Did revenue and operating cash flow increase?",
        "Did revenue exceed €500 million?",
        "Was the gross margin above 0.5?",
        "By how much did revenue decrease?",
        "By how much did the net loss decrease?",
        "What was the percentage change in the operating margin?",
    ],
)
def test_a_result_that_would_mislead_is_uncertain(ask, question):
    assert ask(RETAILER, question).status is Status.UNCERTAIN


def test_a_return_is_not_worked_out_from_one_quarter(ask):
    answer = ask("quarter", "What was ROA using year-end assets?")
    assert (answer.status, "part of a year" in answer.note) == (Status.UNCERTAIN, True)


ROWS = [
    ["", "", "Year ended June 30,", ""],
    ["", "2019", "2018", "2017"],
    ["Sales by product:", "", "", ""],
    ["Ropes", "$4,120", "$3,905", "$4,410"],
    ["Anchors", "1,875", "2,240", "1,310"],
    ["Sails", "960", "715", "505"],
    ["Total sales", "$6,955", "$6,860", "$6,225"],
]
NOTES = ["Sales are shown below (in thousands):", "Sales of anchors fell because a harbour closed for dredging."]
EXCERPT = parse_filing(as_html(ROWS, NOTES).encode())


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Which product had the highest sales in 2018?", "Ropes"),
        ("In which years did Anchors exceed $1,500 thousand?", "2019; 2018"),
        ("How many years did Ropes exceed $4,000 thousand?", "2"),
        ("What are the components of sales by product?", "Ropes; Anchors; Sails"),
        ("What is the average of Sails?", "726,666.6667"),
        ("Why did sales of anchors fall?", "a harbour closed for dredging"),
    ],
)
def test_the_table_model_works_out_of_the_box(ask, question, text):
    answer = ask(EXCERPT, question)
    assert (answer.answer or answer.candidate).removeprefix("because ") == text
    assert not answer.formula or evaluated(EXCERPT, answer)


def test_a_scale_is_never_made_up(ask):
    bare = parse_filing(as_html(ROWS, []).encode())
    assert [ask(each, "What was the change in Sails from 2018 to 2019?").value for each in (bare, EXCERPT)] == [
        245,
        245_000,
    ]


EXPRESSIONS = st.recursive(
    st.integers(0, 2) | st.sampled_from(["2", "100"]),
    lambda inner: st.tuples(st.sampled_from("+-*/"), inner, inner),
    max_leaves=7,
)


@given(EXPRESSIONS, st.lists(st.integers(-9, 9).map(Decimal), min_size=3, max_size=3))
def test_any_expression_is_written_as_it_is_evaluated(expression, values):
    try:
        value = evaluate(expression, values)
    except ArithmeticError:
        assume(False)
    again = eval(written(expression, "abc", values), dict(zip("abc", map(float, values), strict=True)))
    assert again == pytest.approx(float(value), abs=1e-9)
