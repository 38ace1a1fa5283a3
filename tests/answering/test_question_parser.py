"""From a question to its plan and its answer type, with no filing and no model."""

import calendar

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from filingloop.answering.ask import read_question
from filingloop.answering.composing import doubts
from filingloop.answering.composing.grammar import Disputed, Either, Line, Within, lines_in
from filingloop.answering.composing.plans import read_plan


def format_period(when):
    """Such as "2024", "2024Q2", or "-1" for the year before the latest."""
    year = f"{when.dating.year - when.years_back}" if when.dating.year else f"{-when.years_back or ''}"
    quarter = f"Q{when.dating.quarter}" if when.dating.quarter and when.dating.days == 91 else ""
    return year + quarter + ("-1Q" if when.quarters_back else "") + ("open" if when.opening else "")


def format_node(node):
    """Of several readings it shows the last, which is the most worked out. "?" marks a disputed result."""
    match node:
        case Line(subject, when):
            return f"{subject}@{format_period(when)}".removesuffix("@")
        case Either(options):
            return format_node(options[-1])
        case Disputed(inner):
            return f"?{format_node(inner)}"
        case Within(inner):
            return format_node(inner)
        case ("*", ("/", ("-", later, base), divisor), "100") if base == divisor:
            return f"growth({format_node(later)}, {format_node(base)})"
        case ("*", ("/", part, whole), "100"):
            return f"percent({format_node(part)}, {format_node(whole)})"
        case (operator, left, right):
            return f"({format_node(left)} {operator} {format_node(right)})"
    return node


def format_plan(plan):
    return f"{plan.goal.name} {'; '.join(map(format_node, plan.nodes))}"


def split_rows(table):
    return [tuple(field.strip() for field in line.split("|")) for line in table.strip().splitlines()]


