from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filingloop.documents.parse import parse_filing
from filingloop.models.device import has_cuda
from filingloop.schemas.answer import AnswerType, Question, Status
from tests.answering.filings import DOCUMENTS, FILLER, evaluated
from tests.helpers import ANNUAL, html, table


@pytest.mark.parametrize(
    ("name", "question", "value", "unit", "period"),
    [
        (
            "harborline",
            "What was total revenue for the latest fiscal year?",
            "1284600000",
            "USD",
            "2024-09-29/2025-09-27",
        ),
        ("harborline", "What were net earnings in the previous year?", "84350000", "USD", "2023-10-01/2024-09-28"),
        ("harborline", "What did the top line come to?", "1284600000", "USD", "2024-09-29/2025-09-27"),
        ("harborline", "How much did the company earn after tax?", "101440000", "USD", "2024-09-29/2025-09-27"),
        ("harborline", "Revenue FY2023", "1102750000", "USD", "2022-10-02/2023-09-30"),
        ("harborline", "What was diluted EPS in fiscal 2024?", "1.72", "USD/share", "2023-10-01/2024-09-28"),
        ("harborline", "What were inventories as of September 28, 2024?", "288515000", "USD", "2024-09-28"),
        (
            "harborline",
            "What was cash and cash equivalents at the beginning of the year?",
            "61275000",
            "USD",
            "2024-09-28",
        ),
        ("harborline", "What was net cash from investing activities?", "-41770000", "USD", "2024-09-29/2025-09-27"),
        ("harborline", "What was interest expense?", "9150000", "USD", "2024-09-29/2025-09-27"),
        ("harborline", "What were Leisure net sales in 2025?", "483380000", "USD", "2024-09-29/2025-09-27"),
        (
            "harborline",
            "How much were advertising costs in the prior fiscal year?",
            "11100000",
            "USD",
            "2023-10-01/2024-09-28",
        ),
        (
            "harborline",
            "How many shares were outstanding, according to the cover page?",
            "48211507",
            "shares",
            "2025-11-07",
        ),
        ("harborline", "How many employees did the company have?", "2340", "", "2025-09-27"),
        ("tessellate", "What was net income for the latest fiscal year?", "-9500000", "USD", "2024-01-01/2024-12-31"),
        ("tessellate", "What were diluted earnings per share?", "-0.34", "USD/share", "2024-01-01/2024-12-31"),
        ("nordvik", "What was net income in 2024?", "54200000", "EUR", "2024-01-01/2024-12-31"),
        ("quarter", "What was revenue?", "330000000", "USD", "2024-07-01/2024-09-30"),
        ("quarter", "What was revenue for the year to date?", "960000000", "USD", "2024-01-01/2024-09-30"),
        ("quarter", "What was revenue for the same quarter last year?", "300000000", "USD", "2023-07-01/2023-09-30"),
        ("quarter", "What was revenue in Q3 2023?", "300000000", "USD", "2023-07-01/2023-09-30"),
        (
            "quarter",
            "What was revenue for the nine months ended September 30, 2023?",
            "870000000",
            "USD",
            "2023-01-01/2023-09-30",
        ),
        ("quarter", "What was income tax expense for the latest quarter?", "12000000", "USD", "2024-07-01/2024-09-30"),
        ("quarter", "What were total assets at the end of the prior fiscal year?", "2000000000", "USD", "2023-12-31"),
    ],
)
def test_a_figure_comes_with_its_sign_scale_period_and_place(ask, name, question, value, unit, period):
    answer = ask(name, question)
    assert (answer.status, answer.value, answer.unit, answer.period) == (Status.ANSWERED, Decimal(value), unit, period)
    assert DOCUMENTS[name].text[answer.start : answer.end] == answer.answer
    assert answer.answer in answer.evidence
    assert answer.page == DOCUMENTS[name].page_at(answer.start)


