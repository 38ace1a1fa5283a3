"""The choice among entities, versions, currencies, share classes and stub periods."""

from decimal import Decimal
from functools import cache

import pytest

from filingloop.answering.ask import read_question
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.answering.validation.figure_basis import check_figure
from filingloop.schemas.answer import Status
from filingloop.schemas.document import Range
from tests.documents.test_notation import parse_markdown
from tests.helpers import ANNUAL, html, table

FORM_10K = "FORM 10-K", "For the fiscal year ended December 31, 2025"
INCOME = "## Consolidated Statements of Operations", "(in thousands, except per share amounts)"
REGISTRANTS = ("Tarn Power Corporation", "97,210"), ("Public Service Company of Tarn", "31,400")
FILINGS = {
    "parent_first": (
        "Kestrel Foods plc annual report for the year ended 31 December 2025",
        "## Company balance sheet",
        "£000|2025|2024",
        "Cash and cash equivalents|1,210|1,105",
        "Investments in subsidiaries|40,150|40,150",
        "Total assets|41,360|41,255",
        "## Group balance sheet",
        "£000|2025|2024",
        "Cash and cash equivalents|18,420|16,330",
        "Inventories|52,115|49,870",
        "Total assets|70,535|66,200",
    ),
    "standalone": (
        "## Statement of profit and loss for the year ended 31 March 2025",
        "(₹ in crore)",
        "|Standalone 2025|Standalone 2024|Consolidated 2025|Consolidated 2024",
        "Revenue|1,410.5|1,305.2|2,118.4|1,960.7",
        "Profit before tax|210.3|190.6|305.9|281.2",
    ),
    "revised": (
        *FORM_10K,
        *INCOME,
        "|2025 As Revised|2025 Effect of Correction|2025 As Reported",
        "Revenue|$ 88,140|$ (3,210)|$ 91,350",
        "Net income|$ 7,415|$ (1,105)|$ 8,520",
    ),
    "underlying": (
        "## Consolidated income statement for the year ended 31 December 2025",
        "£m|2025 Before exceptional items|2025 Exceptional items|2025 After exceptional items",
        "Revenue|912.4|-|912.4",
        "Operating profit|88.6|(12.3)|76.3",
    ),
    "translation": (
        "## Consolidated statements of income for the year ended March 31, 2025",
        "(in millions)",
        "|2025 US$|2025 JPY|2024 JPY",
        "Revenue|612|91,800|85,350",
        "Net income|41|6,150|5,725",
    ),
    "classes": (
        *FORM_10K,
        "Shares outstanding as of February 6, 2026:",
        "Class A Common Stock: 41,200,310 shares",
        "Class C Common Stock: 9,105,400 shares",
        *INCOME,
        "|2025 Class A|2025 Class C",
        "Diluted earnings per share|$ 2.41|$ 2.18",
        "Basic earnings per share|$ 2.47|$ 2.23",
    ),
    "registrants": (
        *FORM_10K,
        "Tarn Power Corporation",
        "Tarn Power Ohio, Inc.",
        "## Tarn Power Ohio, Inc.",
        *INCOME,
        "|2025|2024",
        "Revenue|$ 31,400|$ 29,850",
        "Net income|$ 2,915|$ 2,640",
        "## Tarn Power Corporation and Subsidiaries",
        *INCOME,
        "|2025|2024",
        "Revenue|$ 97,210|$ 92,480",
        "Net income|$ 9,125|$ 8,730",
    ),
    "successor": (
        *FORM_10K,
        *INCOME,
        "|Predecessor Year Ended December 31, 2024|Predecessor January 1 to January 9, 2025"
        "|Successor January 10 to December 31, 2025",
        "Revenue|$ 80,410|$ 2,115|$ 84,230",
        "Net income|$ 6,120|$ 145|$ 5,905",
        "Diluted earnings per share|$ 1.24|$ 0.03|$ 0.61",
    ),
    "inception": (
        *FORM_10K,
        *INCOME,
        "|Period from June 12, 2025 (inception) through December 31, 2025",
        "Revenue|$ 4,115",
        "Net income|$ 1,205",
    ),
    "transition": (
        "FORM 10-KT",
        "For the transition period from April 1, 2025 to December 31, 2025",
        *INCOME,
        "|Year Ended March 31, 2024|Year Ended March 31, 2025|Nine Months Ended December 31, 2025",
        "Revenue|$ 50,120|$ 55,340|$ 44,915",
        "Net income|$ 4,210|$ 4,875|$ 3,905",
    ),
    "january": (
        "FORM 10-K",
        "For the fiscal year ended January 2, 2027",
        *INCOME,
        "|52 Weeks Ended December 28, 2024|53 Weeks Ended January 3, 2026|52 Weeks Ended January 2, 2027",
        "Revenue|$ 50,120|$ 55,340|$ 57,915",
        "Net income|$ 4,210|$ 4,875|$ 5,105",
    ),
    "equity": (
        "## Consolidated statement of changes in equity",
        "€000|Share capital|Retained earnings|Total",
        "At 1 January 2025|5,000|31,420|36,420",
        "Profit for the year|-|6,115|6,115",
        "Dividends paid|-|(2,250)|(2,250)",
        "At 31 December 2025|5,000|35,285|40,285",
    ),
    "day_first": (
        "Approved on 28/06/2025.",
        "## Balance sheet",
        "£000|05/04/2025|05/04/2024",
        "Inventories|3,120|2,840",
        "Total assets|9,415|8,730",
    ),
    "ambiguous_dates": (
        "## Balance sheet",
        "£000|05/04/2025|05/04/2024",
        "Inventories|3,120|2,840",
        "Cash|9,415|8,730",
    ),
    "ambiguous_dots": ("## Income statement", "EUR million|2025|2024", "Revenue|8.120|7.300", "Wages|2.400|2.150"),
    "entity_in_corner": (
        "## Income statements",
        "Parent company, SEK million|2025|2024",
        "Net sales|412|388",
        "Operating profit|32|27",
        "The figures were audited.",
        "Group, SEK million|2025|2024",
        "Net sales|9,640|8,915",
        "Operating profit|1,220|1,045",
    ),
    "entity_after_title": (
        "## Company balance sheet",
        "£m|2025|2024",
        "Total assets|450|424",
        "## Balance sheet of the Group",
        "£m|2025|2024",
        "Total assets|1,060|1,785",
    ),
    "amended": (*FORM_10K, *INCOME, "|2025 Original|2025 Amended", "Revenue|88,400|85,300", "Net income|7,000|5,100"),
    "version_in_title": (
        *FORM_10K,
        "## Statement of operations, as previously reported (in thousands)",
        "|2025|2024",
        "Revenue|88,400|70,100",
        "## Statement of operations, as restated (in thousands)",
        "|2025|2024",
        "Revenue|85,300|70,100",
    ),
    "successor_without_form": (
        *INCOME,
        "|Predecessor Year Ended December 31, 2024|Predecessor Seven Months Ended July 31, 2025"
        "|Successor Five Months Ended December 31, 2025",
        "Revenue|521,800|344,100|210,400",
        "Net income|30,400|18,900|(12,300)",
    ),
    "undated_successor": (
        *FORM_10K,
        *INCOME,
        "|Successor 2025|Predecessor 2025|Predecessor 2024",
        "Revenue|210,400|344,100|521,800",
        "Net income|(12,300)|18,900|30,400",
    ),
    "economic_entity": (
        "## Income statement for the year ended 30 June 2025",
        "$000|Parent Entity 2025|Economic Entity 2025",
        "Revenue|412|9,640",
    ),
    "bank": ("## Income statement", "RM'000|The Bank 2025|The Group 2025", "Interest income|412,100|964,000"),
    "unnamed_translation": (
        "## Consolidated statements of income (in millions)",
        "|Convenience translation 2025|2025|2024",
        "Revenue|912|3,340|3,120",
    ),
    "restated_comparative": (*FORM_10K, *INCOME, "|2025 As reported|2024 Restated", "Revenue|88,400|70,100"),
    "unknown_entities": (
        "## Income statements",
        "SEK million|Skog AB 2025|Skog and subsidiaries 2025",
        "Revenue|412|9,640",
    ),
    "parent_only": ("## Parent company income statement", "SEK million|2025|2024", "Revenue|412|388"),
    "successor_without_length": (
        *FORM_10K,
        *INCOME,
        "|Successor Period ended December 31, 2025|Predecessor Period ended August 15, 2025",
        "Revenue|210,400|344,100",
    ),
    "short_names": (
        *FORM_10K,
        "Tarn Power Corporation",
        "Public Service Company of Tarn (PSCT)",
        *(line for name, revenue in REGISTRANTS for line in (f"## {name}", *INCOME, "|2025", f"Revenue|$ {revenue}")),
    ),
    "ambiguous_prose": ("Revenue in 2025 was EUR 216.000 before rebates.",),
    "unheaded": ("## Income statement for 2025", "£000| | ", "Revenue|8,120|17,300", "Wages|2,400|2,150"),
}


