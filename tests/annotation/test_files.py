"""Labels from and to files."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop import api
from filingloop.annotation.formats import conll
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Task
from filingloop.store.labels import valid_labels
from filingloop.store.workspace import Workspace
from tests.contracts import write_rows
from tests.helpers import HARBORLINE, cells, filingloop, read_csv
from tests.studio import span, tick

pytestmark = pytest.mark.usefixtures("here")
CONTEXT = "=Alder 🌲 was founded in 苏州.\nAlder paid $4.5 million to Alder Two."


def stored(workspace="filingloop-data"):
    with Workspace(Path(workspace)).database.reading() as session:
        return valid_labels(session, list(Task))


def gist(workspace="filingloop-data"):
    return sorted(
        (
            each.task,
            each.question,
            each.verdict,
            each.marked,
            each.classes,
            each.row and (each.row.answer, each.row.value),
        )
        for each in stored(workspace)
    )


def write_squad(context=CONTEXT):
    asked = [
        {
            "id": "a",
            "question": "Who paid?",
            "answers": [{"text": "Alder", "answer_start": context.index("Alder paid") + 1}],
        },
        {"id": "b", "question": "How much was paid?", "answers": [{"text": "$4.5 million", "answer_start": 0}]},
        {"id": "c", "question": "Who is the auditor?", "answers": [], "is_impossible": True},
        {"id": "d", "question": "Where is it?", "answers": [{"text": "Oslo", "answer_start": 3}]},
    ]
    Path("squad.json").write_text(json.dumps({"data": [{"paragraphs": [{"context": context, "qas": asked}]}]}))


def test_squad_offsets_are_mended_and_a_false_span_is_set_aside():
    write_squad()
    result = filingloop("label", "import", "squad.json")
    assert (result.returncode, "question d: the answer 'Oslo' is not in its context" in result.stderr) == (3, True)
    labels = {label.question: label for label in stored()}
    assert labels["Who paid?"].passages[0].marks[0].start == CONTEXT.index("Alder paid")
    assert labels["How much was paid?"].row.value == 4_500_000
    assert labels["Who is the auditor?"].row.status == "no_answer"
    again = api.import_labels("squad.json")
    assert (again.imported, again.unchanged) == (0, 3)


@pytest.mark.parametrize("context", [CONTEXT, "It rained. " * 900 + CONTEXT], ids=["short", "long"])
@pytest.mark.parametrize(
    ("name", "kind"), [("a.json", None), ("a.csv", None), ("a.jsonl", None), ("b.json", "label-studio")]
)
def test_what_is_exported_is_imported_as_it_was(name, kind, context):
    write_squad(context)
    api.import_labels("squad.json")
    assert api.export_labels(name, format=kind).exported == 3
    assert api.import_labels(name, workspace="other").invalid == []
    assert gist("other") == gist()


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl"])
def test_csv_and_json_lines_hold_every_kind_of_label(name, batch):
    Path("tags.conll").write_text("Alder B-ORG\nTwo I-ORG\nhired O\nAnn B-PER\n")
    write_rows("classes.csv", ("text", "label"), ("-Sales fell", "bad|sales"))
    write_rows(
        "pairs.csv", ("question", "passage", "relevant"), ("Who?", "Ann did.", "Yes"), ("Who?", "It rained.", "0")
    )
    write_rows(
        "answers.csv",
        ("document", "question", "answer"),
        ("harborline-10-k-2025.html", "What was revenue?", "1,191,300"),
    )
    for file in ("tags.conll", "classes.csv", "pairs.csv", "answers.csv"):
        assert api.import_labels(file).imported == 1
    api.export_labels(name)
    assert api.import_labels(name, workspace="other").invalid == []
    assert gist("other") == gist()
    assert ("$1,191,300", 1_191_300_000) in [each[-1] for each in gist()]
    assert api.export_labels("squad.json").left_out == 3


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Alder", "bank", "#", "苏", "州"]), st.sampled_from(["O", "B-ORG", "I-ORG", "I-LOC"])
        ),
        min_size=1,
    )
)
def test_conll_keeps_its_entities(tokens):
    (first,) = conll.read(Path("a"), "".join(f"{token}\tNN\t{tag}\r\n" for token, tag in tokens))
    (second,) = conll.read(Path("b"), conll.as_lines(first.label.passages[0]))
    assert second.label == first.label
    assert "".join(first.label.marked).replace(" ", "") == "".join(token for token, tag in tokens if tag != "O")


def test_an_export_from_a_project_of_the_users_own():
    tasks = [{"id": number, "data": {"question": f"Who {number}?", "text": CONTEXT}} for number in range(4)]
    results = [[span(tasks[0], "Alder Two")], [tick("No answer")], [], [span(tasks[0], "苏州")]]
    for task, result in zip(tasks, results, strict=True):
        task["annotations"] = [{"result": result, "completed_by": 1, "was_cancelled": not result}]
    tasks[3]["annotations"].append({"result": [tick("No answer")], "completed_by": 2})
    Path("export.json").write_text(json.dumps(tasks))
    (conflict,) = api.import_labels("export.json").invalid
    assert "one says '苏州'" in conflict.reason
    assert [each[2:4] for each in gist()] == [("given", ["Alder Two"]), ("not_in_filing", [])]


def as_excel_saves(row):
    """In a German locale."""
    value, answer = row["value"], row["answer"]
    shown = f"{float(value):.5E}" if len(value) > 9 else value
    plain = answer.replace(",", "").replace(".", ",") if answer[:1].isdigit() else answer
    return row | {"value": shown.replace(".", ","), "answer": plain, "confidence": row["confidence"].replace(".", ",")}


def test_only_the_corrections_of_a_sheet_are_labels(batch):
    api.export(batch, "sheet.csv")
    rows = {(Path(row["document"]).name[:4], row["question_id"]): as_excel_saves(row) for row in read_csv("sheet.csv")}

    def save():
        return write_rows("saved.csv", rows["harb", "eps"].keys(), *map(dict.values, rows.values()), delimiter=";")

    assert (api.import_labels(save()).imported, api.import_labels("saved.csv").invalid) == (0, [])
    rows["harb", "revenue"]["answer"] = "1191300"
    rows["harb", "assets"]["value"] = "7000000"
    rows["harb", "eps"]["status"] = "No answer"
    rows["harb", "revenue_2009"]["answer"] = "$12 million"
    rows["harb", "auditor"]["source"] = "reviewed"
    rows["harb", "employees"]["value"] = "many"
    rows["harb", "net_income"]["answer"] = "55555"
    before, result = cells(batch), api.import_labels(save())
    reasons = [each.reason[:23] for each in result.invalid]
    assert (result.imported, reasons) == (5, ["the value 'many' is not", "the scale of '55555' is"])
    after = cells(batch)
    assert {
        question: (row["status"], row["value"]) for (_, question), row in after.items() if row["source"] == "reviewed"
    } == {
        "revenue": ("answered", 1_191_300_000),
        "assets": ("answered", 7_000_000),
        "eps": ("no_answer", None),
        "revenue_2009": ("answered", 12_000_000),
        "auditor": ("answered", None),
    }
    assert after["harborline", "auditor"]["answer"] == before["harborline", "auditor"]["answer"]
    assert after["harborline", "assets"]["evidence"] is None
    for old in ("saved.csv", "sheet.csv"):
        assert api.import_labels(old).imported == 0
    assert cells(batch) == after


@pytest.mark.parametrize("deleted", ["status", "question_id", "question", "confidence", "evidence", "source"])
def test_deleting_a_column_or_showing_fewer_decimals_corrects_nothing(batch, deleted):
    api.export(batch, "sheet.csv")
    rows = [row | {"value": row["value"] and f"{float(row['value']):,.2f}"} for row in read_csv("sheet.csv")]
    names = [name for name in rows[0] if name != deleted]
    result = api.import_labels(write_rows("saved.csv", names, *([row[name] for name in names] for row in rows)))
    assert (result.imported, result.invalid) == (0, [])


def test_judged_passages_add_up_over_files():
    for passage in ("Ann did.", "It rained."):
        api.import_labels(
            write_rows("pairs.csv", ("question", "passage", "relevant"), ("Who?", passage, "Ann" in passage))
        )
    assert [(each.text, each.relevant) for each in stored()[0].passages] == [("Ann did.", True), ("It rained.", False)]


def test_a_change_in_the_wide_worksheet_is_not_passed_over(batch):
    api.export(batch, "sheet.xlsx")
    workbook = openpyxl.load_workbook("sheet.xlsx")
    workbook["by filing"]["G3"], workbook["answers"]["J2"] = 5, 6
    workbook.save("sheet.xlsx")
    (lost,) = (found := api.import_labels("sheet.xlsx")).invalid
    assert (found.imported, lost.place) == (1, "sheet.xlsx, row 4")
    assert "changed only in the worksheet 'by filing'" in lost.reason


def test_the_same_words_with_another_type_are_another_question(batch):
    twins = [
        {"id": kind, "question": "What was the change in revenue?", "type": kind} for kind in ("number", "percent")
    ]
    first = api.run(HARBORLINE, twins, "sheet.xlsx")
    assert api.changes(first.status.batch, first.status.batch).is_empty()
    workbook = openpyxl.load_workbook("sheet.xlsx")
    workbook["answers"]["J3"] = 7.9
    workbook.save("sheet.xlsx")
    assert api.import_labels("sheet.xlsx").imported == 1
    assert api.export(first.status.batch).sheet["value"].to_list() == [first.sheet["value"][0], 7.9]
    workbook["answers"]["J2"] = 93_000_000
    workbook.save("sheet.xlsx")
    assert api.import_labels("sheet.xlsx").imported == 1
    assert api.export(first.status.batch).sheet["value"].to_list() == [93_000_000, 7.9]


def test_a_workbook_is_corrected_twice_and_the_review_outlives_the_batch(batch):
    for value in (5, 6):
        api.export(batch, "sheet.xlsx")
        workbook = openpyxl.load_workbook("sheet.xlsx")
        workbook["answers"]["J2"] = value
        workbook.save("sheet.xlsx")
        assert ((found := api.import_labels("sheet.xlsx")).imported, found.invalid) == (1, [])
    first = api.export(batch).sheet.row(0, named=True)
    shutil.copy(first["document"], "renamed.html")
    Path("questions.txt").write_text(first["question"].upper())
    assert api.run("renamed.html", "questions.txt").sheet["value", "source"].row(0) == (6, "reviewed")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,context\nWho?,Ann.\n", "needs the columns"),
        ("a.csv", "one,two\n1,2\n", "no column named"),
        ("a.json", '{"data": [{"paragraphs": [{"qas": [1]}]}]}', "not in SQuAD's format"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{oops', "not valid JSON"),
        ("a.jsonl", "", "holds no labels"),
        ("a.csv", "document,question_id,question,status\nx.pdf,q1,Who?,answered\n", "workspace that it came from"),
    ],
)
def test_bad_files_are_refused_with_the_cause(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(BadInput, match=message):
        api.import_labels(name)