@pytest.mark.parametrize(
    ("name", "question", "value"),
    [
        ("harborline", "By what percentage did revenue change from the prior fiscal year?", "7.8318"),
        ("harborline", "What was the year-over-year growth in net income?", "20.2608"),
        ("harborline", "By how much did total assets change from the prior fiscal year end?", "67600000"),
        ("harborline", "How much did net sales increase between 2023 and 2025?", "181850000"),
        ("harborline", "What was the change in operating income from 2023 to 2024?", "22910000"),
        ("harborline", "What was the increase in inventories?", "13255000"),
        ("nordvik", "What was the percentage change in revenue in 2025 compared with 2024?", "-6.5833"),
        ("quarter", "By what percentage did quarterly revenue change from a year earlier?", "10"),
        ("quarter", "By what percentage did net income change from a year earlier?", "75"),
        ("quarter", "By how much did total assets change since the prior fiscal year end?", "100000000"),
    ],
)
def test_a_change_is_computed_and_its_formula_gives_the_value(ask, name, question, value):
    answer = ask(name, question)
    assert (answer.status, answer.value) == (Status.ANSWERED, Decimal(value))
    assert round(evaluated(DOCUMENTS[name], answer), 4) == answer.value


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("harborline", "What was total revenue in fiscal 2009?"),
        ("harborline", "What was revenue in fiscal 2026?"),
        ("harborline", "What were total assets at the end of fiscal 2023?"),
        ("harborline", "What were net premiums written?"),
        ("harborline", "By how much did revenue change from 2009 to 2025?"),
        ("tessellate", "What was revenue in 2009?"),
        ("tessellate", "What was the goodwill balance?"),
    ],
)
def test_what_the_filing_lacks_gets_no_answer(ask, name, question):
    answer = ask(name, question)
    assert (answer.status, answer.answer, answer.value, answer.candidate) == (Status.NO_ANSWER, "", None, "")


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("harborline", "What was deferred revenue?"),
        ("harborline", "What was revenue from Portugal?"),
        ("harborline", "What was non-GAAP operating income?"),
        ("harborline", "What was goodwill as a percentage of net premiums?"),
        ("harborline", "What was revenue plus diluted earnings per share?"),
        ("harborline", "What was revenue in the second quarter?"),
        ("quarter", "What was revenue for the latest fiscal year?"),
        ("quarter", "What was revenue for the previous quarter?"),
        ("quarter", "What was revenue last year?"),
        ("quarter", "What was revenue in the first three months of 2024?"),
        ("quarter", "By how much did total assets change year over year?"),
        ("quarter", "By how much did revenue change from last quarter?"),
        ("harborline", "What were net sales in September 2025?"),
        ("harborline", "How many net sales were there?"),
    ],
)
def test_a_near_miss_is_never_given_as_answered(ask, name, question):
    answer = ask(name, question)
    assert answer.status in (Status.NO_ANSWER, Status.UNCERTAIN)
    assert (answer.answer, answer.value, answer.unit, answer.period) == ("", None, "", "")


@pytest.mark.parametrize(
    "sentence",
    [
        "We claimed a research and development tax credit of $18 million in 2024.",
        "Research and development costs increased by $18 million in 2024.",
        "We expect research and development costs of $18 million in 2024.",
        "Research and development costs were $18 million in 2021.",
        "Research and development costs were $18 million in the prior year.",
        "Amounts are in thousands. Research and development costs were $1,800 in 2024.",
    ],
)
def test_a_sentence_about_something_else_is_not_the_answer(ask, sentence):
    document = html(ANNUAL, FILLER, f"<p>{sentence}</p>")
    assert (
        ask(document, "How much was spent on research and development in the latest fiscal year?").status
        != Status.ANSWERED
    )


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("In which state is the company incorporated?", "Delaware"),
        ("Who is the company's auditor?", "Quillfeather & Marsh LLP"),
    ],
)
def test_names(ask, question, text):
    answer = ask("harborline", question)
    assert (answer.status, answer.answer, answer.value) == (Status.ANSWERED, text, None)


def test_a_line_in_the_very_words_is_not_taken_for_a_usual_item(ask):
    lines = "Total current liabilities|$310|$290", "Total non-current liabilities|520|480", "Total liabilities|830|770"
    document = html(ANNUAL, "<h2>Consolidated Balance Sheets</h2><p>(In millions)</p>", table("|2024|2023", *lines))
    assert ask(document, "What were total non-current liabilities?").value == 520_000_000


def test_a_rounded_copy_is_no_rival(ask):
    summary = "<p>In summary (in millions):</p>" + table("|2024|2023", "Total revenue|$2,912.9|$2,199.7")
    statement = table("|2024|2023", "Total revenue|$2,912,853|$2,199,728")
    document = html(ANNUAL, summary, "<h2>Consolidated Statements of Income (in thousands)</h2>", statement)
    assert ask(document, "What was total revenue?").value == 2_912_853_000


def test_a_name_in_a_sentence_is_found(ask):
    answer = ask("harborline", "Who is the chief executive officer?")
    assert (answer.answer or answer.candidate) == "Odalys Ferreira"


def test_the_parties_are_several_spans(ask):
    preamble = "This Supply Agreement is made between Alder Valves, Inc., a Delaware corporation (the “Seller”), and"
    document = html(
        f"<p>{preamble} Brixham Depots Limited (the “Buyer”).</p><p>WHEREAS, Corvid LLC has left.</p>", FILLER
    )
    answer = ask(document, "Who are the parties to the agreement?")
    assert (answer.answer or answer.candidate) == "Alder Valves, Inc.; Brixham Depots Limited"
    assert evaluated(document, answer) == ["Alder Valves, Inc.", "Brixham Depots Limited"]


def test_a_clause_is_quoted_whole(ask):
    clause = "Neither party may assign this Agreement, in whole or in part, without the other's prior written consent."
    answer = ask(html(FILLER, f"<p>{clause}</p>", FILLER), "What does the assignment clause say?")
    assert (answer.answer or answer.candidate) == clause


