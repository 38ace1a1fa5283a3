"""When a retraining is due, and when confidence has drifted."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import msgspec
import pytest

from filingloop import api
from filingloop.jobs.schedule import start_due_training
from filingloop.jobs.train import load_labels
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import Label
from filingloop.schemas.model import CHINESE_RANKER, Task
from filingloop.schemas.selection import Schedule
from filingloop.schemas.training import TrainingRequest
from filingloop.store.labels import STUDIO, put_label
from filingloop.store.tables import Job
from filingloop.store.workspace import Workspace
from tests.helpers import filingloop

pytestmark = pytest.mark.usefixtures("here", "models")
NIGHTLY = Schedule(cron="0 2 * * *", timezone="Asia/Shanghai", min_labels=3)


def add_labels(numbers, when, question="Q"):
    with Workspace(Path("work"), create=True).database.writing() as session:
        for number in numbers:
            put_label(
                session,
                Label(task=Task.RANK, question=f"{question}{number}"),
                STUDIO,
                datetime.fromisoformat(when).timestamp(),
            )


def tick(when):
    return start_due_training(Workspace(Path("work")), NIGHTLY, datetime.fromisoformat(when))


def test_it_waits_for_the_hour_in_its_time_zone_and_for_enough_labels():
    add_labels(range(2), "2025-03-01T09:00+08:00")
    assert tick("2025-03-02T02:01+08:00") == []
    add_labels(range(3), "2025-03-02T09:00+08:00")
    assert tick("2025-03-02T17:59Z") == []
    assert len(tick("2025-03-02T18:01Z")) == 1
    add_labels(range(3, 9), "2025-03-03T09:00+08:00")
    assert tick("2025-03-04T18:01Z") == []  # the first has not finished


def test_each_language_waits_for_its_own_labels():
    add_labels(range(2), "2025-03-01T09:00+08:00")
    add_labels(range(3), "2025-03-01T09:00+08:00", "问题")
    (started,) = tick("2025-03-02T02:01+08:00")
    with Workspace(Path("work")).database.reading() as session:
        request = msgspec.json.decode(session.get_one(Job, started).request, type=TrainingRequest)
    assert (request.name, request.language, request.base) == ("ranker-zh", "zh", CHINESE_RANKER)
    assert len(load_labels(Workspace(Path("work")), request.labels)) == 3


def test_several_schedulers_and_missed_nights_give_one_run():
    add_labels(range(3), "2025-03-01T09:00+08:00")
    with ThreadPoolExecutor(4) as schedulers:
        started = list(schedulers.map(tick, ["2025-03-09T12:00+08:00"] * 4))
    assert sorted(map(len, started)) == [0, 0, 0, 1]
    add_labels(range(3, 9), "2025-03-01T09:00+08:00")
    assert tick("2025-03-09T12:01+08:00") == []


@pytest.mark.parametrize(
    "options", [{"cron": "nightly"}, {"cron": "0 0 31 2 *"}, {"timezone": "Mars/Olympus"}, {"pull_seconds": 0}]
)
def test_a_bad_schedule_is_refused(options):
    with pytest.raises(BadInput):
        api.keep_schedule(**options)


def test_status_warns_when_confidence_falls():
    Path("questions.txt").write_text("How many employees did the company have?")
    for folder, text in [
        ("old", "It had {} employees."),
        ("same", "We had {} employees."),
        ("new", "It rained {} days."),
    ]:
        Path(folder).mkdir()
        for number in range(6):
            Path(f"{folder}/{number}.txt").write_text(text.format(100 + number))
        status = api.run(folder, "questions.txt").status
        assert bool(status.drift) == (folder == "new")
    assert f"confidence drifts in batch {status.batch}" in filingloop("status").stderr
