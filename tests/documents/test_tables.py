import pytest

from tests.helpers import ANNUAL, QUARTERLY, figures, html, table, values

YEAR_2024, YEAR_2023 = "2024-01-01/2024-12-31", "2023-01-01/2023-12-31"


def test_signs_in_cells_of_their_own_join_their_figure():
    rows = table("|3>2024|3>2023", "Net income|$|(1,234|)|$|567|", "Margin||(3.1|)%||2.0|%", "Impairment||—|||12|")
    document = html(ANNUAL, "<p>(In millions)</p>", rows)
    assert figures(document)["Net income"] == [("-1234000000", "USD", YEAR_2024), ("567000000", "USD", YEAR_2023)]
    assert values(document)["Margin"] == ["-3.1", "2.0"]
    assert values(document)["Impairment"] == ["0", "12000000"]
    assert [document.slice(cell) for cell in document.tables[0].rows[0].cells] == ["$(1,234)", "$567"]


def test_three_months_stand_beside_nine_with_years_in_either_order():
    headings = "|2>Three Months Ended|2>Nine Months Ended", "|2>September 30,|2>September 30,", "|2023|2024|2023|2024"
    document = html(QUARTERLY, table(*headings, "Revenue|$1|$2|$3|$4"))
    assert [cell[2] for cell in figures(document)["Revenue"]] == [
        "2023-07-01/2023-09-30",
        "2024-07-01/2024-09-30",
        "2023-01-01/2023-09-30",
        YEAR_2024.replace("12-31", "09-30"),
    ]
    assert str(document.profile.fiscal_year_end) == "2023-12-31"


def test_a_label_that_spans_rows_names_each():
    document = html(ANNUAL, table("2>|2024|2023", "2vRevenue|Home|$1,100|$1,000", "Abroad|2,200|2,000"))
    assert values(document) == {"Revenue Home": ["1100", "1000"], "Revenue Abroad": ["2200", "2000"]}


def test_a_footnote_mark_is_not_part_of_a_figure():
    document = html(ANNUAL, table("|2>2024|2023", "Revenue|$12<sup>1</sup>|<sup>(2)</sup>|$10"))
    assert values(document)["Revenue"] == ["12", "10"]


def test_the_scale_spares_per_share_amounts_share_counts_and_percentages():
    rows = ["|2024", "Net income|$9,100", "Earnings per share:", "Diluted|$1.25", "Weighted average shares|7,280,000"]
    document = html(ANNUAL, "<p>(In thousands, except share and per share data)</p>", table(*rows, "Tax rate|21.0%"))
    assert [cells[0][:2] for cells in figures(document).values()] == [
        ("9100000", "USD"),
        ("1.25", "USD/share"),
        ("7280000", "shares"),
        ("21.0", "%"),
    ]


def test_a_row_or_a_heading_may_set_its_own_scale():
    rows = table("|2024 (in millions)|2023 (in thousands)", "Sales|$5|$4,000", "Backlog (in billions)|$1.5|$1.2")
    assert values(html(ANNUAL, rows)) == {
        "Sales": ["5000000", "4000000"],
        "Backlog (in billions)": ["1500000000", "1200000000"],
    }


def test_a_note_under_the_table_or_a_convention_gives_the_scale():
    rows = table("|2024|2023", "Sales|$510|$420")
    assert values(html(ANNUAL, rows, "<p>Amounts in millions.</p>"))["Sales"][0] == "510000000"
    convention = "<p>Unless otherwise noted, tabular dollars are in thousands.</p><h2>Sales</h2>"
    assert values(html(ANNUAL, convention, rows))["Sales"][0] == "510000"


def test_one_tables_scale_does_not_leak_into_the_next():
    first = "<p>(In millions)</p>" + table("|2024|2023", "Sales|$510|$420")
    second = "<h2>Pay</h2><p>The directors were paid as follows:</p>" + table("|2024|2023", "Fees|$81,250|$77,125")
    assert values(html(ANNUAL, first, second))["Fees"] == ["81250", "77125"]


def test_a_column_of_percentages_prints_the_sign_once():
    document = html(
        ANNUAL, "<p>(In millions)</p>", table("|2024", "Statutory rate|21.0%", "State taxes|2.4", "Total|23.4%")
    )
    assert figures(document)["State taxes"][0][:2] == ("2.4", "%")


