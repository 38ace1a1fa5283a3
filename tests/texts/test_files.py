"""Tables of labels and of texts, as people save them."""

from pathlib import Path

import pytest

from filingloop import api
from filingloop.annotation.formats import read_labels
from filingloop.documents.records import read_records
from filingloop.schemas.model import Task
from tests import news

pytestmark = pytest.mark.usefixtures("here")


def read(content, task=None, name="labels.csv"):
    Path(name).write_text(content)
    return [each.label or each.fault for each in read_labels(Path(name), task)]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"Profit\nrose",up',
        "text,label,context\nProfit rose,up,Q1 call",
        "text,entity,label\nProfit rose,Quillton,up",
        "text,label,start,end\nProfit rose,up,2025-01-01,2025-03-31",
        "text,label,status,confidence\nProfit rose,up,checked,high",
    ],
)
def test_other_columns_and_line_breaks_leave_a_class_as_it_is(content):
    (label,) = read(content)
    assert (label.text.split(), label.classes) == (["Profit", "rose"], ("up",))


def test_a_scorer_takes_the_score_column():
    assert read("text,label,score\nProfit rose,1,0.7", Task.SCORE)[0].score == 0.7


def test_entities_of_a_sheet_keep_their_places_and_a_span_that_cuts_a_word_is_set_aside():
    rows = "".join(f"f#500,Pell sued Wren and Pell won,ORG,Pell,{at},{at + 4},f\n" for at in (500, 519))
    assert [each.passages[0].marks[0].start for each in read(f"id,text,label,entity,start,end,document\n{rows}")] == [
        0,
        19,
    ]
    assert "cuts a word" in read('text,start,end,label\n" Pell rose",1,5,ORG')[0]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("one.jsonl", '{"id": "a", "text": "Profit rose"}', ["Profit rose"]),
        ("plain.tsv", 'id\ttext\n1\t"Buy" it says\n2\tSell', ['"Buy" it says', "Sell"]),
        ("list.csv", "text\n#Earnings rose\n1. a call, text, or mail", ["#Earnings rose", "1. a call, text, or mail"]),
    ],
)
def test_every_text_is_read_as_it_stands(name, content, texts):
    Path(name).write_text(content)
    assert [record.get("text") for record in read_records(Path(name), "text")] == texts


def test_one_model_takes_only_its_own_labels_from_an_export_of_several():
    api.import_labels(news.write("topics.csv", news.topics(6)), model="topics")
    api.import_labels(news.write("mood.csv", [row | {"label": "up"} for row in news.topics(4)]), model="mood")
    assert api.export_labels("all.csv").exported == 10
    assert api.import_labels("all.csv", model="topics", workspace="other").imported == 6