PLANS = """
Average revenue at October 31, 2024 and October 31, 2021? | FIGURE ((revenue@2024 + revenue@2021) / 2)
Average cash in 2022 and year-end 2024? | FIGURE ((cash@2024 + cash@2022) / 2)
Average cash from 2022 to 2024? | FIGURE (((cash@2024 + cash@2023) + cash@2022) / 3)
Average cash between 2022 and 2024? | FIGURE (((cash@2024 + cash@2023) + cash@2022) / 3)
Average cash over the last three years? | FIGURE (((cash + cash@-1) + cash@-2) / 3)
What was the average share price in 2023 and 2024? | FIGURE ?((share price@2024 + share price@2023) / 2)
Two-year average cash (as a %) from 2023 to 2024? | FIGURE ((cash@2024 + cash@2023) / 2)
What is free cash flow (FCF)? FCF is defined as: cash from operations - capex. | FIGURE (cash from operations - capex)
What is the depreciation (from cash flow statement) % margin? | FIGURE percent(depreciation, revenue)
Capex in 2023 and 2024 combined? | FIGURE (capex@2024 + capex@2023)
What was total revenue in 2023 and 2024? | FIGURE ?(total revenue@2024 + total revenue@2023)
What was total revenue in 2024 compared to 2023? | EACH total revenue@2024; total revenue@2023
Total sales for each of the last three years? | EACH total sales@-2; total sales@-1; total sales
Sales in 2024 and 2023, respectively? | EACH sales@2024; sales@2023
Sales in 2023 and 2024, respectively? | EACH sales@2023; sales@2024
Change in cash in 2023 and 2024, respectively? | EACH (cash@2023 - cash@2022); (cash@2024 - cash@2023)
Aggregate fair value in 2023 and 2024? | EACH aggregate fair value@2023; aggregate fair value@2024
Combined ratio in 2023 and 2024? | EACH combined ratio@2023; combined ratio@2024
Revenue CAGR from 2022 to 2024? | FIGURE (revenue@2024 cagr revenue@2022)
Revenue growth from 2022 to 2024? | FIGURE growth(revenue@2024, revenue@2022)
Change in revenue in 2024 from 2022? | FIGURE (revenue@2024 - revenue@2022)
Change in revenue from Q1 to Q2 2024? | FIGURE (revenue@2024Q2 - revenue@2024Q1)
Sequential change in revenue? | FIGURE (revenue - revenue@-1Q)
Change in cash since the beginning of the year? | FIGURE (cash - cash@open)
Change in the tax rate in basis points? | FIGURE ((tax rate - tax rate@-1) * 100)
How much higher was revenue in 2022 than in 2024? | FIGURE (revenue@2022 - revenue@2024)
What was sales growth in dollars? | FIGURE (sales - sales@-1)
What was comparable sales growth? | FIGURE growth(comparable sales, comparable sales@-1)
What was same-store sales growth? | FIGURE growth(same-store sales, same-store sales@-1)
What was organic sales growth? | FIGURE growth(organic sales, organic sales@-1)
Sales growth (constant currency)? | FIGURE growth(sales constant currency, sales constant currency@-1)
By what percentage did revenue exceed capex? | FIGURE growth(revenue, capex)
By how much did revenue exceed capex? | FIGURE (revenue - capex)
How much lower was capex than revenue? | FIGURE (revenue - capex)
What was net income, less dividends, in 2023? | FIGURE (net income@2023 - dividends@2023)
Net income as a percentage of 2023 revenue? | FIGURE percent(net income@2023, revenue@2023)
Net income as a percentage of prior-year revenue? | FIGURE percent(net income, revenue@-1)
2023 net income divided by prior-year revenue? | FIGURE (net income@2023 / revenue@2022)
Capex divided by revenue minus 1? | FIGURE ((capex / revenue) - 1)
Capex divided by revenue divided by 12? | FIGURE ((capex / revenue) / 12)
Capex divided by revenue times goodwill? | FIGURE ?(capex / (revenue * goodwill))
Revenue minus capex, divided by goodwill? | FIGURE ((revenue - capex) / goodwill)
What was the capex/revenue ratio? | FIGURE (capex / revenue)
What percentage of debt was secured by ships? | FIGURE percent(secured by ships, debt)
Revenue excluding the Leisure segment? | FIGURE (revenue - leisure revenue)
What was the operating margin? | FIGURE percent(operating income, revenue)
What was the operating margin (%)? | FIGURE percent(operating income, revenue)
What was free cash flow (FCF)? | FIGURE (operating cash flow - capital expenditures)
What was adjusted gross margin? | FIGURE percent(adjusted gross profit, adjusted revenue)
What was comparable operating margin? | FIGURE percent(comparable operating income, comparable revenue)
Operating margin of Americas? | FIGURE percent(americas operating income, americas revenue)
What was EBITDA (EBIT plus D&A)? | FIGURE (ebit + d&a)
What was Americas EBITDA (EBIT plus D&A)? | FIGURE (ebit americas + d&a americas)
What is total debt? | FIGURE ?(long-term debt + total current debt)
Did revenue improve? | ABOVE revenue; revenue@-1
Did revenue deteriorate? | BELOW revenue; revenue@-1
Did cost of sales improve? | BELOW cost of sales; cost of sales@-1
Did cost of sales worsen? | ABOVE cost of sales; cost of sales@-1
Was SG&A better than in 2023? | BELOW sg&a; sg&a@2023
In 2023, did revenue fall? | BELOW revenue@2023; revenue@2022
Did revenue increase from 2022 to 2024? | ABOVE revenue@2024; revenue@2022
Was revenue higher in 2022 than in 2024? | ABOVE revenue@2022; revenue@2024
Was revenue higher in 2024 than in 2022? | ABOVE revenue@2024; revenue@2022
Was revenue higher than in 2023? | ABOVE revenue; revenue@2023
Was revenue below $1.5 billion in 2023? | BELOW revenue@2023; 1500000000
Did revenue fall below $2 million? | BELOW revenue; 2000000
Did revenue grow by more than 10%? | ABOVE growth(revenue, revenue@-1); 10
In which year was revenue lowest? | SMALLEST revenue; revenue@-1; revenue@-2
In which year was cost of sales worst? | LARGEST cost of sales; cost of sales@-1; cost of sales@-2
Which was larger, goodwill, inventories or cash? | LARGEST goodwill; inventories; cash
2024年和2022年营业收入的平均值是多少？ | FIGURE ((营业收入@2024 + 营业收入@2022) / 2)
2022年至2024年营业收入合计是多少？ | FIGURE ((营业收入@2024 + 营业收入@2023) + 营业收入@2022)
近三年每年的营业收入是多少？ | EACH 营业收入@-2; 营业收入@-1; 营业收入
研发费用占营业收入的比例是多少？ | FIGURE percent(研发费用, 营业收入)
营业收入比净利润多多少？ | FIGURE (营业收入 - 净利润)
净利润比营业收入少多少万元？ | FIGURE (营业收入 - 净利润)
营业收入是净利润的多少倍？ | FIGURE (营业收入 / 净利润)
净利率是多少？ | FIGURE percent(净利润, 营业收入)
"""


