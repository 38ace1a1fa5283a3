"""Pushing to and pulling from a real Label Studio."""

import json
import shutil
import socket
import stat
import threading
import time
from pathlib import Path

import psutil
import pytest
from sqlmodel import select

from filingloop import api
from filingloop.schemas.errors import FilingloopError
from filingloop.store.tables import Review
from filingloop.store.workspace import Workspace
from tests.contracts import write_contracts
from tests.helpers import HARBORLINE, cells, filingloop, started, wait_for
from tests.studio import proxy, span, tick, typed

pytestmark = pytest.mark.labelstudio


@pytest.fixture
def tasks(reviewer, batch):
    """Every cell of the examples, as a task."""
    project, by_cell = api.push(batch, count=27, random_share=1).project, {}
    ids = {row["question"]: question for (_, question), row in cells(batch).items()}
    for task in reviewer.tasks(project):
        by_cell[Path(task["data"]["filing"]).name.split("-")[0], ids[task["data"]["question"]]] = task
    assert len(by_cell) == 27
    return by_cell


def keys(reviewer, project):
    return [task["data"]["filingloop_key"] for task in reviewer.tasks(project)]


def test_the_server_is_private(label_studio):
    listening = psutil.Process(label_studio.process[0]).net_connections()
    assert {each.laddr.ip for each in listening if each.status == "LISTEN"} == {"127.0.0.1"}
    folder = Path(psutil.Process(label_studio.process[0]).cwd())
    assert stat.S_IMODE((folder / "login.json").stat().st_mode) == 0o600
    public = (folder / "server.log").read_text() + " ".join(psutil.Process(label_studio.process[0]).cmdline())
    assert label_studio.password not in public
    assert label_studio.token not in public
    again = filingloop("label", "start", "--workspace", folder.parent)
    assert label_studio.url in again.stdout
    assert label_studio.password in again.stdout


def test_accepting_every_prefill_gives_the_same_sheet_as_reviewed(reviewer, batch, tasks):
    before = cells(batch)
    for task in tasks.values():
        reviewer.annotate(task, *task["predictions"][0]["result"])
    assert api.pull().labels == 27
    for cell, row in cells(batch).items():
        assert row == before[cell] | {"source": "reviewed", "confidence": 1.0}
    assert api.push(batch).sent == 0


def test_each_kind_of_annotation(reviewer, batch, tasks):
    revenue, growth = tasks["harborline", "revenue"], tasks["harborline", "growth"]
    reviewer.annotate(revenue, span(revenue, "1,191,300"))
    reviewer.annotate(growth, span(growth, "1,284,600"), span(growth, "1,191,300"), typed("7.9"))
    reviewer.annotate(tasks["harborline", "eps"], tick("No answer"))
    reviewer.annotate(tasks["harborline", "assets"], tick("Not in these passages"))
    reviewer.annotate(tasks["harborline", "employees"], was_cancelled=True)
    pulled, sheet = api.pull(), cells(batch)
    assert (pulled.labels, pulled.skipped, pulled.waiting, pulled.invalid) == (4, 1, 22, [])
    wrong_year = sheet["harborline", "revenue"]
    assert (wrong_year["value"], wrong_year["unit"], wrong_year["period"][:4]) == (1_191_300_000, "USD", "2023")
    assert sheet["harborline", "growth"]["value"] == 7.9
    assert (sheet["harborline", "eps"]["status"], sheet["harborline", "eps"]["source"]) == ("no_answer", "reviewed")
    for question in ("assets", "employees"):
        assert sheet["harborline", question]["status"] == "answered"
        assert sheet["harborline", question]["source"] != "reviewed"


def test_invalid_annotations_are_set_aside_with_their_reason(reviewer, batch, tasks):
    task = tasks["harborline", "revenue"]
    annotation = reviewer.annotate(task, span(task, "1,284,600"))
    for results, reason in [
        ([span(task, "1,284,600", end=10**6)], "does not lie in the text"),
        ([span(task, "1,284,600", text="999")], "says '999'"),
        ([span(task, "1,284,600", labels=["Person"])], "not one of the page's labels"),
        ([span(task, "1,284,600"), tick("No answer")], "both an answer and"),
        ([span(task, "1,284,600"), span(task, "1,191,300")], "several figures"),
        ([span(task, "1,284,600"), typed("555,555")], "scale"),
        ([span(task, "Passage 1")], "none of the filing's words"),
        ([], "empty"),
    ]:
        reviewer.call("PATCH", f"annotations/{annotation}/", result=results)
        pulled = api.pull()
        assert [(each.place, reason in each.reason) for each in pulled.invalid] == [(f"task {task['id']}", True)]
        assert pulled.labels == 0
    assert cells(batch)["harborline", "revenue"]["source"] != "reviewed"


