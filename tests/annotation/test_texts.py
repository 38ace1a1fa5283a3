"""Classes, scores and entities through a real Label Studio, and the pages for them in Chromium."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from filingloop import api
from filingloop.jobs.schedule import start_due_training
from filingloop.schemas.errors import BadInput
from filingloop.schemas.selection import Schedule
from filingloop.schemas.settings import Settings
from filingloop.store.workspace import Workspace
from filingloop.worker.runner import work_on_job
from tests import news
from tests.helpers import read_csv
from tests.studio import drag, open_stream, submit, tick, typed

pytestmark = pytest.mark.labelstudio


def retrain(days):
    workspace = Workspace(Path("filingloop-data"))
    (job,) = start_due_training(workspace, Schedule(min_labels=5), datetime.now(UTC) + timedelta(days))
    return work_on_job(workspace, Settings(), job, print)


def labels():
    api.export_labels("labels.csv")
    return read_csv("labels.csv")


def test_the_loop_starts_from_nothing_and_survives_rounds_that_lack_a_class(reviewer, page):
    rows = news.topics(150)
    truth, texts = {row["text"]: row["label"] for row in rows}, news.write("texts.csv", rows)
    with pytest.raises(BadInput, match="--classes"):
        api.push(task="classify", model="topics", texts=texts)
    pushed = api.push(task="classify", model="topics", classes=["audit", "deals"], texts=texts, count=45)
    tasks = reviewer.tasks(pushed.project)
    assert len({task["data"]["text"] for task in tasks}) == 45 and 10 < pushed.random < 17

    def review(*classes):
        for task in (each for each in tasks if truth[each["data"]["text"]] in classes):
            name = truth[task["data"]["text"]]
            reviewer.annotate(
                task, typed(name) | {"from_name": "other"} if name == "dividend" else tick(name, name="one")
            )
        assert api.pull().invalid == []

    review("audit")
    assert "every text has the same label" in retrain(1).note
    review("deals", "dividend")
    assert retrain(2).note.startswith("topics@1")
    assert api.model("topics").record.classes == list(news.TOPICS)

    assert api.push(model="topics", count=1).project == pushed.project
    newest = reviewer.tasks(pushed.project)[-1]
    assert newest["predictions"][0]["result"][0]["value"]["choices"] == [truth[newest["data"]["text"]]]
    open_stream(page, pushed.project, newest["data"]["text"])
    assert page.locator("input[type=checkbox][name=dividend]").count() == 1
    other = next(name for name in news.TOPICS if name != truth[newest["data"]["text"]])
    page.get_by_label(other).check()
    submit(page)
    assert {row["text"]: row["label"] for row in labels()} == truth_of(tasks, truth) | {newest["data"]["text"]: other}


def truth_of(tasks, truth):
    return {task["data"]["text"]: truth[task["data"]["text"]] for task in tasks}


def test_several_classes_a_score_and_an_entity_are_given_with_the_mouse(page):
    texts = news.write("texts.csv", [{"text": "🏭 <b>Quillton Foods</b> 在苏州 raised its dividend."}])
    open_stream(page, api.push(task="score", model="mood", texts=texts).project, "Quillton")
    page.locator("input[type=number]").fill("-0.25")
    submit(page)
    pushed = api.push(task="classify", model="events", classes=["deals", "dividend"], multi_label=True, texts=texts)
    open_stream(page, pushed.project, "Quillton")
    for name in ("deals", "dividend"):
        page.get_by_label(name).check()
    submit(page)
    open_stream(page, api.push(task="tag", model="names", classes=["LOC", "ORG"], texts=texts).project, "Quillton")
    page.get_by_text("ORG").click()
    drag(page, "Quillton", "Foods")
    submit(page)
    found = [(row["model"], row["label"], row["answer"]) for row in labels()]
    assert found == [("events", "deals|dividend", ""), ("mood", "-0.25", ""), ("names", "ORG", "Quillton Foods")]
