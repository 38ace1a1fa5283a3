"""Typed, pasted and widely marked answers, in the forms that reviewers give them."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.answering.reviewed import settled
from filingloop.documents.parse import parse_filing
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage
from filingloop.schemas.model import Task
from tests.helpers import ANNUAL, html, table

ADVERTISING = "Advertising expense was $45 million and $39 million in 2024 and 2023, respectively."
BACKLOG = "Backlog increased $12 million, or 8%, to $162 million."
FREIGHT = "Freight volume decreased 6% in 2024."
POLICY = "The board reviews the payout each year, and keeps at least $50 million in reserve."
FILING = html(
    ANNUAL,
    "<p>Indicate by check mark if the registrant is a well-known seasoned issuer. Yes ☐ No ☒</p>",
    f"<p>{ADVERTISING} {BACKLOG}</p><p>{FREIGHT} {POLICY} The lease on our depot costs $2.4 million a year.</p>",
    "<p>Consolidated Statements of Operations (in millions, except per share amounts)</p>",
    table(
        "|2024|2023",
        "Revenue|$7,900|$8,420",
        "Cost of sales|4,870|5,100",
        "Net loss|(215)|(180)",
        "Diluted earnings per share|$(1.42)|$(1.20)",
    ),
    "<p>Consolidated Balance Sheets (in millions)</p>",
    table("|December 31, 2024|December 31, 2023", "Goodwill|$511|$498", "Total current assets|900|850"),
    "<p>Awards (in thousands)</p>",
    table("|December 31, 2024|December 31, 2023", "Options outstanding|511|470"),
    "<p>A severance charge of $1,240 was recorded.</p>",
)
CHINESE = html(
    "<p>青松泵业股份有限公司2024年年度报告</p><p>报告期内，公司实现海外收入3.52亿元，同比下降4.1%。</p>",
    "<p>合并利润表</p><p>单位：万元</p>",
    table("项目|2024年度|2023年度", "营业收入|73,450.12|70,120.50", "净利润|-1,204.30|980.00"),
)
GERMAN = html(
    ANNUAL,
    "<p>Income statement (EUR million)</p>",
    table("|2024|2023", "Revenue|12.480,5|11.902,1", "Personnel expenses|1.265|1.190", "Other income|84,2|77,9"),
)
YEAR, YEAR_END = "2024-01-01/2024-12-31", "2024-12-31"


def review(question, typed="", *marked, document=FILING):
    marks = tuple(Mark(document.text.index(text), document.text.index(text) + len(text)) for text in marked)
    passages = (Passage(document.text, marks=marks),) if marks else ()
    return settled(document, Label(task=Task.READ, question=question, typed=typed, passages=passages)).row


@pytest.mark.parametrize(
    "typed",
    [
        *("$\t511", "$\xa0511", "$\n511", "511.", "\u200b$511 ", "＄５１１", "511m", "$511 (in millions)"),
        *("about $511 million", "Goodwill\t$\t511\t$\t498", "Goodwill $ 511", "Goodwill was $511 at year end"),
    ],
)
def test_a_pasted_figure_is_read_as_the_filing_prints_it(typed):
    row = review("What was goodwill?", typed)
    assert (row.answer, row.value, row.unit, row.period) == ("$511", 511_000_000, "USD", YEAR_END)


@pytest.mark.parametrize("is_marked", [False, True], ids=["pasted", "marked"])
@pytest.mark.parametrize(
    ("question", "text", "value"),
    [
        ("What was advertising expense?", ADVERTISING, 45_000_000),
        ("How much was spent on advertising in 2023?", ADVERTISING, 39_000_000),
        ("How much was backlog?", BACKLOG, 162_000_000),
        ("What was backlog?", BACKLOG, 162_000_000),
        ("By what percentage did backlog change?", BACKLOG, 8),
        ("By what percentage did freight volume change?", FREIGHT, -6),
        ("What does the depot lease cost?", "The lease on our depot costs $2.4 million a year.", 2_400_000),
        ("What was revenue in 2023?", "Revenue | $7,900 | $8,420", 8_420_000_000),
        ("What were vested options?", "Options outstanding | 511 | 470", 511_000),
        ("What is the dividend policy?", POLICY, None),
    ],
)
def test_a_sentence_or_a_row_gives_the_figure_that_the_question_asks_for(question, text, value, is_marked):
    row = review(question, "", text) if is_marked else review(question, text)
    assert (row.value, row.evidence) == (value, text)


@pytest.mark.parametrize(
    ("question", "typed", "marked", "expected"),
    [
        ("By how much did revenue change?", "-520", [], (-520_000_000, "USD", YEAR)),
        ("By what percentage did revenue change?", "down 6.2%", [], (Decimal("-6.2"), "%", YEAR)),
        ("By what percentage did revenue change?", "(6.2)%", ["7,900", "8,420"], (Decimal("-6.2"), "%", YEAR)),
        ("By how much did goodwill change?", "13", ["$511 | $498"], (13_000_000, "USD", YEAR_END)),
        ("What was gross margin in 2023?", "39.4%", [], (Decimal("39.4"), "%", "2023-01-01/2023-12-31")),
        ("What was the current ratio?", "1.8", [], (Decimal("1.8"), "", YEAR_END)),
        ("What were basic earnings per share?", "$(1.45)", [], (Decimal("-1.45"), "USD/share", YEAR)),
        ("What was operating income in 2024?", "a loss of $90 million", [], (-90_000_000, "USD", YEAR)),
        ("What was days sales outstanding in 2024?", "45 days", [], (45, "", YEAR)),
        ("What was revenue?", "$7.90 billion", [], (7_900_000_000, "USD", YEAR)),
        ("What was the severance charge in 2024?", "1,240 USD", ["$1,240"], (1_240, "USD", YEAR)),
    ],
)
def test_a_typed_value_gets_its_unit_and_period(question, typed, marked, expected):
    row = review(question, typed, *marked)
    assert (row.value, row.unit, row.period) == expected


@pytest.mark.parametrize(
    ("question", "typed", "marked", "reason"),
    [
        ("What was the outlay?", "511", [], "scale of '511' is unclear"),
        ("What was free cash flow?", "$777", [], "scale"),
        ("What was the severance charge?", "", ["$1,240"], "scale"),
        ("What was the severance charge?", "$1,240", [], "scale"),
        ("By how much did revenue change?", "520", ["7,900", "8,420"], "negative"),
        ("By how much did revenue change?", "Revenue\t$7,900\t$8,420", [], "several figures"),
        ("How much was the provision?", "It was $5 million before tax, or $4 million after it", [], "several figures"),
        ("What was net income?", "$215 million", [], "negative"),
    ],
)
def test_an_ambiguous_figure_is_set_aside(question, typed, marked, reason):
    with pytest.raises(InvalidLabel, match=reason):
        review(question, typed, *marked)


@pytest.mark.parametrize("typed", ["Yes", "No", "yes.", "December 31, 2024"])
def test_a_short_typed_answer_is_not_cited_to_unrelated_text(typed):
    row = review("Was a chairman appointed?", typed)
    assert (row.answer, row.page, row.evidence) == (typed, None, "")


@pytest.mark.parametrize("typed", ["5% to 7%", "less than 1%", "SOFR plus 1.25%"])
def test_a_range_or_a_bound_has_no_value(typed):
    row = review("What is the interest rate?", typed)
    assert (row.answer, row.value) == (typed, None)


@pytest.mark.parametrize(
    ("question", "typed", "value", "unit"),
    [
        ("营业收入是多少？", "73,450.12", 734_501_200, "CNY"),
        ("营业收入是多少？", "73450.12万元", 734_501_200, "CNY"),
        ("营业收入是多少？", "约７．３５亿元", 735_000_000, "CNY"),
        ("What was revenue?", "73450.12", 734_501_200, "CNY"),
        ("净利润是多少？", "亏损1,204.30万元", -12_043_000, "CNY"),
        ("营业收入同比增加了多少？", "3,329.62", 33_296_200, "CNY"),
        ("研发投入是多少？", "￥2.1亿", 210_000_000, "CNY"),
        ("海外收入是多少？", "报告期内，公司实现海外收入3.52亿元，同比下降4.1%。", 352_000_000, "CNY"),
        ("海外收入同比增长率是多少？", "下降4.1%", Decimal("-4.1"), "%"),
    ],
)
def test_chinese_figures(question, typed, value, unit):
    row = review(question, typed, document=CHINESE)
    assert (row.value, row.unit) == (value, unit)


def test_a_figure_is_read_in_the_notation_of_the_filing():
    assert review("What were personnel expenses?", "1.265", document=GERMAN).value == 1_265_000_000
    assert review("What were personnel expenses?", "1,265", document=GERMAN).value == 1_265_000_000
    assert review("What was revenue?", "12480.5", document=GERMAN).value == 12_480_500_000
    with pytest.raises(InvalidLabel, match="decimal point"):
        review("What was EBITDA?", "2.310 million", document=GERMAN)


def test_a_bare_number_is_in_full_in_a_document_with_no_scaled_table():
    contract = parse_filing(b"The tenant pays rent monthly. The deposit is returned within thirty days.")
    assert review("How much is the rent?", "$950", document=contract).value == 950


@given(number=st.integers(1, 9_999), question=st.sampled_from(["What was goodwill?", "How much was the write-off?"]))
def test_a_bare_number_is_never_stored_unscaled_where_tables_are_scaled(number, question):
    try:
        value = review(question, f"${number:,}").value
    except InvalidLabel:
        return
    assert abs(value) >= 1_000 * number