def test_movements_cover_the_time_between_two_balances():
    rows = table("|Amount", "Balance at January 1, 2024|$100", "Additions|30", "Balance at December 31, 2024|$130")
    assert [cells[0][2] for cells in figures(html(ANNUAL, rows)).values()] == ["2023-12-31", YEAR_2024, "2024-12-31"]


def test_a_retailers_fiscal_year_keeps_its_own_name():
    cover = "<p>FORM 10-K</p><p>For the fiscal year ended February 1, 2025</p>"
    balances = table("|February 1, 2025|February 3, 2024", "Cash|$1|$2")
    document = html(cover, balances, "<h2>Sales</h2>", table("|2024|2023|2022", "Sales|$30|$20|$10"))
    assert document.profile.fiscal_year == 2024
    assert figures(document)["Sales"][0][2] == "2024-02-04/2025-02-01"
    assert figures(document)["Sales"][1][2].endswith("/2024-02-03")


def test_note_and_page_numbers_are_not_figures():
    assert values(html(ANNUAL, table("|Note|2024", "Revenue|4|$1,200"))) == {"Revenue": ["1200"]}


def test_a_table_used_for_layout_is_prose():
    inner = table("|2024", "Revenue|$1,200")
    document = html(
        ANNUAL, table("•|We make rope.", "•|We sell it."), f"<table><tr><td>Side</td><td>{inner}</td></tr></table>"
    )
    assert "• We make rope." in [document.slice(each) for each in document.paragraphs]
    assert values(document) == {"Revenue": ["1200"]}


def test_a_chinese_table():
    rows = table(
        "项目|本期发生额|上期发生额|增减（%）",
        "营业收入|１２,３４５.６７|10,000.00|23.46",
        "基本每股收益（元/股）|0.65|0.50|30.00",
    )
    document = html("<p>青禾机械股份有限公司</p><p>2023年年度报告</p><p>第十节 财务报告</p><p>单位：万元</p>", rows)
    assert figures(document)["营业收入"][:2] == [
        ("123456700", "CNY", YEAR_2023),
        ("100000000", "CNY", "2022-01-01/2022-12-31"),
    ]
    assert figures(document)["营业收入"][2][:2] == ("23.46", "%")
    assert figures(document)["基本每股收益（元/股）"][0][:2] == ("0.65", "CNY/share")
    assert (document.profile.company, document.section_at(document.tables[0].start)) == (
        "青禾机械股份有限公司",
        ("第十节 财务报告",),
    )


def test_a_filer_that_reports_in_another_dollar():
    document = html(ANNUAL, "<p>All amounts are expressed in Canadian dollars.</p>", table("|2024", "Revenue|$1,200"))
    assert figures(document)["Revenue"][0][1] == "CAD"


def test_decimal_commas_decide_how_the_whole_filing_is_read():
    document = html(ANNUAL, table("EUR million|2024|2023", "Sales|1.200,5|1.100", "Tax rate|21,5%|20,0%"))
    assert values(document) == {"Sales": ["1200500000", "1100000000"], "Tax rate": ["21.5", "20.0"]}


@pytest.mark.parametrize(
    ("note", "row", "value", "unit"),
    [
        ("($000)", "Rent|790", "790000", "USD"),
        ("(In thousands)", "Tax at the statutory tax rate|790", "790000", "USD"),
        ("(In thousands)", "Net income available to common shares|790", "790000", "USD"),
        ("(In thousands)", "Net income|5.79", "5790", "USD"),
        ("(Dollars in thousands)", "Stores open at year end|412", "412", ""),
        ("(In thousands)", "Average revenue per user|$41", "41", "USD"),
        ("(In thousands)", "Earnings per share (cents)|45.2", "0.452", "USD/share"),
        ("(In thousands, except per share data)", "Weighted average shares|25,120,311", "25120311", "shares"),
        ("(In thousands)", 'Rent|790<span style="visibility:hidden">)</span><sup>a</sup>', "790000", "USD"),
    ],
)
def test_what_a_row_measures(note, row, value, unit):
    document = html(ANNUAL, f"<p>{note}</p>", table("|2024", "Sales|$48,120", "Costs|29,110", row))
    assert list(figures(document).values())[-1][0][:2] == (value, unit)


