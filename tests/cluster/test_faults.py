"""Two workers that share only their servers. Whatever breaks in the middle of a batch, its sheet is the same."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from filingloop import api
from filingloop.schemas.errors import Unavailable
from tests import news, servers
from tests.helpers import EXAMPLES, HARBORLINE, command, filingloop, wait_for

pytestmark = pytest.mark.cluster
FILINGS, LEASE = 12, 4
QUESTIONS = EXAMPLES / "questions.csv"
# The workers import this as they start.
DOUBLING = """
import os, kombu
once = kombu.Producer.publish
def publish(*arguments, **options):
    if os.path.exists(FLAG):
        with open(FLAG, "a") as tally:
            tally.write(".")
        once(*arguments, **options)
    return once(*arguments, **options)
kombu.Producer.publish = publish
"""


class Cluster:
    def __init__(self, folder, broker, store):
        self.folder, self.broker, self.store, self.doubling = folder, broker, store, folder / "doubling"
        (folder / "sitecustomize.py").write_text(DOUBLING.replace("FLAG", repr(str(self.doubling))))
        self.workers = []

    def add_worker(self, queues="cpu,gpu"):
        own = self.folder / f"machine{len(self.workers)}"
        own.mkdir()
        path = os.pathsep.join(filter(None, (str(self.folder), os.environ.get("PYTHONPATH"))))
        environment = os.environ | {"FILINGLOOP_CORES": "1", "FILINGLOOP_LOG_FORMAT": "json", "PYTHONPATH": path}
        with (own / "log").open("wb") as log:
            self.workers.append(psutil.Popen(command("worker", "-Q", queues), cwd=own, env=environment, stderr=log))
        return self.workers[-1]

    def log(self):
        return "".join(path.read_text() for path in self.folder.glob("machine*/log"))

    def busy_worker(self):
        """Frozen with all of its processes, at a moment when it holds units."""

        def is_caught(worker):
            servers.send(members := servers.family(worker), signal.SIGSTOP)
            pids = ", ".join(str(each.pid) for each in members)
            if query(f"SELECT 1 FROM unit JOIN worker ON worker = name WHERE stage = 'answer' AND process IN ({pids})"):
                return True
            servers.send(members, signal.SIGCONT)

        return wait_for(lambda: next(filter(is_caught, self.workers), None))


def query(statement):
    import psycopg

    with psycopg.connect(os.environ["FILINGLOOP_DATABASE"]) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, models):
    """The filings, and their sheet from a plain run."""
    folder = tmp_path_factory.mktemp("filings")
    for number in range(FILINGS):
        (folder / f"{number:02}.html").write_text(HARBORLINE.read_text().replace("1,284,600", f"1,284,{number:03}"))
    return folder, api.run(folder, QUESTIONS, workspace=tmp_path_factory.mktemp("plain")).sheet


@contextmanager
def running(folder, postgres, broker, store, environment):
    with pytest.MonkeyPatch.context() as patch:
        settings = {"DATABASE": postgres.new_database(), "BROKER": broker.url, "LEASE_SECONDS": str(LEASE)}
        for name, value in ({f"FILINGLOOP_{name}": value for name, value in settings.items()} | environment).items():
            patch.setenv(name, value)
        cluster = Cluster(folder, broker, store)
        try:
            cluster.add_worker()
            cluster.add_worker()
            yield cluster
        finally:
            for worker in cluster.workers:
                servers.kill(worker)
            print(cluster.log()[-5_000:])


@pytest.fixture
def disturb(cluster, undisturbed, here):
    """Runs the batch around a fault, and then removes it, so that the next test works it out afresh."""

    @contextmanager
    def batch(*, from_the_start=False):
        batch = api.submit(undisturbed[0], QUESTIONS)
        if not from_the_start:
            assert wait_for(lambda: (status := api.status(batch)).done and status).left
        yield batch
        wait_for(lambda: api.status(batch).state == "done")
        assert api.export(batch).sheet.equals(undisturbed[1])
        assert query("SELECT count(*) FROM answer") == [(len(undisturbed[1]),)]
        assert api.remove([batch]).files == 2 * FILINGS
        assert servers.PASSWORD not in cluster.log() and servers.QUOTED not in cluster.log()

    return batch


class OnAnyBroker:
    def test_every_message_comes_twice(self, cluster, disturb):
        cluster.doubling.touch()
        with disturb(from_the_start=True):
            pass
        assert cluster.doubling.stat().st_size > 1
        cluster.doubling.unlink()
        bundles = [line for line in map(json.loads, cluster.log().splitlines()) if line.get("stage") == "answer"]
        assert sum(each["units"] for each in bundles) == FILINGS

    def test_the_broker_restarts_empty(self, cluster, disturb):
        with disturb():
            cluster.broker.kill()
            wait_for(lambda: "the broker cannot be used" in cluster.log())
            wait_for(lambda: filingloop("health").returncode == 1)
            cluster.broker.start()


class TestRedisAndS3(OnAnyBroker):
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory, undisturbed, postgres, redis):
        with (
            servers.S3() as s3,
            running(tmp_path_factory.mktemp("cluster"), postgres, redis, s3, s3.environment) as own,
        ):
            yield own

    def test_a_worker_freezes_past_its_lease_and_wakes(self, cluster, disturb):
        with disturb(from_the_start=True):
            frozen = cluster.busy_worker()
            wait_for(lambda: query("SELECT 1 FROM unit WHERE attempts > 1"))
            servers.send(servers.family(frozen), signal.SIGCONT)
        wait_for(lambda: "results are dropped" in cluster.log() or "the database cannot" in cluster.log())

    def test_the_database_restarts(self, cluster, disturb, postgres):
        with disturb() as batch:
            postgres.kill()
            result = filingloop("status", batch)
            assert result.returncode == 1 and "the database cannot be used" in result.stderr
            time.sleep(LEASE)
            postgres.start()

    def test_a_worker_is_killed(self, cluster, disturb):
        with disturb(from_the_start=True) as batch:
            servers.kill(cluster.busy_worker())
            wait_for(lambda: len(api.status(batch).workers) == 1)

    def test_models_travel_through_the_store(self, cluster, encoder, here):
        base, labels = encoder(), news.write("labels.csv", news.topics(30))
        job = api.train("classify", "topics", labels=labels, base=str(base), detach=True)
        shutil.rmtree(base)
        trainer = cluster.add_worker("train")
        assert api.retry(job).state == "done"
        trainer.terminate()
        assert trainer.wait() == 0
        shutil.rmtree(trainer_folder := cluster.folder / "machine2/filingloop-data")
        result = api.predict(news.write("test.csv", rows := news.topics(9, seed=1)), "topics")
        assert result.sheet["label"].to_list() == [row["label"] for row in rows]
        assert not trainer_folder.exists() and not Path("filingloop-data/runs").exists()


class TestRabbitMQAndASharedFolder(OnAnyBroker):
    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls, tmp_path_factory, undisturbed, postgres):
        folder, store = tmp_path_factory.mktemp("cluster"), tmp_path_factory.mktemp("store")
        # A small disk of its own, where that is allowed
        mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", store], capture_output=True)
        try:
            with (
                servers.RabbitMQ() as broker,
                running(folder, postgres, broker, store, {"FILINGLOOP_STORE": str(store)}) as own,
            ):
                yield own
        finally:
            if not mounted.returncode:
                subprocess.run(["umount", "--lazy", store], check=True)

    def test_the_disk_fills(self, cluster, disturb, undisturbed):
        servers.send(members := [each for worker in cluster.workers for each in servers.family(worker)], signal.SIGSTOP)
        with disturb(from_the_start=True) as batch, full(cluster.store, members):
            servers.send(members, signal.SIGCONT)
            wait_for(lambda: "the file store cannot be used" in api.status(batch).holdup)
            if cluster.store.is_mount():
                with pytest.raises(Unavailable, match="No space left"):
                    api.submit(EXAMPLES / "filings", QUESTIONS)
            assert [each.failed for each in api.batches()] == [0]
            wait_for(lambda: not list(cluster.store.rglob(".partial*")))


@contextmanager
def full(folder, processes):
    """Where the folder has no disk of its own, the processes are limited to writing nothing."""
    filler, limited = folder / "filler", [] if folder.is_mount() else processes
    with suppress(OSError):
        filler.write_bytes(bytes(10**7 * folder.is_mount()))
    for each in limited:
        each.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    filler.unlink()
    for each in limited:
        each.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
