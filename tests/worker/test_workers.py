"""Real Celery workers, stopped and killed in the middle of a batch."""

import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from filingloop import api
from filingloop.store.tables import Stage
from filingloop.worker.broker import make_app, wake
from filingloop.worker.plan import share_out
from tests.helpers import EXAMPLES, HARBORLINE, filingloop, read_csv, started, wait_for
from tests.servers import is_gone, kill

pytestmark = pytest.mark.usefixtures("here", "models")
QUESTIONS = EXAMPLES / "questions.csv"
RUN = "run", "in", "-q", QUESTIONS, "-o", "sheet.csv"


def write_filings(count):
    Path("in").mkdir()
    for number in range(count):
        Path(f"in/{number:02}.html").write_text(HARBORLINE.read_text().replace("1,284,600", f"1,284,{number:03}"))


def write_slow_filing():
    Path("in/slow.txt").write_text("Sales     1,200     1,100\n" * 2_000_000)


def count_units(condition):
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect("file:filingloop-data/filingloop.db?mode=ro", uri=True)) as database,
    ):
        return database.execute(f"SELECT count(*) FROM unit WHERE {condition}").fetchone()[0]
    return 0


def assert_whole(count):
    rows = read_csv("sheet.csv")
    assert len(rows) == 9 * count
    assert [row["value"] for row in rows if row["question_id"] == "revenue"] == [
        f"1284{number:03}000" for number in range(count)
    ]


@pytest.mark.parametrize(("how", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9), (None, -9)])
def test_a_stopped_run_leaves_no_worker_and_the_same_command_resumes(how, code):
    write_filings(16)
    with started(*RUN, FILINGLOOP_LEASE_SECONDS="9999") as run:
        finished = wait_for(lambda: count_units("stage = 'answer' AND state = 'done'"))
        workers = run.children(recursive=True)
        run.send_signal(how) if how else kill(run)  # with its workers, as in a power cut
        assert "Traceback" not in run.communicate()[1]
        assert run.returncode == code
    wait_for(lambda: all(map(is_gone, workers)), seconds=10)
    assert workers
    assert not Path("sheet.csv").exists()
    assert finished <= count_units("stage = 'answer' AND state = 'done'") < 16
    assert filingloop(*RUN).returncode == 0
    assert_whole(16)
    assert count_units("stage = 'answer'") == 16


def test_a_submitted_batch_survives_lost_and_repeated_messages():
    write_filings(3)
    batch = filingloop("submit", "in", "-q", QUESTIONS).stdout.strip()
    assert "waiting" in filingloop("status", batch).stdout
    early = filingloop("export", batch, "-o", "sheet.csv")
    assert (early.returncode, "still to do" in early.stderr) == (1, True)
    broker = Path("filingloop-data/broker.db").resolve()
    with closing(sqlite3.connect(broker)) as connection, connection:
        assert connection.execute("DELETE FROM kombu_message").rowcount == 1
    with make_app(broker) as app:
        for _ in range(5):
            wake(app, Stage.ANSWER)
    with started("worker", "--queues", "cpu") as parsing, started("worker", "--queues", "gpu"):
        wait_for(lambda: api.status(batch).state == "done")
        parsing.terminate()
        assert parsing.wait() == 0
    assert filingloop("export", batch, "-o", "sheet.csv").returncode == 0
    assert_whole(3)


def test_a_parser_that_hangs_costs_one_file():
    write_filings(2)
    write_slow_filing()
    assert filingloop(*RUN, FILINGLOOP_PARSE_SECONDS="6").returncode == 3
    outcomes = {(row["document"], row["note"]) for row in read_csv("sheet.csv")}
    assert outcomes == {
        ("in/00.html", ""),
        ("in/01.html", ""),
        ("in/slow.txt", "reading it took longer than the limit of 6 seconds"),
    }


def test_a_file_that_keeps_killing_its_worker_is_set_aside():
    write_filings(1)
    write_slow_filing()
    with started(*RUN, FILINGLOOP_CORES="1") as run:
        for attempt in (1, 2, 3):
            wait_for(
                lambda attempt=attempt: count_units(f"size > 1000000 AND state = 'running' AND attempts = {attempt}")
            )
            for child in run.children()[0].children():
                if "spawn_main" in " ".join(child.cmdline()):
                    child.kill()
        assert run.wait(120) == 3
    rows = read_csv("sheet.csv")
    assert rows[0]["status"] == "answered"
    assert {row["note"] for row in rows[9:]} == {"it crashed its worker, or used up the memory"}


def test_cores_are_shared_out_without_oversubscribing():
    both = ("cpu", "gpu")
    assert share_out(both, cores=8, pieces=100) == [(both, 8, 1, None)]
    assert share_out(both, cores=8, pieces=2) == [(both, 2, 4, None)]
    on_gpus = [(("gpu",), 1, 1, "2"), (("gpu",), 1, 1, "5")]
    assert share_out(both, cores=16, pieces=100, gpus=["2", "5"]) == [*on_gpus, (("cpu",), 14, 1, None)]
