from pathlib import Path

import pytest
import xlsxwriter

from filingloop.documents.questions import read_questions, tie_to_filings
from filingloop.schemas.answer import AnswerType
from filingloop.schemas.errors import BadInput

ASKED = [("007", "What were sales, net of the café’s returns?"), ("no", "Who is the auditor?")]
FIRST, SECOND = (text for _, text in ASKED)


def read(folder, name, content, encoding="utf-8"):
    (folder / name).write_bytes(content.encode(encoding))
    return read_questions(folder / name)


def pairs(listed):
    return [(question.id, question.text) for question, _ in listed]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("q.csv", f'id,question\n007,"{FIRST}"\nno,{SECOND}\n', "utf-8"),
        ("q.CSV", f"ID;Question\r\n007;{FIRST}\r\n;\r\nno;{SECOND}\r\n", "cp1252"),
        ("q.csv", f"sep=;\nQuestions;\n\n Question ; Id\n{FIRST};007\n{SECOND};no", "utf-8-sig"),
        ("q.txt", f"id\tquestion\r007\t{FIRST}\rno\t{SECOND}", "utf-16"),
        ("q.yaml", f"questions:\n- id: 007\n  question: {FIRST}\n- {{id: no, Question: '{SECOND}'}}", "utf-8"),
        ("q.yml", f"007: {FIRST}\nno: {SECOND}", "utf-8"),
        (
            "q.jsonl",
            f'{{"id": "007", "question": "{FIRST}"}}\n\n{{"id": "no", "question": "{SECOND}", "type": null}}',
            "utf-8",
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_questions(tmp_path, name, content, encoding):
    assert pairs(read(tmp_path, name, content, encoding)) == ASKED


def test_a_workbook_with_a_title_and_a_padded_id(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "q.xlsx") as workbook:
        workbook.add_worksheet("About").write(0, 0, "Spring review")
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, "Questions")
        sheet.write_row(2, 1, ["Id", "Question", "Type"])
        sheet.write_row(3, 1, [7, FIRST, "Number"], workbook.add_format({"num_format": "000"}))
        sheet.write_row(5, 1, ASKED[1])
    listed = read_questions(tmp_path / "q.xlsx")
    assert pairs(listed) == ASKED
    assert listed[0].question.type is AnswerType.NUMBER


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", f"1. {FIRST}\n\n2. {SECOND}\n"),
        ("q.csv", f"question\n{FIRST}\n{SECOND}"),
        ("q.csv", f'"{FIRST}"\n{SECOND}'),
    ],
)
def test_a_plain_list_is_numbered(tmp_path, name, content):
    assert pairs(read(tmp_path, name, content)) == [("q1", FIRST), ("q2", SECOND)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "id,question\na,One?\n\na,Two?", "row 4: the id 'a' is a duplicate of row 2"),
        ("q.csv", "id,question\na,", "row 2: the question is empty"),
        ("q.csv", "id,question,type\na,One?,money", "row 2: the type 'money'"),
        ("q.csv", f"id,question\na,{FIRST}", "row 2: there are more cells than headings"),
        ("q.csv", 'id,question\na,"One?\nb,Two?\n', "row 2: a quotation mark"),
        ("q.csv", 'id,question\na,"One?\nb,"Two?"', "row 2: a quotation mark"),
        ("q.csv", f"question,\n{FIRST},", "row 2: there are more cells than headings"),
        ("q.csv", "name,prompt\na,One?", "no column named 'question'"),
        ("q.csv", "id,question\n", "holds no questions"),
        ("q.txt", "Why? " * 400, "row 1: the question is longer than the limit"),
        ("q.jsonl", '{"question": "One?"}\n{"question": ', "row 2: this is not valid JSON"),
        ("q.yaml", "a: One?\na: Two?", "the key 'a' is a duplicate"),
        ("q.yaml", f"- {{id: a, question: {FIRST[:-1]}}}", "row 1: put text that holds a comma in quotes"),
        ("q.jsonl", '{"question": "One?", "document": ["a.txt"]}', "'document' must be one piece of text"),
        ("q.yaml", "- [unclosed", "not valid YAML"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_row(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, name, content)


PATHS = ["in/2023/acme.html.gz", "in/2024/acme.html.gz", "in/all.zip/Bolt.PDF"]


@pytest.mark.parametrize(
    ("name", "position"), [("2024/acme.html", 1), ("in\\2023\\acme.html.gz", 0), ("bolt.pdf", 2), ("", None)]
)
def test_a_question_finds_its_document(tmp_path, name, position):
    listed = read(tmp_path, "q.csv", f"question,document\nWhy?,{name}")
    assert tie_to_filings(listed, PATHS, Path()) == [position]


@pytest.mark.parametrize(
    ("name", "message"), [("acme.html", "row 2: .* fits both"), ("zeta.pdf", "row 2: .* is not among")]
)
def test_a_document_must_match_one_filing(tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        tie_to_filings(read(tmp_path, "q.csv", f"question,document\nWhy?,{name}"), PATHS, Path())


def test_a_table_of_ids_alone_is_not_a_list_of_questions(tmp_path):
    (tmp_path / "questions.csv").write_text("id\nrevenue\nincome\n")
    with pytest.raises(BadInput, match="no column named 'question'"):
        read_questions(tmp_path / "questions.csv")
