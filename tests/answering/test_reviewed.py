"""The value of an answer that a person marked or typed."""

from decimal import Decimal

import pytest

from filingloop.answering.places import find_text
from filingloop.answering.reviewed import settled
from filingloop.schemas.label import InvalidLabel, Label, Mark, Passage
from filingloop.schemas.model import Task
from tests.helpers import ANNUAL, html, table

FILING = html(
    ANNUAL,
    "<p>Consolidated Statements of Operations (in thousands)</p>",
    table("|2024|2023", "Freight billings|$73,100|$61,250", "Interest expense|(410)|(395)", "Net loss|1,875|920"),
    "<p>The company had 410 employees. Advertising cost $4.5 million and $3.9 million in 2024 and 2023.</p>",
)


def row(question, typed="", *marked):
    marks = tuple(Mark(FILING.text.index(each), FILING.text.index(each) + len(each)) for each in marked)
    passages = (Passage(FILING.text, marks=marks),) if marks else ()
    return settled(FILING, Label(task=Task.READ, question=question, typed=typed, passages=passages)).row


@pytest.mark.parametrize(
    ("question", "typed", "marked", "value"),
    [
        ("What was revenue?", "", ["73,1"], 73_100_000),
        ("What was revenue?", "", ["Freight billings | $73,100"], 73_100_000),
        ("What was revenue?", "73100", [], 73_100_000),
        ("What was revenue?", "73,100,000", [], 73_100_000),
        ("What was revenue?", "$73.1 million", [], 73_100_000),
        ("What was revenue?", "7.31E+07", [], 73_100_000),
        ("What was revenue?", "70.5m", [], 70_500_000),
        ("What were earnings per share?", "0,845", [], Decimal("0.845")),
        ("What was interest expense?", "", ["410"], 410_000),
        ("What was interest expense?", "(410)", [], 410_000),
        ("What was net income?", "", ["1,875"], -1_875_000),
        ("How many employees were there?", "410", [], 410),
        ("What did advertising cost in 2024?", "", ["3.9"], 3_900_000),
        ("What did advertising cost?", "4.5", [], 4_500_000),
        ("By how much did billings change?", "11,850", ["73,100", "61,250"], 11_850_000),
        ("What is the ratio of the two years' billings?", "1.19", ["73,100", "61,250"], Decimal("1.19")),
        ("By what percentage did billings grow?", "19.5", ["73,100", "61,250"], 19.5),
    ],
)
def test_scale_and_sign_come_from_the_filing(question, typed, marked, value):
    assert row(question, typed, *marked).value == value


@pytest.mark.parametrize(
    ("question", "typed", "marked", "reason"),
    [
        ("What were freight billings?", "70,000", [], "scale"),
        ("What was the outlay?", "395", [], "scale"),
        ("What were billings in all?", "87.8", ["73,100", "61,250"], "scale"),
        ("What was net income?", "1,875,000", [], "negative"),
        ("By what percentage did billings grow?", "0.195", ["73,100", "61,250"], "% sign"),
        ("By what percentage did billings grow?", "", ["73,100"], "type the change"),
        ("By what percentage did billings grow?", "11,850", ["73,100", "61,250"], "% sign"),
        ("How much was billed?", "1,2,3", [], "cannot be read"),
        ("What was revenue?", "N/A", [], "not an answer"),
    ],
)
def test_a_number_that_is_in_doubt_is_not_taken(question, typed, marked, reason):
    with pytest.raises(InvalidLabel, match=reason):
        row(question, typed, *marked)


def test_part_of_another_number_is_not_the_mark():
    elsewhere = Passage("Sales were 73 million.", marks=(Mark(11, 21),))
    found = settled(FILING, Label(task=Task.READ, question="What were sales?", passages=(elsewhere,))).row
    assert (found.value, found.start) == (73_000_000, None)
    assert find_text(FILING.text, "61") is None


def test_a_mark_is_found_again_after_the_filing_is_parsed_differently():
    old = Passage("Interest expense   (410)   (395)\nThe company had 410  employees.", 7, (Mark(49, 52),))
    found = settled(FILING, Label(task=Task.READ, question="How many employees?", passages=(old,))).row
    assert (found.value, found.evidence) == (410, "The company had 410 employees.")
