"""Number and date notations, detected for each document."""

from decimal import Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from filingloop.documents.notation import AMBIGUOUS_DATE, AMBIGUOUS_NUMBER
from filingloop.documents.numbers import find_figures, read_figure
from filingloop.documents.parse import parse_filing
from filingloop.documents.scales import read_scale_note
from filingloop.documents.sentences import split_sentences
from tests.helpers import figures, html, table, values


def parse_markdown(*lines):
    """A line with "|" is a table row. The first row of each table is its header."""
    rows = []
    for previous, line in zip(("", *lines), lines, strict=False):
        rows.append(f"|{line}|" if "|" in line else f"\n{line}\n")
        if "|" in line and "|" not in previous:
            rows.append("|---" * (line.count("|") + 1) + "|")
    return parse_filing("\n".join(rows).encode(), markdown=True)


def get_ambiguities(document):
    return {cell.ambiguity for statement in document.tables for row in statement.rows for cell in row.cells}


@pytest.mark.parametrize(
    ("text", "expected", "unit"),
    [
        ("1'204'310.50", "1204310.50", ""),
        ("–61’204", "-61204", ""),
        ("1\u202f265\u202f427", "1265427", ""),
        ("▲ 2,166", "-2166", ""),
        ("△0.4%", "-0.4", "%"),
        ("$1,585-", "-1585", "$"),
        ("12 400-", "-12400", ""),
        ("CHF 500.–", "500", "CHF"),
        ("(9.8p)", "-0.098", "GBP"),
        ("12.5 sen", "0.125", "MYR"),
        ("TEUR 412", "412000", "EUR"),
        ("₹ 4.5 lakhs", "450000", "INR"),
    ],
)
def test_cell_is_read_in_its_notation(text, expected, unit):
    figure = read_figure(text)
    assert (figure.value, figure.unit) == (Decimal(expected), unit)


@pytest.mark.parametrize("text", ["£000", "£ 000", "RM’000", "4c", "6,998,976.53 -"])
def test_unit_or_reference_is_not_a_figure(text):
    assert read_figure(text) is None


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Revenue was NOK 1 265 427 thousand.", [1_265_427_000]),
        ("We employ 12 500 people.", [12_500]),
        ("See note 4 812 staff left.", [4, 812]),
        ("Of 1,200 stores, 12 300 seaters closed.", [1200, 12, 300]),
        ("Sales were CHF 148’320’000.", [148_320_000]),
        ("Sales were TCHF 2'410 and costs were 45 MSEK.", [2_410_000, 45_000_000]),
        ("The result was EUR -5.2 million.", [-5_200_000]),
        ("The result was EUR 12,5 million.", [12_500_000]),
        ("Profit was △2,166 million yen.", [-2_166_000_000]),
        ("The balance was 1,585,865- at year end.", [-1_585_865]),
        ("A 5,000-seat hall and 1,000- to 2,000-seat rooms.", [5000, 1000, 2000]),
        ("Income was Rs 1,245 crore, or ₹ 1.5 lakh crore in all.", [12_450_000_000, 1_500_000_000_000]),
        ("The dividend is 9.8p, paid at 5 p.m.", [Decimal("0.098"), 5]),
        ("收入为７３．４５亿元，利润１，２３４．５万元。", [7_345_000_000, 12_345_000]),
        ("截至2024，120家门店营业。", [2024, 120]),
    ],
)
def test_sentence_is_read_in_its_notation(sentence, expected):
    assert [figure.value for _, figure in find_figures(sentence)] == expected


def test_full_width_decimal_point_does_not_end_a_sentence():
    text = "营业收入为７３．４５亿元。净利润增长。"
    assert [text[span.start : span.end] for span in split_sentences(text)] == [
        "营业收入为７３．４５亿元。",
        "净利润增长。",
    ]


