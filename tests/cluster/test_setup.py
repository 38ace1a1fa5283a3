"""PostgreSQL's schema, wrong settings, and the Compose file."""

import json
import os
import re
import socketserver
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from filingloop import api
from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.store.database import Database, insert_missing
from filingloop.store.tables import Stage, Unit
from filingloop.store.units import Lease, Units, new_unit
from filingloop.worker.broker import check, make_app
from tests import servers
from tests.helpers import EXAMPLES, HARBORLINE, ROOT, filingloop, read_csv, started, wait_for

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("here")]


def test_the_migrations_build_the_tables_that_the_models_describe(postgres):
    with Database(postgres.new_database()).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_workers_that_claim_at_once_never_share_a_unit(postgres):
    database = Database(postgres.new_database())
    with database.writing() as session:
        insert_missing(session, Unit, [new_unit("ab"[n % 2], Stage.ANSWER, str(n), 1, 1, []) for n in range(300)])

    def drain(worker):
        units, claimed = Units(database), []
        while units.is_due(Stage.ANSWER):
            claimed += [unit.content for unit in units.claim(Stage.ANSWER, Lease(uuid4().hex, worker, 60), 7)]
        return claimed

    with ThreadPoolExecutor(4) as pool:
        assert sorted(int(each) for own in pool.map(drain, "wxyz") for each in own) == list(range(300))


def test_a_wrong_password_or_another_store_is_named_and_no_password_is(postgres, models, monkeypatch):
    monkeypatch.setenv("FILINGLOOP_DATABASE", (url := postgres.new_database()).replace(servers.QUOTED, "n0t-the-0ne"))
    with pytest.raises(Unavailable, match="password authentication failed") as refusal:
        api.batches()
    assert "n0t-the-0ne" not in str(refusal.value)
    monkeypatch.setenv("FILINGLOOP_DATABASE", url)
    assert api.batches(workspace="one-that-only-looks") == []
    api.submit(HARBORLINE, EXAMPLES / "questions.csv")
    with pytest.raises(BadInput, match="not the one that this database uses"):
        api.serve(workspace="another-machine")


@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
def test_a_broker_with_an_unknown_certificate_is_never_sent_the_password(scheme):
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost", *files]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    with socketserver.TCPServer((servers.HOST, 0), socketserver.BaseRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            check(make_app(f"{scheme}://user:password@{servers.HOST}:{server.server_address[1]}/0"))
        server.shutdown()


def compose(*arguments):
    command = [
        servers.program("docker-compose"),
        "--file",
        ROOT / "docker/compose.yaml",
        "--profile",
        "gpu",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})


def test_the_compose_file_is_safe_and_its_commands_run(postgres, models):
    Path("empty").touch()
    assert "run docker/make-env" in compose("--env-file", "empty", "config").stderr
    subprocess.run([ROOT / "docker/make-env", "passwords"], check=True)
    services = json.loads(compose("--env-file", "passwords", "config", "--format", "json").stdout)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert all("healthcheck" in each for each in services.values())
    stages = re.split(r"^FROM ", (ROOT / "docker/Dockerfile").read_text(), flags=re.MULTILINE)[2:]
    assert ["\nUSER filingloop\n" in stage for stage in stages] == [True, True]

    class Broker(servers.Server):
        def command(self):
            *shell, script = (part.replace("$$", "$") for part in services["broker"]["command"])
            native = f"{servers.program('redis-server')} - --bind {servers.HOST} --port {self.port}"
            return [*shell, script.replace("redis-server -", native)], services["broker"]["environment"]

    with ExitStack() as stack:
        broker, database = stack.enter_context(Broker()), postgres.new_database()
        given = services["worker"]["environment"]
        environment = given | {
            "FILINGLOOP_BROKER": given["FILINGLOOP_BROKER"].replace("broker:6379", f"{servers.HOST}:{broker.port}"),
            "FILINGLOOP_DATABASE": database,
            "FILINGLOOP_STORE": "store",
            "FILINGLOOP_LABEL_STUDIO_URL": f"http://{servers.HOST}:{broker.port}",  # which is never asked
            "FILINGLOOP_CORES": "1",
        }
        check = services["worker"]["healthcheck"]["test"][2:]
        assert filingloop(*check, **environment).returncode == 1
        own = [
            stack.enter_context(started(*services[name]["command"], **environment)) for name in ("worker", "scheduler")
        ]
        result = filingloop("run", HARBORLINE, "-q", EXAMPLES / "questions.csv", "-o", "sheet.csv", **environment)
        assert (result.returncode, read_csv("sheet.csv")[0]["value"]) == (0, "1284600000")
        assert filingloop(*check, **environment).returncode == 0

        postgres.execute("UPDATE alembic_version SET version_num = '9999'", database.rpartition("/")[2])
        for process in own:
            wait_for(lambda process=process: process.poll() is not None)
            assert (process.returncode, "newer filingloop" in process.stderr.read()) == (2, True)
