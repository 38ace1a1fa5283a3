"""A Label Studio of the workspace's own. It has an environment to itself, since its pins clash with Celery's."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import httpx
import msgspec
import psutil
from filelock import FileLock

from filingloop.schemas.errors import BadInput, FilingloopError

VERSION = "1.23.2"
HOST, USUAL_PORT = "127.0.0.1", 8080
_START_SECONDS = 600
# Their pins do not work on this Python: OpenCV's needs a NumPy that has no wheel, and the other cannot be imported.
_UNPINNED = ("opencv-python-headless", "django-environ")


class Login(msgspec.Struct, frozen=True):
    username: str
    password: str
    token: str
    port: int = USUAL_PORT
    process: tuple[int, float] | None = None  # its id and when it began, as an id alone may be used again

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"


class LocalServer:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "label-studio"
        self.login_path, self._log = self._folder / "login.json", self._folder / "server.log"

    def running(self) -> Login | None:
        """The token is never handed to whatever else has taken the port."""
        login = self._login()
        return login if login and _process(login) else None

    def start(self, cache: Path, port: int | None, say: Callable[[str], None]) -> Login:
        """It keeps running after this process ends."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "start.lock"):
            if (login := self.running()) and port not in (None, login.port):
                raise BadInput(f"Label Studio is running at {login.url}; `filingloop label stop` stops it")
            if not login:
                program = install(cache, say)
                login = self._login() or Login("admin@example.com", secrets.token_urlsafe(15), secrets.token_hex(20))
                login = self._save(login, port=_free_port(port, login.port))
                say("Starting Label Studio. The first start takes about a minute.")
                process = self._launch(program, login)
                login = self._save(login, process=(process.pid, _began(process)))
            deadline = time.monotonic() + _START_SECONDS
            while not _is_healthy(login):
                if not _process(login) or time.monotonic() > deadline:
                    raise FilingloopError(f"Label Studio did not start; {self._log} may say why")
                time.sleep(0.25)
            return login

    def stop(self) -> bool:
        """Whether it was running."""
        if not (login := self._login()) or not (process := _process(login)):
            return False
        with suppress(psutil.NoSuchProcess):
            process.kill()  # all that it has is in its database
        while _process(login):
            time.sleep(0.05)
        return True

    def _launch(self, program: Path, login: Login) -> psutil.Popen:
        own = {
            **dict.fromkeys(["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"], "false"),
            **dict.fromkeys(["SENTRY_DSN", "FRONTEND_SENTRY_DSN"], ""),
            "DISABLE_SIGNUP_WITHOUT_LINK": "true",
            "ALLOWED_HOSTS": f"{HOST},localhost",
            "BASE_DATA_DIR": str(self._folder / "data"),
            "USERNAME": login.username,
            "PASSWORD": login.password,
            "USER_TOKEN": login.token,
        }
        # It reads many variables with plain names, such as HOST and DEBUG, that were set for other programs.
        environment = {
            name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TZ", "TMPDIR") if name in os.environ
        }
        environment |= {f"LABEL_STUDIO_{name}": value for name, value in own.items()}
        options = ["--no-browser", "--enable-legacy-api-token", "--internal-host", HOST, "--port", str(login.port)]
        with self._log.open("wb") as log:
            return psutil.Popen(
                [program.with_name("python"), program, "start", *options],
                env=environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _login(self) -> Login | None:
        try:
            return msgspec.json.decode(self.login_path.read_bytes(), type=Login)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError:
            raise FilingloopError(f"{self.login_path} is damaged; restore it from a backup") from None

    def _save(self, login: Login, **changes: object) -> Login:
        login, partial = msgspec.structs.replace(login, **changes), self.login_path.with_suffix(".partial")
        partial.touch(mode=0o600)
        partial.write_bytes(msgspec.json.encode(login))
        partial.replace(self.login_path)
        return login


def install(cache: Path, say: Callable[[str], None]) -> Path:
    """Once, for all of the user's workspaces. Returns the server's program."""
    folder = cache.expanduser().resolve() / f"label-studio-{VERSION}"
    finished = folder / "installed"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            say(f"Installing Label Studio {VERSION} into {folder}. This is done once, and takes a few minutes.")
            _run(sys.executable, "-I", "-m", "venv", "--clear", str(folder))
            _install_packages(folder)
            finished.touch()
    return folder / "bin/label-studio"


def _install_packages(folder: Path) -> None:
    """pip cannot override a pin. So the server and its SDK go in alone, and then all that they need."""
    pip = f"{folder}/bin/python", "-I", "-m", "pip", "install", "--quiet"
    needs = [f"label-studio=={VERSION}"]
    for name in ("label-studio", "label-studio-sdk"):
        needs.remove(own := next(each for each in needs if each.startswith(name)))
        _run(*pip, "--no-deps", own)
        (installed,) = metadata.distributions(name=name, path=list(map(str, folder.glob("lib/*/site-packages"))))
        needs += installed.requires or []
    _run(*pip, *_UNPINNED, *(each for each in needs if not each.startswith(_UNPINNED)))


def _run(*command: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if line.lower().startswith("error")]
        raise FilingloopError(f"Label Studio could not be installed. {' '.join(errors[-2:])}")


def _free_port(asked: int | None, last: int) -> int:
    """Left to itself, the server would move to another port without saying so."""
    for port in [asked] if asked else [last, 0]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise BadInput(f"port {asked} is in use, or not allowed; name another with --port")


def _began(process: psutil.Process) -> float:
    """Since the machine started, which setting the clock does not change."""
    return float(process.create_time() - psutil.boot_time())


def _process(login: Login) -> psutil.Process | None:
    with suppress(psutil.Error):
        if login.process and (found := psutil.Process(login.process[0])).status() != psutil.STATUS_ZOMBIE:
            is_same = abs(_began(found) - login.process[1]) < 2 and any(
                "label-studio" in each for each in found.cmdline()
            )
            return found if is_same else None
    return None


def _is_healthy(login: Login) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(f"{login.url}/health", trust_env=False).is_success
    return False