@pytest.mark.parametrize(
    ("note", "scale", "currency"),
    [
        ("RM'000", 3, "MYR"),
        ("Rm", 6, "ZAR"),
        ("R'000", 3, "ZAR"),
        ("CHF000", 3, "CHF"),
        ("in CHF 1’000", 3, "CHF"),
        ("(x € 1.000)", 3, "EUR"),
        ("Mio. €", 6, "EUR"),
        ("US$'m", 6, "USD"),
        ("(Rs in lacs)", 5, "INR"),
        ("(100 millions of yen)", 8, "JPY"),
        ("Mkr", 6, ""),
        ("Each note has a face value ($1,000).", None, ""),
    ],
)
def test_scale_note_is_read(note, scale, currency):
    scale_note = read_scale_note(note)
    assert (scale_note.amounts, scale_note.currency) == (scale, currency)


@seed(20)
@settings(max_examples=40, deadline=None)
@given(
    revenue=st.integers(2_000, 999_999_999),
    costs=st.integers(1, 999),
    separator=st.sampled_from([",", ".", " ", "\u00a0", "\u2009", "\u202f", "'", "’"]),
)
def test_any_group_separator_gives_the_same_values(revenue, costs, separator):
    numbers = {"Revenue": revenue, "Costs": -costs, "Result": revenue - costs}
    rows = (f"{label}|" + f"{number:,}".replace(",", separator) for label, number in numbers.items())
    document = html(table("EUR|2025", *rows))
    assert values(document) == {label: [str(number)] for label, number in numbers.items()}


def test_sums_show_that_three_decimals_are_decimals():
    document = parse_markdown("EUR million|2025", "Sales|120", "Grants|1.250", "Total|121.250")
    assert values(document)["Total"] == ["121250000"]


def test_note_numbers_do_not_decide_the_decimal_mark():
    document = parse_markdown("€'000|Note|2025|2024", "Sales|3,4|8,120|7,300", "Wages|6,21|2,400|2,150")
    assert values(document) == {"Sales": ["8120000", "7300000"], "Wages": ["2400000", "2150000"]}


def test_dotted_figures_with_no_evidence_are_ambiguous():
    document = parse_markdown("EUR million|2025|2024", "Sales|8.120|7.300", "Wages|2.400|2.150")
    assert get_ambiguities(document) == {AMBIGUOUS_NUMBER}


def test_prose_decides_the_decimal_mark_of_dotted_figures():
    document = parse_markdown("The margin was 12,5 %.", "EUR|2025|2024", "Sales|8.120|7.300", "Wages|2.400|2.150")
    assert (values(document)["Sales"], get_ambiguities(document)) == (["8120", "7300"], {""})


def test_table_may_have_its_own_decimal_mark():
    english = table("EUR|2025|2024", "Sales|1,204.5|1,100.5", "Wages|310.5|290.5")
    german = table("EUR|2025|2024", "Rent|1.250|1.150", "Fees|12,5|11,5")
    assert values(html(english, "<p>The subsidiary reports:</p>", german))["Rent"] == ["1250", "1150"]


def test_triangles_beside_down_arrows_are_not_negative():
    document = html(table("£m|2025|Change", "Sales|410.2|▲ 5%", "Costs|300.1|▼ 2%"))
    assert [cells[1] for cells in values(document).values()] == ["5", "-2"]


def test_unit_in_the_corner_is_not_a_figure():
    document = parse_markdown("EUR 1,000|1.1.-31.12.2025|1.1.-31.12.2024", "Sales|8 120|7 300", "Wages|2 400|950")
    assert figures(document)["Sales"][0] == ("8120000", "EUR", "2025-01-01/2025-12-31")


def test_unheaded_note_column_is_dropped():
    document = html(table("£000||2025|2024", "Sales|3|8,120|7,300", "Wages||950|900", "Rent|12|410|400"))
    assert values(document)["Rent"] == ["410000", "400000"]


def test_serial_numbers_are_not_part_of_labels():
    document = parse_markdown("Sl. No.|Particulars|2025|2024", "I|Revenue|812.5|790.1", "III|Profit (I-II)|80.5|70.1")
    assert list(values(document)) == ["Revenue", "Profit"]


