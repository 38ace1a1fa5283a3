import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import polars as pl
import pytest

import filingloop
from filingloop import api
from filingloop.api.rows import Rows
from filingloop.schemas.collection import Hit
from filingloop.schemas.errors import BadInput
from tests.helpers import EXAMPLES, HARBORLINE

QUESTION = "What was total revenue for the latest fiscal year?"


@pytest.mark.parametrize(
    ("questions", "name"),
    [
        (QUESTION, "q1"),
        ([QUESTION], "q1"),
        ({"sales": QUESTION}, "sales"),
        ({"sales": {"question": QUESTION, "type": float("nan")}}, "sales"),
        ({"id": "a", "question": QUESTION}, "a"),
        ([{"ID": 7, "Question": QUESTION, "type": None}], "7"),
        (pl.DataFrame({"id": ["007"], "question": [QUESTION]}), "007"),
    ],
)
def test_one_call_takes_questions_in_any_form(batch, questions, name):
    assert filingloop.ask(HARBORLINE, questions).select("question_id", "value").rows() == [(name, 1_284_600_000)]


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([], "at least one"),
        ([QUESTION, " "], "entry 2"),
        ([None], "empty"),
        ([[QUESTION]], "one piece"),
        (5, "must be a file"),
    ],
)
def test_bad_questions_are_named(here, questions, message):
    with pytest.raises(BadInput, match=message):
        filingloop.ask(HARBORLINE, questions)


def test_lists_are_frames_with_the_same_columns_when_empty(batch):
    assert api.batches().frame.select("batch", "cells").rows() == [(batch, 27)]
    assert api.batches().frame.schema == api.batches(workspace="none").frame.schema
    assert all(each().frame.is_empty() and each().frame.width for each in (api.jobs, api.workers, api.models))
    hits = Rows(Hit, [Hit(document="<b>", page=None, score=1, text="", value=api.export(batch).sheet["value"][0])])
    assert hits.frame["value"].dtype == pl.Float64
    assert "<b>" not in hits._repr_html_()


def test_a_script_needs_no_main_guard_and_may_run_in_an_event_loop(here, models):
    """A notebook's cells run in one."""
    Path("script.py").write_text(
        "import asyncio, filingloop\nprint('once')\n"
        f"async def cell(): print(filingloop.ask({str(HARBORLINE)!r}, {QUESTION!r})['answer'][0])\n"
        "asyncio.run(cell())"
    )
    printed = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True).stdout
    assert printed.replace("$", "").split() == ["once", "1,284,600"]


@pytest.mark.parametrize("name", ["10-k", "10-q", "chinese-annual-report", "contract"])
def test_each_example_question_set_can_be_submitted(here, models, name):
    batch = api.submit(HARBORLINE, EXAMPLES / f"question-sets/{name}.csv")
    assert api.status(batch).cells >= 10


def test_every_function_has_types_that_tools_can_read():
    for function in filter(inspect.isfunction, (getattr(api, name) for name in api.__all__)):
        assert set(get_type_hints(function)) == {*inspect.signature(function).parameters, "return"}


def test_status_takes_a_job_id(batch):
    job_id = api.pull(detach=True)
    assert (api.status(job_id).job, api.status(job_id).state) == (job_id, "waiting")


def test_inspect_takes_a_workspace(batch):
    assert api.inspect(HARBORLINE, workspace="filingloop-data") == api.inspect(HARBORLINE, workspace="absent")
