"""The manual's commands, as they are printed there.

Each page's blocks run in order in one shell, in a folder with invented files of the names that the manual uses. A block
after a "Not run" comment only has its commands and options checked.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import typer

from filingloop import api
from filingloop.cli.commands import app
from tests import news
from tests.contracts import QUESTION, contract
from tests.helpers import EXAMPLES, HARBORLINE, ROOT

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"(<!-- Not run.*\n)?```(sh|python)\n((?s:.*?))```")
_COMMAND = re.compile(r"(?:^|[ (]|bin/)filingloop ([^#&)\n]*)", re.MULTILINE)
# `make` has been run to get here, and its environment is this one.
# A scheduler works until it is stopped, and must still be working when it is.
_SHELL = """
set -e
make() { :; }
source() { :; }
filingloop() {
  if [ "$1" = scheduler ]; then timeout 5 "$PYTHON" -m filingloop "$@" || [ $? = 124 ]
  elif [ "$1 $2" = "label start" ]; then "$PYTHON" -m filingloop "$@" --workspace "$STUDIO"
  else "$PYTHON" -m filingloop "$@"; fi
}
"""


def blocks(page, *, only_run=False):
    return [
        (kind, code) for skipped, kind, code in _BLOCK.findall(page.read_text("utf-8")) if not (skipped and only_run)
    ]


def needs_studio(page):
    return any("label start" in code for _, code in blocks(page, only_run=True))


@pytest.fixture
def files(here, batch):
    shutil.copytree(EXAMPLES, "examples")
    shutil.copytree(EXAMPLES / "filings", "filings")
    shutil.copy(EXAMPLES / "questions.csv", here)
    news.write("gold.csv", [{"document": HARBORLINE.name, "question_id": "revenue", "accepted": 1_284_600_000}])
    news.write("labelled.csv", news.topics(100))
    news.write("test.csv", news.topics(30, seed=1))
    news.write("news.csv", texts := [{"text": row["text"]} for row in news.topics(30, seed=2)])
    news.write("corpus.jsonl", [{"_id": f"d{number}", "title": "", **row} for number, row in enumerate(texts)])
    news.write("queries.jsonl", [{"_id": "q", "text": texts[0]["text"]}])
    Path("qrels").mkdir()
    Path("qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq\td0\t1\n")
    paragraphs = [
        {"context": text, "qas": [{"question": QUESTION, "answers": [{"text": clause}] * bool(clause)}]}
        for text, clause in map(contract, range(8))
    ]
    Path("squad.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.labelstudio] * needs_studio(page), id=page.name)
        for page in PAGES
        if blocks(page, only_run=True)
    ],
)
def test_its_commands_run(page, files, request):
    environment = {"PYTHON": sys.executable}
    if needs_studio(page):  # the tests' one server stands in for a new one
        request.getfixturevalue("reviewer")
        environment["STUDIO"] = str(request.getfixturevalue("studio_workspace"))
    script = _SHELL + "".join(
        code.replace(".venv/bin/", "") if kind == "sh" else f'"$PYTHON" -c {shlex.quote(code)}\n'
        for kind, code in blocks(page, only_run=True)
    )
    with Path("output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script], env=os.environ | environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        assert shell.wait(600) == 0, Path("output").read_text()[-2_000:]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)  # a worker that it left running


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_options_and_links_exist(page):
    text = page.read_text("utf-8")
    for line in (line for kind, code in blocks(page) if kind == "sh" for line in _COMMAND.findall(code)):
        command, words = typer.main.get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("-")} <= {
            name for each in command.params for name in each.opts
        }
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


def test_every_command_and_function_is_in_it():
    operations, python = ((ROOT / f"docs/{name}.md").read_text() for name in ("operations", "python"))
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in operations] == []
    assert [name for name in api.__all__ if f"`{name}" not in python] == []