@cache
def get_filing(name):
    return parse_markdown(*FILINGS[name])


@pytest.mark.parametrize(
    ("name", "question", "expected"),
    [
        ("parent_first", "What were total assets at the end of 2025?", "70535000"),
        ("parent_first", "What were the parent company's total assets at the end of 2025?", "41360000"),
        ("standalone", "What was revenue in 2025?", "21184000000"),
        ("standalone", "What was standalone revenue in 2024?", "13052000000"),
        ("revised", "What was net income in 2025?", "7415000"),
        ("revised", "What was revenue in 2025 as originally reported?", "91350000"),
        ("underlying", "What was operating profit in 2025?", "76300000"),
        ("translation", "What was revenue in 2025?", "91800000000"),
        ("translation", "What was net income in 2025 in USD?", "41000000"),
        ("classes", "What was diluted earnings per Class C share in 2025?", "2.18"),
        ("classes", "How many shares of Class C common stock were outstanding?", "9105400"),
        ("classes", "How many shares were outstanding in total?", "50305710"),
        ("registrants", "What was revenue in 2025?", "97210000"),
        ("registrants", "What was Tarn Power Ohio's revenue in 2025?", "31400000"),
        ("registrants", "What was the net income of Tarn Power in 2024?", "8730000"),
        ("successor", "What was revenue in 2025?", "86345000"),
        ("successor", "What was net income?", "6050000"),
        ("successor", "What was net income in the Predecessor period?", "145000"),
        ("successor", "What was revenue for the period from January 10, 2025 to December 31, 2025?", "84230000"),
        ("successor_without_form", "What was net income in the Predecessor period of 2025?", "18900000"),
        ("entity_in_corner", "What were net sales in 2025?", "9640000000"),
        ("entity_after_title", "What were total assets at the end of 2025?", "1060000000"),
        ("amended", "What was revenue in 2025?", "85300000"),
        ("version_in_title", "What was revenue in 2025?", "85300000"),
        ("economic_entity", "What was revenue in 2025?", "9640000"),
        ("bank", "What was the Bank's interest income in 2025?", "412100000"),
        ("unnamed_translation", "What was revenue in 2025?", "3340000000"),
        ("restated_comparative", "What was revenue in 2025?", "88400000"),
        ("short_names", "What was PSCT's revenue in 2025?", "31400000"),
        ("parent_only", "What was revenue in 2025?", "412000000"),
        ("transition", "What was revenue?", "44915000"),
        ("transition", "What was net income in fiscal 2025?", "4875000"),
        ("january", "What was revenue in fiscal 2025?", "55340000"),
        ("equity", "What were retained earnings at the end of 2024?", "31420000"),
        ("equity", "What was total equity at the end of 2025?", "40285000"),
        ("day_first", "What were inventories at 5 April 2024?", "2840000"),
        ("day_first", "What were total assets at 05/04/2025?", "9415000"),
    ],
)
def test_answer_is_on_the_requested_basis(ask, name, question, expected):
    answer = ask(get_filing(name), question)
    assert (answer.status, answer.value) == (Status.ANSWERED, Decimal(expected))


