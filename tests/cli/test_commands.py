import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from filingloop import api
from filingloop.schemas.errors import BadInput
from tests.helpers import EXAMPLES, HARBORLINE, ROOT, SHARED, filingloop, needs_shared, pdf, read_csv

pytestmark = pytest.mark.usefixtures("here", "models")
QUESTIONS = EXAMPLES / "questions.csv"


def test_the_demo_shows_its_answers_and_a_second_run_does_no_work():
    arguments = "run", EXAMPLES / "filings", "-q", QUESTIONS, "-o", "sheet.csv"
    first = filingloop(*arguments)
    assert first.returncode == 0, first.stderr
    assert "1,284,600,000" in first.stdout
    assert "27/27 cells" in first.stderr
    rows = read_csv("sheet.csv")
    assert [row["status"] for row in rows].count("answered") == 23
    assert {name: rows[0][name] for name in ("company", "form", "period_end", "question_id", "value", "page")} == {
        "company": "Harborline Marine Supply, Inc.",
        "form": "10-K",
        "period_end": "2025-09-27",
        "question_id": "revenue",
        "value": "1284600000",
        "page": "5",
    }
    second = filingloop(*arguments, "--json")
    assert (second.stderr, json.loads(second.stdout)["statuses"]["answered"]) == ("", 23)
    assert read_csv("sheet.csv") == rows
    assert [each["state"] for each in json.loads(filingloop("status", "--json").stdout)] == ["done"]


def test_bad_filings_fail_with_their_cause_and_the_batch_goes_on():
    Path("in").mkdir()
    shutil.copy(HARBORLINE, "in/good.HTM")
    Path("in/empty.txt").touch()
    Path("in/[red]cut.zip").write_bytes(b"PK\x03\x04")
    Path("in/locked.pdf").write_bytes(pdf(lambda canvas: canvas.drawString(60, 700, "Hidden"), encrypt="secret"))
    Path("in/questions.txt").write_text("What was net income?")
    result = filingloop("run", "in", "-q", "in/questions.txt", "-o", "in/sheet.csv")
    assert result.returncode == 3
    assert "Failed: in/[red]cut.zip" in result.stderr
    assert [(row["document"], row["status"], row["note"]) for row in read_csv("in/sheet.csv")] == [
        ("in/[red]cut.zip", "failed", "the file cannot be read: it is cut short or damaged"),
        ("in/empty.txt", "failed", "the file is empty"),
        ("in/good.HTM", "answered", ""),
        ("in/locked.pdf", "failed", "the PDF is password-protected"),
    ]
    (status,) = api.batches()
    assert (status.cells, status.done, status.failed, len(status.failures)) == (4, 1, 3, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([HARBORLINE, "-q", "missing.csv", "-o", "sheet.csv"], "missing.csv cannot be read"),
        ([HARBORLINE, "-q", "questions.csv", "-o", "sheet.doc"], "must end in"),
        ([HARBORLINE, "-q", "questions.csv", "-o", "questions.csv"], "would overwrite"),
        (["missing.pdf", "-q", "questions.csv", "-o", "sheet.csv"], "no filings were found at missing.pdf"),
        ([HARBORLINE, "-q", "questions.csv", "-o", "sheet.csv", "--reader", "./no/such/model"], "is no folder"),
    ],
)
def test_bad_input_is_reported_before_any_work(arguments, message):
    shutil.copy(QUESTIONS, "questions.csv")
    result = filingloop("run", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not Path("filingloop-data").exists()


def test_identical_files_are_parsed_once_and_new_questions_cost_only_their_cells():
    for name in ("a.html", "b.html"):
        shutil.copy(HARBORLINE, name)
    Path("first.txt").write_text("What was net income?")
    Path("second.csv").write_text("question,document\nWhat was net income?,\nWhat was goodwill?,b.html")
    api.run(["a.html", "b.html"], "first.txt")
    counts = []
    result = api.run(
        ["a.html", "b.html"], "second.csv", watcher=api.Watcher(advance=lambda *count: counts.append(count))
    )
    assert result.sheet.select("document", "value").rows() == [
        ("a.html", 101_440_000),
        ("b.html", 101_440_000),
        ("b.html", 96_500_000),
    ]
    assert counts[0] == (2, 3)
    assert len(list(Path("filingloop-data/stored-documents").glob("*/*"))) == 1


def test_a_sheet_among_the_filings_is_no_filing_and_overwrites_none():
    Path("in").mkdir()
    shutil.copy(HARBORLINE, "in")
    Path("questions.txt").write_text("What was net income?")
    for output in ("in/first.xlsx", "in/second.xlsx", "in/first.xlsx"):
        assert len(api.run("in", "questions.txt", output, workspace="in/100%20 sure?").sheet) == 1
    Path("in/accounts.xlsx").write_bytes(b"the only copy")
    with pytest.raises(BadInput, match="would overwrite"):
        api.run("in", "questions.txt", "in/accounts.xlsx", workspace="in/100%20 sure?")


def test_inspect_shows_what_was_read():
    found = json.loads(filingloop("inspect", HARBORLINE, "--json").stdout)
    cell = found["tables"][1]["rows"][0]["cells"][0]
    assert (found["text"][cell["start"] : cell["end"]], cell["value"], len(found["pages"])) == (
        "$1,284,600",
        1_284_600_000,
        5,
    )
    assert found["windows"]
    assert "Consolidated Balance Sheets" in filingloop("inspect", HARBORLINE).stdout
    assert "2024-09-29/2025-09-27" in filingloop("inspect", HARBORLINE, "--page", 5).stdout


def test_the_wheel_runs_outside_the_checkout(here):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", ROOT]
    subprocess.run(install, check=True, capture_output=True)
    Path("questions.txt").write_text("What was net income?")
    script = (
        "import filingloop.api as api; print(api.__file__, api.run(sys.argv[1], 'questions.txt').sheet['value'][0])"
    )
    printed = subprocess.run(
        [sys.executable, "-c", f"import sys; {script}", HARBORLINE],
        env=os.environ | {"PYTHONPATH": str(here / "site")},
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    assert printed.split() == [str(here / "site/filingloop/api/__init__.py"), "101440000.0"]


@needs_shared
def test_the_annual_batch_meets_its_targets():
    annual = SHARED / "facts/annual"
    assert filingloop("run", annual / "filings", "-q", annual / "questions.csv", "-o", "sheet.xlsx").returncode == 0
    scores = json.loads(filingloop("evaluate", "sheet.xlsx", "--gold", annual / "gold.csv", "--json").stdout)
    assert scores["found"] >= 0.9
    assert scores["precision"] >= 0.97
    assert scores["abstained"] >= 0.95