def test_edits_deletions_and_disagreement(reviewer, batch, tasks):
    def revenue():
        row = cells(batch)["harborline", "revenue"]
        return row["value"], row["source"] == "reviewed"

    task, other = tasks["harborline", "revenue"], reviewer.colleague("second")
    first = reviewer.annotate(task, span(task, "1,191,300"))
    second = reviewer.annotate(task, span(task, "1,284,600"), completed_by=other)
    pulled = api.pull()
    assert (pulled.labels, len(pulled.conflicts), pulled.agreement, revenue()) == (0, 1, 0, (1_284_600_000, False))
    reviewer.call("PATCH", f"annotations/{second}/", result=[span(task, "191,300")])
    pulled = api.pull()
    assert (pulled.labels, pulled.conflicts, pulled.agreement, revenue()) == (1, [], 1, (1_191_300_000, True))
    wait_for(lambda: api.pull().fetched == 0, seconds=20)
    for annotation in (first, second):
        reviewer.call("DELETE", f"annotations/{annotation}/")
    assert (api.pull().waiting, revenue()) == (27, (1_284_600_000, False))
    reviewer.annotate(task, span(task, "1,102,750"))
    assert api.pull().labels == 1
    for deleted in (task, tasks["harborline", "eps"]):
        reviewer.call("DELETE", f"tasks/{deleted['id']}/")
    pulled = api.pull()
    assert (pulled.labels, pulled.waiting, revenue(), api.push().sent) == (1, 25, (1_102_750_000, True), 0)


def test_a_task_id_that_the_server_has_reused_is_not_read_or_deleted(reviewer, batch):
    """After a restore from a backup, the ids that the workspace remembers belong to other tasks."""
    shutil.copytree("filingloop-data", "other")
    project = api.push(count=2, random_share=1).project
    lost_tasks = reviewer.tasks(project)
    other_project = api.push(count=3, random_share=1, workspace="other").project
    other_tasks = reviewer.tasks(other_project)
    reviewer.annotate(other_tasks[0], tick("No answer"))
    with Workspace(Path("filingloop-data")).database.writing() as session:
        for review, other_task in zip(session.exec(select(Review)), other_tasks[:2], strict=True):
            review.task_ids = [other_task["id"]]
    for task in lost_tasks:
        reviewer.call("DELETE", f"tasks/{task['id']}/")
    assert api.pull().labels == 0
    assert len(reviewer.tasks(other_project)) == 3
    assert keys(reviewer, api.push(count=2).project) == [task["data"]["filingloop_key"] for task in lost_tasks]


def test_a_task_that_carries_a_key_without_its_type_is_pulled(reviewer):
    """Version 0006 of the database left the type out of the key, so that key is now the untyped question's."""
    questions = [{"id": "typed", "question": "What was revenue?", "type": "number"}, "What was revenue?"]
    batch = api.run(HARBORLINE, questions).status.batch
    project = api.push(batch, count=2, random_share=1).project
    untyped_task, typed_task = sorted(reviewer.tasks(project), key=lambda task: "Type: number" in task["data"]["guess"])
    old_data = typed_task["data"] | {"filingloop_key": untyped_task["data"]["filingloop_key"]}
    reviewer.call("PATCH", f"tasks/{typed_task['id']}/", data=old_data)
    reviewer.annotate(typed_task, span(typed_task, "1,191,300"))
    pulled = api.pull()
    assert (pulled.labels, pulled.waiting, len(reviewer.tasks(project))) == (1, 1, 2)
    assert api.export(batch).sheet["value"].to_list() == [1_191_300_000, 1_284_600_000]


def test_a_deleted_project_keeps_its_labels_and_its_open_tasks_go_to_a_new_one(reviewer, batch):
    project = api.push(count=5).project
    sent = keys(reviewer, project)
    reviewer.annotate(reviewer.tasks(project)[0], tick("No answer"))
    api.pull()
    reviewer.call("DELETE", f"projects/{project}/")
    assert api.pull().gone == ["read"]
    assert keys(reviewer, api.push(count=4).project) == sent[1:]
    assert api.pull().labels == 1