def test_per_share_amounts_in_minor_units_are_converted():
    rows = (
        "RM'000|2025|2024",
        "Revenue|81,200|79,000",
        "Basic EPS (sen)|12.50|11.00",
        "Dividend per share (RM)|0.05|0.04",
    )
    cells = figures(parse_markdown(*rows))
    assert [(Decimal(cells[label][0][0]), cells[label][0][1]) for label in list(cells)[1:]] == [
        (Decimal("0.125"), "MYR/share"),
        (Decimal("0.05"), "MYR/share"),
    ]


BALANCES = "€|01/06/2025|01/06/2024", "Cash|1,200|1,100", "Stock|3,400|3,300"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Signed on 28-08-2025.", "2025-06-01"),
        ("Signed on 03/28/2025.", "2025-01-06"),
        ("The books were closed on June 1, 2025.", "2025-06-01"),
        ("Signed on 28 August 2025.", "2025-06-01"),
    ],
)
def test_other_dates_decide_the_date_order(sentence, expected):
    document = parse_markdown(sentence, *BALANCES)
    assert (figures(document)["Cash"][0][2], get_ambiguities(document)) == (expected, {""})


def test_numeric_dates_with_no_evidence_are_ambiguous():
    assert get_ambiguities(parse_markdown(*BALANCES)) == {AMBIGUOUS_DATE}


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("March 16 through December 31, 2025", "2025-03-16/2025-12-31"),
        ("Period from 1 October 2024 to 31 December 2025", "2024-10-01/2025-12-31"),
        ("March 3, 2025 (inception) to December 31, 2025", "2025-03-03/2025-12-31"),
        ("Eight months ended December 31, 2025", "2025-05-01/2025-12-31"),
        ("Apr-Jun 2025", "2025-04-01/2025-06-30"),
        ("45 days ended December 31, 2025", "2025-11-17/2025-12-31"),
    ],
)
def test_column_keeps_its_own_date_range(heading, expected):
    document = html(table(f"|{heading}", "Revenue|$1,200", "Costs|900", "Profit|300"))
    assert figures(document)["Revenue"][0][2] == expected


def test_total_of_monthly_captions_has_the_table_period():
    months = "May 4, 2025 to May 31, 2025:", "Purchases|1,200", "June 1, 2025 to June 30, 2025:", "Purchases|1,300"
    document = html("<p>For the three months ended June 30, 2025:</p>", table("|Shares", *months, "Total|2,500"))
    assert figures(document)["Total"][0][2] == "2025-04-01/2025-06-30"


def test_extended_period_on_the_cover_outranks_a_comparative_year():
    document = html("<p>For the period 1 July 2024 to 30 October 2025</p><p>Costs for the year ended 30 June 2024</p>")
    assert str(document.profile.period_end) == "2025-10-30"


def test_unrelated_date_range_does_not_date_a_table():
    rows = table("$|2025|2024", "Revenue|1,200|1,100", "Costs|900|800")
    document = html("<p>Term of the lease: May 19, 2022 to December 31, 2025</p>", rows)
    assert figures(document)["Revenue"][0][2] == "2025-01-01/2025-12-31"


def test_headings_in_a_paragraph_date_the_columns():
    rows = table("Turnover|4|6,380|1,460", "Costs||(6,860)|(2,720)")
    document = html("<p>For the year ended 31 December 2025</p><p>2025 2024</p><p>£ £</p>", rows)
    assert [cell[2][:4] for cell in figures(document)["Turnover"]] == ["2025", "2024"]


def test_balance_on_the_first_of_the_month_opens_the_year():
    rows = table("£|2025|2024", "Cash at 1 April|1,200|1,100", "Cash at 31 March|1,500|1,200")
    document = html("<p>Cash flow statement for the year ended 31 March 2025</p>", rows)
    assert figures(document)["Cash at 1 April"][0][2] == "2024-03-31"


def test_decimal_points_in_rates_do_not_make_dot_groups_decimals():
    rows = "EUR thousand|2025|2024", "Revenue|216.000|198.500", "Wages|19.465|17.100", "Operating margin|9.0%|8.6%"
    assert get_ambiguities(parse_markdown(*rows)) != {""}
    document = parse_markdown(*rows, "Earnings per share|1.25|1.10", "Total assets|1.204.300|1.100.200")
    assert document.tables[0].rows[0].cells[0].value == 216_000_000
