"""From an annotation on the answers page to a row of the sheet, without a server."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from filingloop.annotation.display import lay_out
from filingloop.annotation.pages.answers import PAGE
from filingloop.annotation.pages.card import Case, case_of, to_card
from filingloop.answering.ask import read_question
from filingloop.answering.confidence import every_status
from filingloop.answering.findings import in_full
from filingloop.answering.marked import marked_at
from filingloop.answering.reviewed import settled
from filingloop.answering.working import Operand, computed
from filingloop.models.table.expression import growth
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Range
from filingloop.schemas.label import InvalidLabel, Label
from filingloop.schemas.model import Task
from tests.helpers import ANNUAL, html, table
from tests.studio import span, tick, typed

PAGE_BREAK = '<p style="page-break-before: always">'
FILING = html(
    ANNUAL,
    "<p>Our auditor is Alder &amp; Finch LLP. Our counsel is Marlow Partners. We pay a quarterly fee of $40.</p>",
    f"{PAGE_BREAK}Consolidated Statements of Operations (in millions)</p>",
    table("|2024|2023", "Revenue|$8,420|$7,900", "Cost of sales|5,100|4,870", "Restructuring charges|$324|$511"),
    f"{PAGE_BREAK}Store statistics (in thousands)</p>",
    table("|2024|2023", "Opening costs|$612|$580"),
)
FISCAL_2024 = "2024-01-01/2024-12-31"


def find_range(text):
    start = FILING.text.index(text)
    return Range(start, start + len(text))


def guess_span(question, text):
    return in_full(FILING, marked_at(FILING, read_question(question)[0], find_range(text)))


def guess_formula(expression, *texts):
    cells = {FILING.slice(cell): (row, cell) for grid in FILING.tables for row in grid.rows for cell in row.cells}
    operands = [Operand(cell.value, cell.unit, cell.period, cell, row) for row, cell in map(cells.get, texts)]
    return in_full(FILING, computed(FILING, expression, operands))


def make_task(question, best, *leads, is_uncertain=False, has_best=True):
    predicted = every_status(best, Route.FIGURE, 0)[1] if is_uncertain else best
    display, _ = lay_out(FILING, [Range(best.start, best.end), *map(find_range, leads)], in_context=True)
    stored_best = best if is_uncertain and has_best else None
    case = Case(Label(task=Task.READ, question=question), display, predicted, best=stored_best)
    return to_card(PAGE, "key", case, "filing")


def get_prefill(task):
    return [result | {"origin": "prediction"} for result in task["predictions"][0]["result"]]


def draw(task, text):
    return span(task, text) | {"origin": "manual"}


def review(task, *results):
    return settled(FILING, PAGE.parse(case_of(task["data"]), list(results)))


@pytest.mark.parametrize("guess", ["$40", "$612", "5,100"])
@pytest.mark.parametrize(
    "text", ["$324", "324", "$\t324", "$324 million", "324,000,000", "Restructuring charges\t$324"]
)
def test_a_typed_figure_ignores_a_wrong_guess_that_was_left(guess, text):
    question = "What were restructuring charges?"
    task = make_task(question, guess_span(question, guess))
    label = review(task, *get_prefill(task), typed(text))
    assert (label.row.value, label.row.unit, label.row.period) == (324_000_000, "USD", FISCAL_2024)
    assert (label.row.page, label.marked) == (2, ["$324"])


@pytest.mark.parametrize("guess", ["$40", "$612"])
def test_a_typed_figure_that_the_filing_lacks_does_not_get_the_scale_of_the_guess(guess):
    question = "What was the litigation reserve?"
    task = make_task(question, guess_span(question, guess))
    with pytest.raises(InvalidLabel, match=r"scale of '\$333' is unclear.*324 million"):
        review(task, *get_prefill(task), typed("$333"))
    label = review(task, *get_prefill(task), typed("$333 million"))
    assert (label.row.value, label.row.page, label.row.evidence, label.marked) == (333_000_000, None, "", [])


def test_typed_words_are_cited_where_they_stand_and_not_at_the_guess():
    task = make_task("Who is the auditor?", guess_span("Who is the auditor?", "Marlow Partners"))
    row = review(task, *get_prefill(task), tick("Not in these passages"), typed("Alder & Finch LLP")).row
    assert (row.answer, row.evidence) == ("Alder & Finch LLP", "Our auditor is Alder & Finch LLP.")
    assert review(task, *get_prefill(task), typed("Another Firm LLP")).row.evidence == ""


@pytest.mark.parametrize(
    ("question", "guess", "mark"),
    [
        ("Who is the auditor?", "Marlow Partners", "Alder & Finch LLP"),
        ("Who is the auditor?", "Alder", "Alder & Finch LLP"),
        ("What was revenue?", "Marlow Partners", "$8,420"),
    ],
)
def test_a_new_mark_replaces_a_guess_that_was_left(question, guess, mark):
    task = make_task(question, guess_span(question, guess), mark)
    label = review(task, *get_prefill(task), draw(task, mark))
    assert (label.row.answer, label.marked) == (mark, [mark])


def test_a_guess_that_may_be_an_item_of_a_list_must_be_marked_again():
    question = "Who are the company's advisers?"
    task = make_task(question, guess_span(question, "Marlow Partners"))
    with pytest.raises(InvalidLabel, match="'Marlow Partners' is still marked"):
        review(task, *get_prefill(task), draw(task, "Alder & Finch LLP"))
    row = review(task, draw(task, "Marlow Partners"), draw(task, "Alder & Finch LLP")).row
    assert row.answer == "Alder & Finch LLP; Marlow Partners"


def test_a_guess_that_was_left_is_an_operand_if_the_typed_value_needs_it():
    question = "What was gross profit?"
    task = make_task(question, guess_span(question, "$8,420"))
    label = review(task, *get_prefill(task), draw(task, "5,100"), typed("3,320"))
    assert (label.row.value, label.row.unit, label.row.period) == (3_320_000_000, "USD", FISCAL_2024)
    assert label.marked == ["$8,420", "5,100"]


@pytest.mark.parametrize("has_best", [True, False], ids=["current task", "task of an earlier version"])
@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("By how much did revenue change?", guess_formula(("-", 0, 1), "$8,420", "$7,900")),
        ("By what percentage did restructuring charges change?", guess_formula(growth(0, 1), "$324", "$511")),
        ("What is revenue divided by cost of sales?", guess_formula(("/", 0, 1), "$8,420", "5,100")),
    ],
)
def test_an_accepted_uncertain_formula_keeps_its_unit_period_and_formula(question, best, has_best):
    task = make_task(question, best, is_uncertain=True, has_best=has_best)
    row = review(task, *get_prefill(task)).row
    assert replace(row, value=None) == replace(best, value=None, confidence=1.0, source="reviewed")
    assert abs(row.value - best.value) <= (0 if has_best else Decimal("0.005"))


def test_a_computed_guess_is_not_accepted_beside_a_mark_on_another_figure():
    task = make_task("By how much did revenue change?", guess_formula(("-", 0, 1), "$8,420", "$7,900"))
    assert review(task, *get_prefill(task), draw(task, "7,900")).row.value == 520_000_000
    with pytest.raises(InvalidLabel, match="computed value was left"):
        review(task, *get_prefill(task), draw(task, "5,100"))
    with pytest.raises(InvalidLabel, match="operand is still marked"):
        review(task, get_prefill(task)[1])


@pytest.mark.parametrize(("text", "value", "unit"), [("230", 230_000_000, "USD"), ("4.7%", Decimal("4.7"), "%")])
def test_a_computed_value_that_replaces_the_prefilled_one_gets_its_period(text, value, unit):
    task = make_task("By how much did cost of sales change?", guess_formula(("-", 0, 1), "$8,420", "$7,900"))
    row = review(task, get_prefill(task)[1], typed(text)).row
    assert (row.value, row.unit, row.period, row.formula) == (value, unit, FISCAL_2024, "")
    assert row.evidence.startswith("Cost of sales")


def make_overlapping_case(guess_range, lead):
    document = html(*(f"<p>{'Filler words go here. ' * 30}Firm {number} signed.</p>" for number in range(4)))
    best = in_full(document, marked_at(document, read_question("Who signed?")[0], guess_range))
    display, _ = lay_out(document, [guess_range, Range(2_500, 2_520), lead], in_context=True)
    return document, to_card(PAGE, "key", Case(Label(task=Task.READ, question="Who signed?"), display, best), "")


@given(lead_start=st.integers(0, 668), lead_length=st.integers(1, 900))
def test_a_guess_in_two_passages_is_marked_once_and_can_be_accepted(lead_start, lead_length):
    document, task = make_overlapping_case(Range(660, 666), Range(lead_start, lead_start + lead_length))
    (prefill,) = get_prefill(task)
    assert prefill["value"]["text"] == "Firm 0"
    assert settled(document, PAGE.parse(case_of(task["data"]), [prefill])).row.answer == "Firm 0"


def test_the_long_prefill_of_an_earlier_version_can_be_accepted():
    document, task = make_overlapping_case(Range(660, 666), Range(600, 1_400))
    text = task["data"]["text"]
    result = span(task, text[text.index("Firm 0") : text.rindex("Firm 0") + 6])
    assert len(result["value"]["text"]) > 1_000
    assert settled(document, PAGE.parse(case_of(task["data"]), [result])).row.answer == "Firm 0"
