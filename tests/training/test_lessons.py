"""Which questions a lesson reaches, and what it may not overrule. The weights are the default ones."""

import pytest

from filingloop.answering.answerer import Answerer
from filingloop.answering.filing import Filing
from filingloop.answering.reviewed import settled
from filingloop.answering.served import topic
from filingloop.answering.teaching import ranker, reader
from filingloop.answering.teaching.cases import Case
from filingloop.schemas.answer import Question
from filingloop.schemas.label import Label
from filingloop.schemas.lessons import Lessons
from filingloop.schemas.model import Subject, Task
from tests.helpers import ANNUAL, html, table


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("What was revenue in 2023?", "What were the company's net sales for the latest fiscal year?", True),
        ("How much interest did the company earn?", "How much interest did the company incur?", False),
        ("Who is the landlord?", "Where is the landlord?", False),
        ("What is due to related parties?", "What is due from related parties?", False),
        ("Can the Buyer dismiss the Seller?", "Can the Seller dismiss the Buyer?", False),
    ],
)
def test_only_the_same_question_shares_a_lesson(one, other, is_shared):
    assert (topic(one) == topic(other)) is is_shared


def filing(*rows, prose=""):
    title = "<p>Consolidated Statements of Income (in thousands)</p>"
    return html(ANNUAL, title, table("|2024|2023", "Rent|77|66", *(f"{row}|1,001" for row in rows)), f"<p>{prose}</p>")


@pytest.fixture
def teach(answerer, models, monkeypatch):
    def taught(task, question, answers):
        tokenizer = answerer.tokenizer
        labels = [
            settled(document, Label(task=Task.READ, question=question, typed=typed)) for document, typed in answers
        ]
        cases = [Case(Filing(document, tokenizer), label) for (document, _), label in zip(answers, labels, strict=True)]
        found = (reader if task is Task.READ else ranker).lessons(lambda: cases, tokenizer)
        lessons = {models.of(Subject(task)): Lessons(questions=tuple(found.values()))}
        monkeypatch.setattr("filingloop.answering.served.read_lessons", lambda version: lessons.get(version, Lessons()))
        serving = Answerer(models)
        return lambda document: serving.predict([(document, [Question(id="q", text=question)])])[0][0].answer

    return taught


def test_a_taught_row_wins_only_over_rows_that_reviewers_passed_over(teach):
    banks = [(filing(f"Interest income|12,34{n}", f"Net sales|56{n}"), f"12,34{n}") for n in range(3)]
    ask = teach(Task.RANK, "What was revenue in 2024?", banks)
    assert ask(filing("Interest income|45,678", "Net sales|900")).answer == "45,678"
    assert ask(filing("Interest income|129", "Turnover|91,009")).status == "uncertain"


def test_a_row_that_was_often_passed_over_is_not_taught(teach):
    banks = [(filing(f"Interest income|12,34{n}"), f"12,34{n}") for n in range(3)]
    others = [(filing("Interest income|120", f"Haulage|98,76{n}"), f"98,76{n}") for n in range(2)]
    ask = teach(Task.RANK, "What was revenue in 2024?", banks + others)
    assert ask(filing("Interest income|129", "Net sales|91,009")).answer == "91,009"


@pytest.mark.parametrize("sentence", ["increased by $1.5 million in 2024", "was 3.5% of sales in 2024"])
def test_a_taught_figure_is_still_checked_and_tables_still_come_first(teach, sentence):
    labelled = [
        (filing(prose=f"Advertising expense was ${n}.2 million in 2024."), f"${n}.2 million") for n in range(1, 7)
    ]
    ask, prose = teach(Task.READ, "What was advertising expense in 2024?", labelled), f"Advertising expense {sentence}."
    assert ask(filing(prose="Advertising expense was $9.9 million in 2024.")).value == 9_900_000
    assert ask(filing("Advertising expense|4,400", prose=prose)).value == 4_400_000
    assert ask(filing(prose=prose)).status != "answered"
