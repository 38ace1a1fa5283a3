"""Questions that have the same words, and differ in their type or their concept."""

import hashlib
import json
from decimal import Decimal

import pytest
from alembic import command, config
from sqlmodel import create_engine, select

from filingloop.jobs.cell_labels import CellLabels
from filingloop.jobs.predictions import taken_cells
from filingloop.schemas.answer import Answer, AnswerType, Status
from filingloop.schemas.label import Label
from filingloop.schemas.model import Task
from filingloop.store.database import MIGRATIONS, Database
from filingloop.store.labels import FILE, label_key, put_label, valid_labels
from filingloop.store.tables import BatchQuestion, Review

CHANGE, REVENUE = "What was the change in revenue?", "What was revenue?"


def make_label(question, value, unit="USD", answer_type="", concept="", source="reviewed"):
    row = Answer(status=Status.ANSWERED, value=Decimal(value), unit=unit, source=source)
    answer_type = AnswerType.stated(answer_type)
    return Label(task=Task.READ, question=question, type=answer_type, concept=concept, content="c", row=row)


def find_values(database, question, *variants):
    questions = [BatchQuestion(text=question, type=answer_type, concept=concept) for answer_type, concept in variants]
    with database.reading() as session:
        labels = CellLabels(session, ["c"], questions)
    return [label and label.row.value for label in (labels.find_label("c", question) for question in questions)]


def store_labels(directory, *labels):
    database = Database(directory / "test.db")
    with database.writing() as session:
        for timestamp, label in enumerate(labels):
            put_label(session, label, FILE, timestamp)
    return database


def test_each_type_has_its_own_label(tmp_path):
    database = store_labels(tmp_path, make_label(CHANGE, 93, "USD", "number"), make_label(CHANGE, 8, "%", "percent"))
    assert find_values(database, CHANGE, ("number", ""), ("percent", "")) == [93, 8]
    assert find_values(database, CHANGE, ("", "")) == [93]


def test_each_concept_has_its_own_label(tmp_path):
    database = store_labels(tmp_path, make_label(REVENUE, 5, concept="us-gaap:Revenues"))
    variants = ("", "revenues"), ("", "us-gaap:SalesRevenueNet"), ("", "")
    assert find_values(database, REVENUE, *variants) == [5, None, None]


def test_a_label_with_no_type_serves_the_type_that_its_unit_fits(tmp_path):
    database = store_labels(tmp_path, make_label(CHANGE, 8, "%"), make_label(REVENUE, 5))
    assert find_values(database, CHANGE, ("number", ""), ("percent", "")) == [None, 8]
    assert find_values(database, REVENUE, ("number", "us-gaap:Revenues")) == [5]


def test_the_later_label_counts_but_a_tag_does_not_replace_a_review(tmp_path):
    labels = make_label(REVENUE, 5, answer_type="number"), make_label(REVENUE, 6)
    assert find_values(store_labels(tmp_path, *labels), REVENUE, ("number", "")) == [6]
    database = store_labels(tmp_path, labels[0], make_label(REVENUE, 7, source="xbrl"))
    assert find_values(database, REVENUE, ("number", "")) == [5]


@pytest.mark.parametrize("answer_type", ["", "percent"])
def test_labels_and_reviews_of_revision_0006_get_the_current_key(tmp_path, answer_type):
    """The rows are as that revision wrote them, without the passages."""
    question = "营业收入 Changed by how much?"
    key_source = json.dumps(["read", "c", question.casefold()], separators=(",", ":"), ensure_ascii=False)
    old_key = hashlib.sha256(key_source.encode()).hexdigest()[:32]
    blank = {"task": "read", "question": question, "content": "c"} | ({"type": answer_type} if answer_type else {})
    label = blank | {"typed": "7.9", "row": {"status": "answered", "answer": "7.9", "value": "7.9", "unit": "%"}}
    case = {"blank": blank, "display": {"text": "", "passages": [], "pieces": []}}
    card = {"data": {"text": "", "filingloop_key": old_key, "filingloop": json.dumps(case)}, "predictions": []}
    with create_engine(f"sqlite:///{tmp_path}/test.db").begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0006")
        connection.exec_driver_sql(
            "INSERT INTO label (key, origin, task, content, question, state, reason, reviewers, labelled, stored,"
            " label, rows) VALUES (?, 'studio', 'read', 'c', ?, 'valid', '', 1, 1, 1, ?, '[]')",
            (old_key, question.casefold(), json.dumps(label)),
        )
        connection.exec_driver_sql(
            "INSERT INTO review (key, task, content, question, is_random, position, card, excerpt, is_pushed, project,"
            " task_ids, state) VALUES (?, 'read', 'c', ?, 0, 1, ?, '[]', 1, '1 x', '[4]', 'done')",
            (old_key, question.casefold(), json.dumps(card)),
        )
    database = Database(tmp_path / "test.db")
    assert find_values(database, question, (answer_type, "us-gaap:Revenues")) == [Decimal("7.9")]
    with database.reading() as session:
        (migrated,) = valid_labels(session, [Task.READ])
        assert (label_key(migrated) == old_key) == (not answer_type)
        assert taken_cells(session, Task.READ)["label_type", "label_key"].rows() == [(answer_type, label_key(migrated))]
        assert session.exec(select(Review.task_ids)).one() == [4]
