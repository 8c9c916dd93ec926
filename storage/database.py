"""Connections and transactions, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import orjson
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    Table,
    create_engine,
    event,
    exc,
    make_url,
    text,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from storage import schema, tables
from storage.errors import InputError
from storage.extras import needing_extra

T = TypeVar("T")

# The database is down, stuck, out of connections, or a standby that takes no writes.
OUTAGES = exc.OperationalError, exc.TimeoutError, exc.InternalError

_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
}
_SQLITE_PRAGMAS = (
    "synchronous = FULL",  # an acknowledged write survives a power cut
    "secure_delete = ON",  # erased rows are overwritten
    "cache_size = -131072",
    "wal_autocheckpoint = 25000",
)
_SQLITE_BUSY_SECONDS = 60
_MAX_PARAMETERS = 10_000
_LOCK = update(tables.state).values(id=tables.state.c.id)
_LOCKS: dict[str, Executable] = {
    "sqlite": _LOCK,
    # A process that freezes or is cut off while it holds the lock must not keep it.
    "postgresql": _LOCK.returning(
        text("set_config('idle_in_transaction_session_timeout', '30s', true)")
    ),
}


class Database:
    """An open database whose schema is up to date."""

    def __init__(self, url: str) -> None:
        self.engine = _create_engine(_parse_url(url))
        self._writer = threading.Lock()  # SQLite's own lock is polled, which is slow and unfair
        self._lock = _LOCKS[self.engine.dialect.name]
        try:
            schema.upgrade(self.engine)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one consistent state."""
        with self.engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that excludes all other writers, in any process.

        Positions and revisions are handed out under this lock, so they become visible in order.
        A sequence would not do: PostgreSQL commits sequence values out of order.
        """
        with self._writer, self.engine.begin() as connection:
            connection.execute(self._lock)
            yield connection

    def flush_journal(self) -> None:
        """Leave no copy of deleted rows in SQLite's write-ahead log, unless a reader needs it."""
        if self.engine.dialect.name == "sqlite":
            with self._writer, self.engine.connect() as connection:
                cursor = connection.connection.cursor()
                cursor.execute("PRAGMA busy_timeout = 100")
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                cursor.execute(f"PRAGMA busy_timeout = {_SQLITE_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self.engine.dispose()


def upsert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_*` methods."""
    return (sqlite if dialect == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def chunks(values: Iterable[T], size: int = _MAX_PARAMETERS) -> Iterator[list[T]]:
    """Lists of at most `size` values; by default, few enough for one IN clause."""
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def _create_engine(url: URL) -> Engine:
    common: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
        "pool_use_lifo": True,  # a connection that wrote last still has its pages cached
        "hide_parameters": True,  # keeps users' data out of logged errors
    }
    # With these parameter styles, rows can be plain tuples.
    if url.drivername == "sqlite":
        waiting = {"timeout": _SQLITE_BUSY_SECONDS}
        engine = create_engine(url, paramstyle="qmark", connect_args=waiting, **common)
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    with needing_extra("postgres", "PostgreSQL"):
        from storage.postgres import watch
    return watch(create_engine(url, paramstyle="format", pool_pre_ping=True, **common))


def _parse_url(address: str) -> URL:
    try:
        url = make_url(address)
        return url.set(drivername=_DRIVERS[url.get_backend_name()])
    except (exc.ArgumentError, KeyError, ValueError):
        raise InputError(
            "the database URL must look like sqlite:///FILE or postgresql://USER@HOST/DATABASE"
        ) from None


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # the driver would begin no transaction for a SELECT
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))
