"""A workspace: the database and the file store. Both are in one folder, unless the settings put them elsewhere."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from uuid import uuid4

from sqlalchemy.exc import DatabaseError
from sqlmodel import select

from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.schemas.filesystem import make_private_directory
from filingloop.schemas.secrets import cause_of
from filingloop.schemas.settings import read_settings
from filingloop.store.database import Database
from filingloop.store.files import CachedFiles, Files, Store
from filingloop.store.tables import Identity

DATABASE = "filingloop.db"
_IDENTITY = "identity"  # a file in the store
# What filingloop keeps in the workspace's directory, which may also hold the user's own files
_OWN_ENTRIES = (
    f"{DATABASE}*", "broker.db*", "stored-*", "models", "model-copies", "index", "label-studio", "runs", "runtimes",
    "worker.log", _IDENTITY,
)  # fmt: skip
_MISMATCH = (
    "the file store is not mounted, or is not the one that this database uses; FILINGLOOP_STORE and"
    " FILINGLOOP_DATABASE must be alike on every machine"
)


class Workspace:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        settings = read_settings()
        database, store = settings.database.get_secret_value(), settings.store.get_secret_value()
        self.folder = folder.expanduser().resolve()
        if not create and not self.exists(folder):
            raise BadInput(f"there is no workspace at {folder}; name one with --workspace")
        try:
            _prepare_directory(self.folder)
            self.database = Database(database or self.folder / DATABASE)
        except ImportError as error:
            raise BadInput(f"PostgreSQL needs {error.name}: install filingloop with its `cluster` extra") from None
        except (OSError, DatabaseError, sqlite3.DatabaseError) as error:
            cause = cause_of(getattr(error, "orig", error))
            raise BadInput(f"the workspace at {folder} cannot be opened: {cause}") from None
        self.has_own_store, self._is_split = not store, bool(database or store)
        self.store = Store(store or str(self.folder), self._check_store)
        self.filings = Files(self.store, "stored-filings")
        self.documents = CachedFiles(self.store, "stored-documents")
        self.passages = CachedFiles(self.store, "stored-passages")
        self.label_sets = Files(self.store, "stored-labels")  # what each training was given
        self.models = self.folder / "models"  # where versions are trained
        self.indexes = self.folder / "index"  # each machine has its own

    @staticmethod
    def exists(folder: Path) -> bool:
        return bool(read_settings().database.get_secret_value()) or (folder.expanduser() / DATABASE).exists()

    def owns_path(self, path: Path) -> bool:
        resolved = path.resolve()
        return self.folder in resolved.parents and _is_own_entry(resolved.relative_to(self.folder).parts[0])

    @contextmanager
    def storing(self) -> Iterator[None]:
        """Files that are stored within this are not taken for garbage before the database refers to them."""
        with self.database.lock("store", shared=True):
            if self._is_split and not self._identity():
                self._pair()
            self.check_settings()
            yield

    def check_settings(self) -> None:
        if not self._is_paired():
            raise BadInput(_MISMATCH)

    def _check_store(self) -> None:
        """A machine with another store, or whose store is not mounted, would fail every filing as missing."""
        if not self._is_paired():
            raise Unavailable(_MISMATCH)

    def _is_paired(self) -> bool:
        own = self._is_split and self._identity()
        return not own or Store(self.store.address).get(_IDENTITY) == own.encode()

    def _identity(self) -> str | None:
        with self.database.reading() as session:
            return session.exec(select(Identity.id)).first()

    def _pair(self) -> None:
        """Ties a new database to its store. A second one would take the first's files for garbage."""
        store = Store(self.store.address)
        is_own_folder = self.database.engine.url.database == f"{store.address}/{DATABASE}"
        with self.database.writing() as session:
            if not session.exec(select(Identity.id)).first():
                is_taken = store.get(_IDENTITY) or (store.size(DATABASE) and not is_own_folder)
                if is_taken and (store.folders("stored-filings") or store.folders("stored-labels")):
                    raise BadInput("the file store belongs to another database; give each database its own")
                session.add(Identity(id=(own := uuid4().hex)))
                store.put(_IDENTITY, own.encode())


def _prepare_directory(directory: Path) -> None:
    """It holds copies of the user's filings, so it is kept from other users and out of Git."""
    make_private_directory(directory)
    if not (gitignore := directory / ".gitignore").exists():
        has_user_files = not all(_is_own_entry(path.name) or path == gitignore for path in directory.iterdir())
        patterns = [f"/{entry}" for entry in _OWN_ENTRIES] if has_user_files else ["*"]
        gitignore.write_text("\n".join(patterns) + "\n")


def _is_own_entry(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _OWN_ENTRIES)