@pytest.mark.parametrize(("question", "expected"), split_rows(PLANS))
def test_a_question_gives_its_plan(question, expected):
    plan = read_plan(question)
    assert (format_plan(plan), plan.doubt) == (expected, "")


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("Did inventories improve?", doubts.POLARITY),
        ("Was capex worse than in 2023?", doubts.POLARITY),
        ("What was revenue growth in 2023 and 2024?", doubts.PERIODS),
        ("What was revenue growth over the last three years?", doubts.PERIODS),
        ("What was the annual growth in revenue from 2021 to 2024?", doubts.PERIODS),
        ("By how much did revenue change from 2024 to 2022?", doubts.PERIODS),
        ("Did revenue increase in 2022, 2023 and 2024?", doubts.PERIODS),
        ("What were R&D and SG&A as a percentage of revenue, respectively?", doubts.SEVERAL),
        ("Did revenue not increase?", '"not"'),
        ("Was revenue no more than $5 billion?", '"no"'),
        ("Did revenue or net income fall?", '"or"'),
        ("Did revenue significantly increase?", '"significantly"'),
        ("Was revenue 10% higher than in 2023?", '"10%"'),
        ("Was revenue more than twice net income?", '"twice"'),
        ("Did revenue exceed capex by $5 billion?", '"$5"'),
        ("In which year was revenue the second highest?", '"second"'),
        ("What was the median revenue over the last three years?", '"median"'),
        ("What percentage of revenue was not from Services?", '"not"'),
        ("What is half of revenue?", '"half"'),
        ("What is 10% of revenue?", '"10% of"'),
        ("营业收入的一半是多少？", '"的一半"'),
    ],
)
def test_a_wording_that_is_not_followed_makes_the_plan_doubted(question, cause):
    assert cause in read_plan(question).doubt


@pytest.mark.parametrize(
    "question",
    [
        "Did revenue double from 2022 to 2024?",
        "Didn't revenue increase?",
        "Did revenue increase or decrease?",
        "Did revenue grow faster than cost of sales?",
        "Did revenue increase every year from 2022 to 2024?",
        "Did revenue grow more than cost of sales?",
        "Did revenue fall by more than $5 million?",
        "Why did revenue increase?",
        "In which year did revenue decrease the most?",
        "In which year was revenue higher than $5 billion?",
        "What is the free cash flow outlook?",
        "What was adjusted free cash flow?",
        "What was the operating margin (Americas)?",
        "What was the operating margin excluding the Leisure segment?",
        "What was ROE based on average tangible equity?",
        "What was revenue recognized over time?",
        "What was growth capex?",
        "What was the effect of exchange rate changes on cash?",
        "How much debt matures after five years?",
        "营业收入是否增长？",
        "调整后毛利率是多少？",
        "营业收入比净利润多多少倍？",
    ],
)
def test_no_formula_is_made_of_a_question_that_means_something_else(question):
    assert read_plan(question) is None