def test_an_older_sheet_or_export_does_not_undo_a_later_edit(reviewer, batch, tasks):
    task = tasks["harborline", "revenue"]
    annotation = reviewer.annotate(task, span(task, "1,191,300"))
    agreed = reviewer.annotate(task, span(task, "1,191,300"), completed_by=reviewer.colleague("third"))
    api.pull()
    api.export(batch, "old.csv")
    Path("old.json").write_text(json.dumps(reviewer.call("GET", f"projects/{task['project']}/export?exportType=JSON")))
    assert api.import_labels("old.json", workspace="elsewhere").imported == 1
    reviewer.call("DELETE", f"annotations/{agreed}/")
    reviewer.call("PATCH", f"annotations/{annotation}/", result=[span(task, "1,102,750")])
    api.pull()
    assert api.import_labels("old.csv").imported == api.import_labels("old.json").imported == 0
    assert cells(batch)["harborline", "revenue"]["value"] == 1_102_750_000


def test_relevance(reviewer, batch):
    first, second, *_ = reviewer.tasks(api.push(task="rank", count=3).project)
    reviewer.annotate(first, tick("Passage 1", name="relevant"))
    reviewer.annotate(second, tick("None of these", name="relevant"))
    assert api.pull().labels == 2
    api.export_labels("labels.jsonl")
    rows = [json.loads(line) for line in Path("labels.jsonl").read_text().splitlines()]
    assert [row["question"] for row in rows if row["relevant"] == "yes"] == [first["data"]["question"]]
    assert all(row["source"] != "reviewed" for row in cells(batch).values())


def test_uncertain_sends_just_the_doubtful_cells(reviewer, batch):
    write_contracts("in", range(6))
    result = api.run("in", "questions.txt")
    pushed = api.push(result.status.batch, uncertain=True)
    assert pushed.sent == (result.sheet["status"] == "uncertain").sum() == 6
    assert api.push(result.status.batch, uncertain=True).sent == api.push(batch, uncertain=True).sent == 0


@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_killed_push_is_finished_by_the_next(reviewer, batch, has_arrived):
    def kill(forward):
        if has_arrived:
            forward()
        push.kill()

    with proxy(reviewer.login, kill) as url, started("label", "push", "-n", 10, "--url", url) as push:
        assert push.wait(120) == -9
    pushed = api.push(count=10)
    assert len(keys(reviewer, pushed.project)) == len(set(keys(reviewer, pushed.project))) == pushed.waiting == 10


def test_an_import_that_lands_after_its_timeout_is_not_left_doubled(reviewer, batch, monkeypatch):
    go_on, landed = threading.Event(), threading.Event()

    def hold(forward):
        go_on.wait()
        forward()
        landed.set()

    with proxy(reviewer.login, hold) as url:
        slow = filingloop("label", "push", "-n", 6, "--url", url, FILINGLOOP_LABEL_STUDIO_SECONDS="5")
        assert (slow.returncode, "did not answer within 5 seconds" in slow.stderr) == (1, True)
        project = api.push(count=6).project
        go_on.set()
        landed.wait(60)
    assert len(keys(reviewer, project)) == 12
    reviewer.annotate(reviewer.tasks(project)[-1], tick("No answer"))
    pulled = api.pull()
    assert (pulled.labels, pulled.waiting) == (1, 5)
    assert len(keys(reviewer, project)) == len(set(keys(reviewer, project))) == 6


def test_a_refused_token_and_a_server_that_is_down(reviewer, batch):
    refused = filingloop("label", "push", FILINGLOOP_LABEL_STUDIO_TOKEN="f" * 40)
    assert (refused.returncode, "refused the token" in refused.stderr) == (1, True)
    assert not any(secret in refused.stderr for secret in ("f" * 40, "sessionid", "Traceback"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FilingloopError, match="cannot be reached"):
            api.push(url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    personal = reviewer.call("POST", "token/")["token"]
    assert api.push(count=3, token=personal, url=f"{reviewer.login.url}/projects/?page=1").waiting == 3


def test_the_scheduler_pulls_and_tops_up_and_a_worker_takes_a_queued_push(reviewer, batch):
    project = api.push(count=1).project
    with started("scheduler", "--pull-seconds", 1, "--queue-size", 4) as scheduler:
        wait_for(lambda: len(keys(reviewer, project)) == 4)
        for task in reviewer.tasks(project)[:2]:
            reviewer.annotate(task, tick("No answer"))
        wait_for(lambda: len(keys(reviewer, project)) == 6)
        time.sleep(2)
        scheduler.terminate()
        assert reviewer.login.token not in scheduler.communicate()[1]
    assert len(set(keys(reviewer, project))) == len(keys(reviewer, project)) == 6
    assert sum(row["source"] == "reviewed" for row in cells(batch).values()) == 2
    job = api.push(count=2, detach=True)
    with started("worker", "--queues", "cpu"):
        wait_for(lambda: [(each.job, each.note) for each in api.jobs()] == [(job, "2 tasks sent")])