@pytest.mark.parametrize(
    ("name", "question", "cause"),
    [
        ("parent_first", "What were investments in subsidiaries at the end of 2025?", "parent company"),
        ("parent_first", "What were the parent company's inventories at the end of 2025?", "parent company"),
        ("standalone", "What was revenue in 2025 in US dollars?", "INR"),
        ("classes", "What was diluted earnings per share in 2025?", "share class"),
        ("successor", "What was diluted earnings per share in 2025?", "2025-01-10/2025-12-31"),
        ("undated_successor", "What was revenue in 2025?", "predecessor and a successor"),
        ("amended", "What was the parent company's net income in 2025?", "parent company"),
        ("unnamed_translation", "What was revenue in 2025 in US dollars?", "USD"),
        ("unknown_entities", "What was revenue in 2025?", "several columns"),
        ("parent_only", "What was consolidated revenue in 2025?", "parent company"),
        ("successor_without_length", "What was revenue in 2025?", "predecessor and a successor"),
        ("inception", "What was revenue in 2025?", "2025-06-12/2025-12-31"),
        ("transition", "What was revenue in 2025?", "year end changed"),
        ("ambiguous_dates", "What were inventories in 2025?", "day or the month"),
        ("ambiguous_dots", "What was revenue in 2025?", "thousands or decimals"),
        ("unheaded", "What was revenue in 2025?", "no column heading"),
    ],
)
def test_unclear_basis_is_uncertain_with_its_cause(ask, name, question, cause):
    answer = ask(get_filing(name), question)
    assert answer.status is Status.UNCERTAIN
    assert cause in answer.note