@pytest.mark.parametrize("question", ["Summarize the risk from storms.", "What do you think of the storms risk?"])
def test_an_opinion_needs_a_person_and_shows_the_best_passage(ask, question):
    answer = ask(html("<p>We sell rope.</p>" * 300, FILLER), question)
    assert (answer.status, "Storms can close" in answer.evidence) == (Status.UNCERTAIN, True)
    assert "person" in answer.note


def test_the_stated_type_picks_between_an_amount_and_a_percentage(ask):
    question = "What was the change in revenue from the prior year?"
    assert ask("harborline", question, type=AnswerType.PERCENT).value == Decimal("7.8318")
    assert ask("harborline", question, type=AnswerType.NUMBER).value == 93_300_000


def test_a_question_that_the_model_cannot_hold_fails_alone(ask):
    assert ask("harborline", "😀" * 400).status is Status.FAILED


@pytest.mark.skipif(has_cuda(), reason="half precision on a GPU varies a little with the batch")
def test_a_cell_does_not_depend_on_what_else_is_in_the_batch(answerer):
    texts = ["What was revenue?", "Who is the auditor?", "How many employees are there?", "What do storms do?"]
    questions = [Question(id="q", text=text) for text in texts]
    together = answerer.predict([(document, questions) for document in DOCUMENTS.values()])
    assert together == [
        [answerer.predict([(document, [each])])[0][0] for each in questions] for document in DOCUMENTS.values()
    ]


@pytest.mark.parametrize(
    ("rows", "question", "value"),
    [
        (["Research and development|(179)|(162)"], "What was R&D expense?", 179),
        (
            ["Profit before tax|900|(300)", "Income tax expense|(179)|62", "Net profit|721|(238)"],
            "What was tax expense?",
            179,
        ),
        (
            ["Pretax loss|(900)|(300)", "Income tax expense|(179)|(62)", "Net loss|(721)|(238)"],
            "What was tax expense?",
            -179,
        ),
        (["Income tax expense|(179)|62"], "What was tax expense?", None),
        (["Income tax benefit|79|62"], "What was income tax expense?", -79),
        (["Net loss|579|462"], "What was net income?", -579),
        (["Net loss (income)|579|(462)"], "What was net income?", -579),
        (["Net loss per share:", "Basic and diluted|$0.75|$0.62"], "What was diluted EPS?", -0.75),
    ],
)
def test_the_sign_follows_the_meaning(ask, rows, question, value):
    document = html(
        ANNUAL, "<h2>Consolidated Statements of Operations</h2>", table("|2024|2023", "Sales|$4,812|$4,377", *rows)
    )
    assert ask(document, question).value == value


@pytest.mark.parametrize(
    ("subject", "printed"),
    [("The net loss", "$12.5 million"), ("Net income", "$(12.5 million)"), ("Net income", "($12.5) million")],
)
def test_a_loss_in_prose_is_negative(ask, subject, printed):
    document = html(ANNUAL, f"<p>{subject} was {printed} in 2024.</p>")
    assert ask(document, f"What was {subject.lower()} in 2024?").value == -12_500_000


RELEASE = "Lantern Works reported revenue of $48.2 million for 2023, compared with $41.0 million in 2022."
RELEASE += " It is a shell company."


@pytest.mark.parametrize(
    ("question", "status", "value"),
    [
        ("What was revenue in 2022?", Status.ANSWERED, 41_000_000),
        ("What was revenue in 2021?", Status.NO_ANSWER, None),
        ("Is Lantern Works a shell company?", Status.UNCERTAIN, None),
    ],
)
def test_a_short_text_is_checked_too(ask, question, status, value):
    answer = ask(parse_filing(RELEASE.encode()), question)
    assert (answer.status, answer.value) == (status, value)


def test_a_date_question_gets_a_date(ask):
    answer = ask("harborline", "When did the fiscal year end?")
    assert (answer.answer or answer.candidate) == "September 27, 2025"
    document = html(FILLER, "<p>The lease expires upon the sale of the building.</p>")
    assert ask(document, "When does the lease expire?", type=AnswerType.DATE).status is Status.UNCERTAIN


PIECES = "what how much many who when did was revenue total assets change growth from to between and in the last prior "
PIECES += "average ratio over per minus sum highest which than margin , ) / respectively defined as "
PIECES += "year quarter Q4 2024 1950 FY99 February 31, 13/13/2024 99 months 0 weeks first beginning of % ? ( "
PIECES += "营业收入 同比 期初"


@settings(max_examples=120)
@given(st.sampled_from(sorted(DOCUMENTS)), st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=9))
def test_any_wording_gives_a_well_formed_row(answerer, name, words):
    document = DOCUMENTS[name]
    ((prediction,),) = answerer.predict([(document, [Question(id="q", text=" ".join(words))])])
    answer = prediction.answer
    assert 0 <= prediction.chance <= prediction.chance + prediction.rival <= 1.000001
    if answer.status is Status.ANSWERED:
        assert answer.formula or document.text[answer.start : answer.end] == answer.answer in answer.evidence
    else:
        assert (answer.answer, answer.value, answer.unit, answer.period) == ("", None, "", "")