TYPES = """
What was the effective tax rate? | PERCENT
At what effective rate were profits taxed? | PERCENT
What was the interest rate on the term loan? | PERCENT
What was the rate on the 4.5% notes? | PERCENT
What was the operating margin? | PERCENT
What was net interest margin? | PERCENT
What was the return on tangible common equity? | PERCENT
What was the occupancy rate? | PERCENT NUMBER
What was the refining margin? | PERCENT NUMBER
What was adjusted gross margin? | PERCENT NUMBER
What was the effect of state taxes on the tax rate? | PERCENT NUMBER
What was the contribution margin? | ANYTHING PERCENT
What was the expected return on plan assets? | ANYTHING PERCENT
What was the average daily rate? | ANYTHING
What was the revenue run rate? | ANYTHING
What was the exchange rate? | ANYTHING
What was the rate base? | ANYTHING
What were margin loans? | ANYTHING
What were high yield bonds? | ANYTHING
What was net interest margin in dollars? | ANYTHING
How much fixed rate debt was outstanding? | NUMBER
What was the notional amount of interest rate swaps? | NUMBER
What was the carrying amount of the 4.5% notes? | NUMBER
Didn't revenue increase? | JUDGEMENT
In 2024, did revenue increase? | JUDGEMENT
毛利率是多少？ | PERCENT
借款利率是多少？ | PERCENT
固定利率借款是多少？ | NUMBER
利率互换的名义金额是多少？ | NUMBER
"""


@pytest.mark.parametrize(("question", "expected"), split_rows(TYPES))
def test_the_head_of_the_phrase_decides_the_type(question, expected):
    assert [ask.expected.name for ask in read_question(question)] == expected.split()


SUBJECTS = """
What were comparable sales? | comparable sales
What were sales in the comparable quarter? | sales
What was in-process R&D? | in-process r&d
What were company-operated stores? | company-operated stores
What was firm backlog? | firm backlog
What was the book-to-bill ratio? | book-to-bill ratio
What were net premiums earned? | net premiums earned
What were restructuring charges net of tax? | restructuring charges net of tax
What was OCI, net of tax? | oci
What was the change in revenue growth? | revenue growth
What was the change in the rate of return? | rate of return
How much did dollar-based retention change? | dollar-based retention
How much did revenue grow from the prior year in Europe? | revenue in europe
By how much did cash increase or decrease, in dollar terms? | cash
"""


@pytest.mark.parametrize(("question", "expected"), split_rows(SUBJECTS))
def test_the_subject_keeps_the_words_that_name_the_item(question, expected):
    assert read_question(question)[-1].subject == expected


ITEMS = st.sampled_from(["revenue", "net income", "goodwill", "total assets", "inventories"])
YEARS = st.lists(st.integers(2015, 2025), min_size=2, max_size=4, unique=True)


def get_years(node):
    return [line.when.dating.year - line.when.years_back for line in lines_in(node)]


@seed(1)
@given(ITEMS, st.sampled_from([*calendar.month_name[1:], *calendar.month_abbr[1:]]), YEARS)
def test_an_average_takes_exactly_the_listed_dates_in_any_month_and_order(item, month, years):
    *first_dates, last_date = (f"{month} 28, {year}" for year in years)
    plan = read_plan(f"What was average {item} for the years ended {', '.join(first_dates)} and {last_date}?")
    assert sorted(get_years(plan.nodes[0])) == sorted(years)


@seed(2)
@given(
    ITEMS,
    YEARS,
    st.sampled_from(
        [
            "Was {0} higher in {1} than in {2}?",
            "Was {0} in {1} higher than in {2}?",
            "Was {1} {0} above {2} {0}?",
            "Did {0} in {1} exceed {0} in {2}?",
        ]
    ),
)
def test_a_comparison_keeps_the_order_of_its_years(item, years, template):
    plan = read_plan(template.format(item, *years))
    assert (plan.goal.name, [get_years(node) for node in plan.nodes]) == ("ABOVE", [[years[0]], [years[1]]])


@seed(3)
@given(
    st.sampled_from([question for question, _ in split_rows(PLANS) if question.isascii()]),
    st.sampled_from(["zorbic", "quuxed", "blarply"]),
    st.integers(0, 20),
)
def test_an_unknown_word_never_vanishes(question, unknown_word, index):
    words = question.removesuffix("?").split()
    words.insert(index % (len(words) + 1), unknown_word)
    question = " ".join(words) + "?"
    plan = read_plan(question)
    if plan:
        subjects = [line.subject for node in plan.nodes for line in lines_in(node)]
        assert plan.doubt or unknown_word in " ".join(subjects)
    assert all(unknown_word in ask.subject for ask in read_question(question))