@pytest.mark.parametrize(
    ("name", "printed", "cause"),
    [
        ("standalone", "1,410.5", "parent company"),
        ("revised", "91,350", "restated"),
        ("successor", "2,115", "2025-01-01/2025-01-09"),
        ("ambiguous_prose", "EUR 216.000", "thousands or decimals"),
        ("revised", "88,140", ""),
    ],
)
def test_finding_of_another_route_is_checked(answerer, name, printed, cause):
    document = get_filing(name)
    start = document.text.index(printed)
    finding = Finding(printed, 0.99, Range(start, start + len(printed)), printed, Decimal(1), "EUR")
    filing = Filing(document, answerer.tokenizer)
    doubt = check_figure(filing, read_question("What was revenue in 2025?")[0], finding)
    assert cause in doubt if cause else not doubt


def test_sum_of_stub_periods_has_a_formula_and_the_whole_period(ask):
    answer = ask(get_filing("successor"), "What was net income in 2025?")
    assert (answer.formula.split(";")[0], answer.period) == ("a + b", "2025-01-01/2025-12-31")


@pytest.mark.parametrize(
    ("label", "benefit", "expense"),
    [
        ("Income tax (expense)/credit", "1,200", "(2,100)"),
        ("Income tax expense (benefit)", "(1,200)", "2,100"),
        ("Income tax expense (benefit)", "1,200", "(2,100)"),
        ("(Provision for) benefit from income taxes", "1,200", "(2,100)"),
        ("Income tax benefit/expense", "1,200", "(2,100)"),
    ],
)
def test_tax_benefit_is_a_negative_expense(ask, label, benefit, expense):
    rows = "Income (loss) before taxes|$ (5,300)|$ 9,400", f"{label}|{benefit}|{expense}", "Net income|(4,100)|7,300"
    document = parse_markdown(*FORM_10K, *INCOME, "|2025|2024", *rows)
    answers = [ask(document, f"What was income tax expense in {year}?").value for year in (2025, 2024)]
    assert answers == [-1_200_000, 2_100_000]


def test_cover_value_split_over_cells_is_whole(ask):
    cover = table("Dayton,|Ohio|45402", "2>(Address of principal executive offices)|(Zip Code)")
    assert ask(html(ANNUAL, cover), "Where is the company headquartered?").answer == "Dayton, Ohio"


def test_first_of_several_registrants_is_the_filer(ask):
    names = "Tarn Power Corporation", "Tarn Power Ohio, Inc.", "(Exact name of registrant as specified in its charter)"
    assert ask(parse_markdown(*FORM_10K, *names), "What is the name of the registrant?").answer == names[0]


def test_full_width_figure_is_answered_whole(ask):
    document = html("<p>２０２４年，公司实现营业收入７３．４５亿元，同比增长百分之十。</p>")
    assert ask(document, "公司2024年的营业收入是多少？").value == 7_345_000_000
