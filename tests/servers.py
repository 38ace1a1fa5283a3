"""PostgreSQL, Redis, RabbitMQ and MinIO, each started by the tests on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import psutil
import pytest

from tests.helpers import ROOT, wait_for

HOST, PASSWORD = "127.0.0.1", "s3cr3t/p@ss-w0rd"
QUOTED = quote(PASSWORD, safe="")
_PATH = os.pathsep.join(
    map(str, [*sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:], ROOT / ".venv-servers/bin", os.environ["PATH"]])
)


def program(name):
    if not (found := shutil.which(name, path=_PATH)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; `make servers` installs it")
    return found


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


class Server:
    user = None

    def __init__(self):
        self.folder, self.port, self._process = Path(tempfile.mkdtemp(prefix="filingloop-test-")), free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        command, environment = self.command()
        with (self.folder / "log").open("ab") as log:
            self._process = psutil.Popen(
                list(map(str, command)),
                env={"PATH": _PATH, "HOME": str(self.folder), "LANG": "C.UTF-8", **environment},
                cwd=self.folder,
                stdout=log,
                stderr=log,
                user=self.user,
            )
        wait_for(self._is_up)

    def kill(self):
        kill(self._process)

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError), socket.create_connection((HOST, self.port), 1):
            return self.answers()

    def answers(self):
        return True


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def send(processes, how):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.send_signal(how)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def kill(process):
    """With all of its children at once, as a power cut does."""
    send(members := family(process), signal.SIGSTOP)
    send(members := {*members, *family(process)}, signal.SIGKILL)
    process.wait()
    wait_for(lambda: all(map(is_gone, members)))


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def command(self):
        data = self.folder / "data"
        if not data.exists():
            (self.folder / "password").write_text(PASSWORD)
            if self.user:
                shutil.chown(self.folder, self.user)
            options = [
                "--username=filingloop",
                "--pwfile=password",
                "--auth=scram-sha-256",
                "--no-sync",
                "--encoding=UTF8",
            ]
            command = [program("initdb"), *options, "--locale=C", data]
            subprocess.run(command, check=True, capture_output=True, cwd=self.folder, user=self.user)
        (data / "postmaster.pid").unlink(missing_ok=True)
        return [program("postgres"), "-D", data, "-h", HOST, "-p", self.port, "-k", ""], {}

    def url(self, name):
        return f"postgresql://filingloop:{QUOTED}@{HOST}:{self.port}/{name}"

    def execute(self, statement, name="postgres"):
        import psycopg

        with psycopg.connect(self.url(name), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def answers(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self.execute("SELECT 1")

    def new_database(self):
        self.execute(f"CREATE DATABASE {(name := f'test_{uuid4().hex}')}")
        return self.url(name)


class Redis(Server):
    def command(self):
        return [
            program("redis-server"),
            "--bind",
            HOST,
            "--port",
            self.port,
            "--save",
            "",
            "--requirepass",
            PASSWORD,
        ], {}

    @property
    def url(self):
        return f"redis://:{QUOTED}@{HOST}:{self.port}/0"


class RabbitMQ(Server):
    """It starts empty each time."""

    def command(self):
        settings = {"listeners.tcp.1": f"{HOST}:{self.port}", "default_user": "filingloop", "default_pass": PASSWORD}
        settings["distribution.listener.interface"] = HOST
        (self.folder / "rabbitmq.conf").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        own = {
            "NODENAME": f"test{self.port}@localhost",
            "DIST_PORT": str(free_port()),
            "CONFIG_FILE": f"{self.folder}/rabbitmq.conf",
            "MNESIA_BASE": f"{self.folder}/{uuid4().hex}",
            "LOG_BASE": str(self.folder),
            "ENABLED_PLUGINS_FILE": f"{self.folder}/plugins",
            "SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",  # or it spins while it waits
        }
        # Left to Erlang, its port mapper would outlive it and listen on every address.
        environment = {"ERL_EPMD_ADDRESS": HOST, "ERL_EPMD_PORT": str(free_port())}
        environment |= {f"RABBITMQ_{name}": value for name, value in own.items()}
        return ["sh", "-c", '"$0" & sleep 0.2; "$1"', program("epmd"), program("rabbitmq-server")], environment

    @property
    def url(self):
        return f"amqp://filingloop:{QUOTED}@{HOST}:{self.port}/"


class S3(Server):
    def command(self):
        (self.folder / "data/filings").mkdir(parents=True, exist_ok=True)
        own = {"ROOT_USER": "filingloop", "ROOT_PASSWORD": PASSWORD, "BROWSER": "off", "UPDATE": "off", "CI_CD": "on"}
        command = [program("minio"), "server", "--address", f"{HOST}:{self.port}", self.folder / "data"]
        return command, {f"MINIO_{name}": value for name, value in own.items()}

    def answers(self):
        import httpx

        return httpx.get(f"http://{HOST}:{self.port}/minio/health/cluster", trust_env=False).is_success

    @property
    def environment(self):
        return {
            "FILINGLOOP_STORE": f"s3://filings/{uuid4().hex}",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_ACCESS_KEY_ID": "filingloop",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": HOST,
        }
