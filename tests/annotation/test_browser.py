"""The labelling pages, in Chromium, with a real mouse."""

from pathlib import Path

import pytest

from filingloop import api
from tests.helpers import cells
from tests.studio import drag, open_stream, submit

pytestmark = pytest.mark.labelstudio


def test_a_dragged_span_comes_back_exactly(page):
    lines = [
        "🏭 𠮷田公司 <b>年报</b> &amp; 摘要 📈",
        "",
        "审计机构为青松🌲会计师事务所。",
        "",
        "Signed in 苏州 by the partners.",
    ]
    Path("report.txt").write_bytes("\r\n".join(lines).encode())
    Path("questions.txt").write_text("Who vouches for the harvest?")  # with no guess to prefill
    batch = api.run("report.txt", "questions.txt").status.batch
    open_stream(page, api.push(batch, uncertain=True).project)
    drag(page, "青松", "苏州")
    submit(page)
    (row,) = cells(batch).values()
    assert (row["answer"], row["source"]) == ("青松🌲会计师事务所。\nSigned in 苏州", "reviewed")
    assert api.inspect("report.txt")["text"][row["start"] : row["end"]] == row["answer"]


def test_the_prefill_shows_and_a_typed_value_needs_no_enter(page, batch):
    Path("questions.txt").write_text("What was net income?")
    own = api.run(cells(batch)["harborline", "eps"]["document"], "questions.txt")
    open_stream(page, api.push(own.status.batch).project)
    assert page.inner_text(".passages .htx-highlight") == own.sheet["answer"][0]
    page.get_by_placeholder("12.5%").fill("$3.5 million")
    submit(page)
    assert api.export(own.status.batch).sheet["value", "page"].row(0) == (3_500_000, None)


def test_a_new_mark_replaces_the_prefilled_one(page, batch):
    Path("questions.txt").write_text("Who is the chief executive officer?")
    own = api.run(cells(batch)["harborline", "eps"]["document"], "questions.txt")
    open_stream(page, api.push(own.status.batch).project)
    assert page.inner_text(".passages .htx-highlight") == "Odalys Ferreira"
    drag(page, "branch manager", "branch manager")
    submit(page)
    assert api.export(own.status.batch).sheet["answer", "source"].row(0) == ("branch manager", "reviewed")


def test_passages_are_ticked(page, batch):
    Path("questions.txt").write_text("What was net income?")
    own = api.run(cells(batch)["harborline", "eps"]["document"], "questions.txt")
    open_stream(page, api.push(own.status.batch, task="rank").project)
    page.get_by_label("Passage 2").check()
    submit(page)
    api.export_labels("labels.csv")
    assert Path("labels.csv").read_text().count(",yes,,") == 2