@pytest.mark.parametrize(
    "tables",
    [
        table("2024|2023", "Sales|$4,812|$4,377"),
        table("|2024|2023") + table("Sales|$4,812|$4,377"),
        table("|31-Dec-24|31-Dec-23", "Sales|$4,812|$4,377"),
        table("|2024|2023", "Costs|2051|1987", "Sales|$4,812|$4,377"),
    ],
)
def test_headings_find_their_columns(tables):
    document = html(ANNUAL, "<h2>Income statement</h2>", tables)
    assert figures(document)["Sales"] == [("4812", "USD", YEAR_2024), ("4377", "USD", YEAR_2023)]


def test_columns_a_quarter_apart_are_quarters():
    document = html(ANNUAL, table("2024|June 30|September 30|December 31", "Sales|$1|$2|$3"))
    assert figures(document)["Sales"][-1][2] == "2024-10-01/2024-12-31"


@pytest.mark.parametrize(
    "headings",
    [
        ("|2>For the year ended December 31,", "|2024|2025"),
        ("|For the year ended December 31, 2024|For the year ended December 31, 2025",),
    ],
)
def test_the_first_of_ascending_years_is_not_the_reporting_period(headings):
    document = html(table(*headings, "Revenue|$5,120|$6,340"))
    assert [cell[2] for cell in figures(document)["Revenue"]] == [YEAR_2024, "2025-01-01/2025-12-31"]


def test_a_split_year_is_named_by_its_end():
    document = html("<p>For the year ended 31 March 2025</p>", table("|2024-25|2023-24", "Revenue|5,120|4,340"))
    assert document.profile.fiscal_year == 2025
    assert [cell[2] for cell in figures(document)["Revenue"]] == ["2024-04-01/2025-03-31", "2023-04-01/2024-03-31"]


def test_a_row_of_minor_units_applies_to_the_rows_below():
    rows = "|2024 £m|2023 £m", "Revenue|1,240.5|1,180.2", "Earnings per share|Pence|Pence", "Basic|31.2|28.5"
    assert figures(html(ANNUAL, table(*rows)))["Basic"][0][:2] == ("0.312", "GBP/share")


def test_a_heading_spans_its_repetition_of_subheadings():
    document = html(ANNUAL, table("||Company||Group", "|2024|2023|2024|2023", "Revenue|412|388|9,640|8,915"))
    headings = [cell.heading for cell in document.tables[0].rows[0].cells]
    assert headings == ["Company 2024", "Company 2023", "Group 2024", "Group 2023"]


@pytest.mark.parametrize(
    "note",
    [
        "PLN thous.",
        "R$ mil",
        "Euro/000",
        "(€/000)",
        "(in ths. CZK)",
        "(thousand yen)",
        "(EUR x 1,000)",
        "in Tsd. €",
        "T€",
        "K EUR",
        "ThUS$",
        "(Unit: KRW 1,000)",
        "Unit: Thousand Baht",
        "kr. 1.000",
    ],
)
def test_other_spellings_of_thousands_scale_the_table(note):
    document = html(ANNUAL, f"<p>{note}</p>", table("|2024|2023", "Revenue|48,210|45,900"))
    assert values(document)["Revenue"] == ["48210000", "45900000"]


def test_a_delta_before_an_amount_is_a_minus_sign():
    rows = "|2>2024|2023", "Net income|Δ|2,950|Δ870", "Operating income||(-)3,100|1,000"
    assert values(html(ANNUAL, table(*rows))) == {
        "Net income": ["-2950", "-870"],
        "Operating income": ["-3100", "1000"],
    }


def test_a_second_line_of_units_keeps_the_periods():
    document = html(
        ANNUAL, table("|2024|2023", "|£m|£m", "Revenue|1,240.5|1,180.2", "|p|p", "Earnings per share|31.2|28.5")
    )
    assert [cell[2] for cell in figures(document)["Earnings per share"]] == [YEAR_2024, YEAR_2023]


@pytest.mark.parametrize("note", ["(Millions of won)", "Millions of Mexican pesos"])
def test_a_scale_needs_no_known_currency(note):
    assert values(html(ANNUAL, f"<p>{note}</p>", table("|2024", "Revenue|48,210")))["Revenue"] == ["48210000000"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1 Revenue", "2 Expenses", "3 Profit (1-2)"], ["Revenue", "Expenses", "Profit"]),
        (["1 Year", "2 Years", "3 Years"], ["1 Year", "2 Years", "3 Years"]),
    ],
)
def test_row_numbers_without_punctuation_are_not_part_of_labels(labels, expected):
    assert list(values(html(ANNUAL, table("|2024", *(f"{label}|1,200" for label in labels))))) == expected
