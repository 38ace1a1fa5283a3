"""What `doctor` checks. One thing that is broken does not keep the others from being checked."""

import os
import shutil
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from importlib import metadata
from pathlib import Path
from uuid import uuid4

from filingloop.api.options import PathLike, settings_for
from filingloop.documents.glossary import GLOSSARY, read_glossary
from filingloop.jobs.fetch import default_models
from filingloop.jobs.models import as_served
from filingloop.jobs.projects import find_server
from filingloop.models.catalog import is_fetched, model_folder
from filingloop.models.device import gpus, has_driver
from filingloop.retrieval import lucene
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.model import Language
from filingloop.schemas.secrets import cause_of, hidden
from filingloop.schemas.settings import Settings
from filingloop.schemas.status import Checked
from filingloop.store import registry
from filingloop.store.files import PARTIAL, Store
from filingloop.store.tables import QUEUE_NAMES
from filingloop.store.workers import live_workers
from filingloop.store.workspace import Workspace
from filingloop.worker import broker

_LEAST_ROOM = 2e9  # bytes
_ON_A_SERVER = "Check FILINGLOOP_DATABASE, and that its server is up and has that database."
_IN_A_FILE = "Name a workspace that you may write with --workspace, or restore its filingloop.db from a backup."


def check_all(workspace: PathLike | None) -> Iterator[Checked]:
    try:
        doctor = _Doctor(settings := settings_for(workspace))
    except BadInput as error:
        yield Checked("settings", "failed", str(error), "Correct or unset it, and run `filingloop doctor` again.")
        return
    checks: dict[str, tuple[Callable[[], tuple[str, ...]], str]] = {
        "settings": (doctor.settings, "Correct that file, or remove it."),
        "database": (doctor.database, _ON_A_SERVER if settings.database.get_secret_value() else _IN_A_FILE),
        "store": (doctor.store, "Check FILINGLOOP_STORE, its keys or its mount, and that you may write there."),
        "broker": (doctor.broker, "Check FILINGLOOP_BROKER and that its server is up; unset it to work alone."),
        "models": (doctor.models, "Restore the workspace's models, or `filingloop models rollback`."),
        "GPU": (doctor.gpu, "Install a torch that matches the driver, or set CUDA_VISIBLE_DEVICES= for the CPU."),
        "Label Studio": (doctor.label_studio, "Run `filingloop label start`, or check its URL and token."),
        "search": (doctor.search, ""),
    }
    for name, (check, fix) in checks.items():
        try:
            state, *said = check()
        except Exception as error:  # it is run where things are broken in ways that nobody foresaw
            state, said = "failed", [cause_of(error), fix]
        yield Checked(name, state, *map(hidden, said))  # type: ignore[arg-type]


