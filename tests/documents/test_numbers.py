from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.documents.numbers import find_figures, read_figure
from filingloop.documents.scales import read_scale_note


@pytest.mark.parametrize(
    ("printed", "value", "unit"),
    [
        ("$ 1,234", "1234", "$"),
        ("(1,234)", "-1234", ""),
        ("$(0.07)", "-0.07", "$"),
        ("−12.5", "-12.5", ""),
        ("(3.1)%", "-3.1", "%"),
        ("24.1 %", "24.1", "%"),
        ("25 bps", "0.25", "%"),
        ("—", "0", ""),
        ("1,234-", "-1234", ""),
        ("1,234⁽²⁾", "1234", ""),
        ("1,234 (a)", "1234", ""),
        ("€1.2 billion", "1200000000", "EUR"),
        ("HK$5m", "5000000", "HKD"),
        ("12 345", "12345", ""),
        ("12,34,567", "1234567", ""),
        ("１，２３４．５０", "1234.50", ""),
        ("50.12 亿元", "5012000000", "CNY"),
        ("3,000万股", "30000000", "shares"),
        ("318,024,319. 30", "318024319.30", ""),
    ],
)
def test_a_cell_gives_its_figure(printed, value, unit):
    figure = read_figure(printed)
    assert (figure.value, figure.unit) == (Decimal(value), unit)


@pytest.mark.parametrize("printed", ["3M", "1)", "N/A", "2024-2062", "1.5% - 2.5%", "12 15", "1.234,56", "10-K", ""])
def test_other_text_is_no_figure(printed):
    assert read_figure(printed) is None


@given(st.decimals(min_value=-(10**13), max_value=10**13, places=2), st.sampled_from(["", "$", "$ "]))
def test_any_amount_reads_back_exactly(number, sign):
    printed = f"{sign}({-number:,})" if number < 0 else f"{sign}{abs(number):,}"
    assert read_figure(printed).value == number


def test_figures_in_a_sentence_keep_their_units():
    text = "Sales fell 3.5 percent to $1.2 billion, or $(0.40) a share, within thirty (30) days; 收入为50.12亿元."
    found = [(text[place.start : place.end], figure.value) for place, figure in find_figures(text)]
    assert found == [
        ("3.5 percent", Decimal("3.5")),
        ("$1.2 billion", 1_200_000_000),
        ("$(0.40)", Decimal("-0.40")),
        ("(30)", 30),
        ("50.12亿元", 5_012_000_000),
    ]


@pytest.mark.parametrize(
    ("note", "amounts", "shares", "currency"),
    [
        ("(In millions, except per share amounts)", 6, 6, ""),
        ("(In thousands, except share and per share data)", 3, 0, ""),
        ("(In millions, except number of shares, which are reflected in thousands)", 6, 3, ""),
        ("USD ($) shares in Thousands, $ in Millions", 6, 3, "USD"),
        ("(Dollars and shares in millions)", 6, 6, "$"),
        ("(millions of Canadian dollars)", 6, None, "CAD"),
        ("£m", 6, None, "GBP"),
        ("RMB'000", 3, None, "CNY"),
        ("($000s)", 3, None, "$"),
        ("($ in MM)", 6, None, "$"),
        ("(USD 000)", 3, None, "USD"),
        ("MSEK", 6, 6, "SEK"),
        ("(₹ in crores)", 7, 7, "INR"),
        ("(Share amounts in thousands, dollars in millions)", 6, 3, "$"),
        ("单位：万元", 4, None, "CNY"),
        ("单位：元 币种：美元", 0, None, "USD"),
        ("人民币百万元，另有标注除外", 6, None, "CNY"),
        ("（千元）", 3, None, "CNY"),
        ("We issued $500 million of notes.", None, None, ""),
        ("Our products reach millions of customers.", None, None, ""),
    ],
)
def test_scale_notes(note, amounts, shares, currency):
    assert read_scale_note(note)[:3] == (amounts, shares, currency)
