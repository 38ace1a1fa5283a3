"""Opens the database, SQLite or PostgreSQL, and brings it up to date."""

import fcntl
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from sqlalchemy import URL, ColumnElement, Connection, Engine, Float, create_engine, event, exc, func, inspect, make_url
from sqlalchemy import literal_column as sql
from sqlmodel import Session, SQLModel, select

from filingloop.schemas.errors import BadInput, Unavailable
from filingloop.schemas.secrets import cause_of

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 120
_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# A server that has vanished without a word is noticed in half a minute.
_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


class Database:
    def __init__(self, place: Path | str) -> None:
        """A file, or a PostgreSQL URL."""
        self._path = place if isinstance(place, Path) else None
        self.engine = _sqlite(place) if isinstance(place, Path) else _postgresql(place)
        self._reader = self.engine if self._path else self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._writer = self.engine.execution_options(writes=True)
        if not self.is_up_to_date():
            self._migrate()

    @property
    def now(self) -> ColumnElement[float]:
        """Seconds since the epoch by the database's clock, which all machines share."""
        clock = (
            "((julianday('now') - 2440587.5) * 86400)" if self._path else "date_part('epoch', statement_timestamp())"
        )
        return sql(clock, Float)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One consistent view."""
        with _outages(), Session(self._reader) as session:
            yield session

    @contextmanager
    def writing(self, *, within: float | None = None) -> Iterator[Session]:
        """One transaction, which commits unless the block raises. It has the database to itself.

        One that is safe by its row locks alone says `within` how many seconds it goes on. PostgreSQL then runs it
        beside the others, and ends it if its process freezes for longer.
        """
        with _outages(), Session(self._writer, expire_on_commit=False) as session, session.begin():
            if not self._path:
                limit = str(round(1000 * max(within or BUSY_SECONDS, 1)))
                session.exec(select(func.set_config("idle_in_transaction_session_timeout", limit, True)))
                if within is None:
                    session.exec(select(func.pg_advisory_xact_lock(_lock_number("writing"))))
            yield session

    @contextmanager
    def lock(self, name: str, *, shared: bool = False) -> Iterator[None]:
        """Holds on every machine, and ends with its process."""
        if self._path:
            with open(f"{self._path}.{name}.lock", "a") as file:  # noqa: PTH123
                fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
                yield
            return
        # One that waited in line for the whole lock would hold up all who came after it.
        take = func.pg_try_advisory_lock_shared if shared else func.pg_try_advisory_lock
        with _outages(), self.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            try:
                while not connection.scalar(select(take(_lock_number(name)))):
                    time.sleep(0.2)
                yield
            finally:
                connection.invalidate()  # which frees the lock, even if the server has restarted meanwhile

    def is_up_to_date(self) -> bool:
        """Refuses a database that a later filingloop has changed."""
        known = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("*.py"))
        with _outages(), self.engine.connect() as connection:
            stamped = inspect(connection).has_table("alembic_version")
            version = (
                connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() if stamped else None
            )
        if version is not None and version not in known:
            raise BadInput("this workspace was written by a newer filingloop; upgrade filingloop to open it")
        return bool(version == known[-1])

    def _migrate(self) -> None:
        from alembic import command, config  # slow to load, and seldom needed

        with self.lock("migration"), _outages(), self._writer.begin() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")


def add_missing(session: Session, rows: Sequence[SQLModel]) -> None:
    """Inserts the rows, all of one table, that are not there yet. Two batches may work out the same one."""
    if rows:
        insert_missing(session, type(rows[0]), [row.model_dump() for row in rows])


def insert_missing(session: Session, table: type[SQLModel], rows: Sequence[Mapping[str, Any]]) -> None:
    """The same from plain values, which are many times quicker to make."""
    if not rows:
        return
    if session.get_bind().dialect.name == "sqlite":
        from sqlalchemy.dialects.sqlite import insert
    else:
        from sqlalchemy.dialects.postgresql import insert  # type: ignore[assignment]
    session.connection().execute(insert(table).on_conflict_do_nothing(), rows)


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def in_parts[Item](items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    """Few enough at a time for one SQL statement or one request."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part


@contextmanager
def _outages() -> Iterator[None]:
    """SQLAlchemy's own message would repeat the statement, and with it the user's text."""
    try:
        yield
    except exc.DBAPIError as error:
        name = getattr(error.orig, "sqlite_errorname", _OUTAGES[0])
        if error.connection_invalidated or (isinstance(error, exc.OperationalError) and name.startswith(_OUTAGES)):
            raise Unavailable(f"the database cannot be used: {cause_of(error.orig or error)}") from None
        raise


def _lock_number(name: str) -> int:
    return zlib.crc32(f"filingloop {name}".encode())


@cache  # so that a program which asks for a status each second keeps one connection
def _postgresql(address: str) -> Engine:
    url = make_url(address).set(drivername="postgresql+psycopg")
    options = {name: value for name, value in _PATIENCE.items() if name not in url.query}
    return create_engine(url, connect_args=options, pool_pre_ping=True, pool_size=2, hide_parameters=True)


def _sqlite(path: Path) -> Engine:
    options = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(URL.create("sqlite", database=os.fspath(path)), connect_args=options, hide_parameters=True)
    event.listen(engine, "connect", _set_up)
    event.listen(engine, "begin", _begin)
    with FileLock(f"{path}.lock"), _outages():
        if not path.exists():
            path.touch(mode=0o600)  # it holds filings' text, and SQLite gives its journal the same mode
        engine.connect().close()  # two that set the journal's mode at once would fail
    return engine


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")


def _begin(connection: Connection) -> None:
    # A transaction that reads and then writes fails at once if another wrote in between, so writers lock first.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")