class _Doctor:
    """Each check gives its state, what it found, and any fix."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.workspace.expanduser().resolve()
        self._workspace: Workspace | None = None

    def settings(self) -> tuple[str, ...]:
        known, own = list(self._settings.environment()), self._settings
        if unknown := [
            name for name in os.environ if name.upper().startswith("FILINGLOOP_") and name.upper() not in known
        ]:
            meant = {name: get_close_matches(name.upper(), known, 1, 0.85) for name in unknown}
            fixes = (f"Rename {name} to {close[0]}." if close else f"Unset {name}." for name, close in meant.items())
            return "failed", f"there is no such setting: {', '.join(unknown)}", " ".join(fixes)
        read_glossary(self._folder / GLOSSARY)
        if own.has_cluster and not (own.database.get_secret_value() and own.store.get_secret_value()):
            found = "there is a broker, but the database or the store is this machine's own"
            return "note", found, "For workers on other machines, set FILINGLOOP_DATABASE and FILINGLOOP_STORE too."
        return "ok", f"filingloop {metadata.version('filingloop')}, {own.cores} cores, precision {own.precision}"

    def database(self) -> tuple[str, ...]:
        if not Workspace.exists(self._folder):
            _room(self._folder)
            return "ok", f"none yet; the first batch makes one in {self._folder}"
        self._workspace = Workspace(self._folder)
        with self._workspace.database.writing():
            return "ok", f"{self._workspace.database.engine.dialect.name}, up to date"

    def store(self) -> tuple[str, ...]:
        address = self._settings.store.get_secret_value()
        if self._workspace:
            self._workspace.check_settings()
        if "://" in address:
            Store(address).put(name := PARTIAL + uuid4().hex, b"")
            Store(address).remove([name])
            return "ok", f"{address} can be written"
        folder = Path(address or self._folder)
        found = f"{folder} has {(room := _room(folder)) / 1e9:,.1f} GB free"
        if address and not folder.exists():
            return "note", f"{folder} is not there, and would be made", "If it is a share, mount it first."
        return ("ok", found) if room >= _LEAST_ROOM else ("note", found, "Make room; `filingloop remove` frees some.")

    def broker(self) -> tuple[str, ...]:
        if not self._settings.has_cluster:
            return "ok", "none is set, so each command starts workers of its own"
        with broker.make_app(self._settings.broker.get_secret_value()) as app:
            broker.check(app)
        workers = live_workers(self._workspace.database) if self._workspace else []
        if unserved := ",".join(name for name in QUEUE_NAMES if not any(name in each.queues for each in workers)):
            return "note", f"it answers, and no worker serves {unserved}", f"Run `filingloop worker -Q {unserved}`."
        return "ok", f"it answers, and {len(workers)} workers are alive"

    def models(self) -> tuple[str, ...]:
        try:
            _room(self._settings.cache)
        except FilingloopError as error:
            return "failed", str(error), "Set FILINGLOOP_CACHE to a folder of your own, for the converted models."
        trained = 0
        if workspace := self._workspace:
            with workspace.database.reading() as session:
                subjects = set(map(registry.subject_of, registry.versions(session)))
                serving = filter(None, (registry.serving(session, each) for each in subjects))
                trained = len([model_folder(as_served(workspace, each)) for each in serving])
        if missing := [name for name in default_models(list(Language)) if not is_fetched(name)]:
            fix = "Each is downloaded when it is first needed. `filingloop models fetch` does that now."
            return "note", f"not on this machine: {', '.join(missing)}", fix
        return "ok", f"the defaults are on this machine, and {trained} trained versions serve"

    def gpu(self) -> tuple[str, ...]:
        if not has_driver() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
            return "ok", "none, so models run on the CPU in int8"
        import torch

        if not gpus():
            found = f"there is an NVIDIA driver, but torch {torch.__version__} finds no GPU, so the CPU is used"
            return "note", found, "See that `nvidia-smi` lists one, and install a torch that is built for CUDA."
        torch.ones(1, device="cuda").sum().item()
        return "ok", ", ".join(map(torch.cuda.get_device_name, range(len(gpus()))))

    def label_studio(self) -> tuple[str, ...]:
        from filingloop.annotation.local_server import LocalServer
        from filingloop.annotation.studio import Studio

        own = self._settings
        is_named = own.label_studio_url or own.label_studio_token.get_secret_value()
        if not is_named and not LocalServer(self._folder).running():
            return "note", "none is running; only labelling needs one", "`filingloop label start` starts one."
        url, token = find_server(self._folder, self._workspace, own)
        Studio(url, token, min(own.label_studio_seconds, 10)).check()
        return "ok", f"{url} takes the token"

    def search(self) -> tuple[str, ...]:
        try:
            lucene.check_installed()
        except FilingloopError:
            return "note", "not installed; only `ingest` and `search` need it", "In a clone: pip install '.[search]'"
        return "ok", "installed"


def _room(folder: Path) -> int:
    """The bytes that are free for a folder, which need not exist yet."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise FilingloopError(f"{folder} cannot be written")
    return shutil.disk_usage(nearest).free
