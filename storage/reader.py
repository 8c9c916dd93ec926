"""The two queries that a recommendation makes, on a held connection.

They go straight to the driver: SQLAlchemy's work for each statement would cost as much as ranking.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, Text, bindparam, func, literal_column, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.pool import PoolProxiedConnection

from storage import tables
from storage.database import Database
from storage.histories import HISTORY_COLUMNS
from storage.state import SELECT_STATE, State

# It changes whenever the counters may have gone back: at a restart, a failover or a restore.
_LINEAGES = {
    "sqlite": "NULL",
    "postgresql": "concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), state.tableoid, "
    "(SELECT oid FROM pg_database WHERE datname = current_database()))",
}
_SET_UP = {
    # Each write empties this connection's own page cache, but not the system's.
    "sqlite": f"PRAGMA mmap_size = {2**31}",
    "postgresql": "SET statement_timeout = '3s'",  # a locked table must not hold up the process
}


class Freshness(NamedTuple):
    state: State
    visitor: str  # after any merge
    revision: int | None  # None if the visitor has no events
    lineage: str | None  # revisions compare only within one; None for SQLite


class Reader:
    """For one thread at a time."""

    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        self._connection: PoolProxiedConnection | None = None
        merges, visitors = tables.merges.c, tables.visitors.c
        merged_into = (
            select(merges.merged_into).where(merges.visitor == bindparam("a")).scalar_subquery()
        )
        owner = func.coalesce(merged_into, bindparam("b"))
        revision = select(visitors.revision).where(visitors.visitor == owner).scalar_subquery()
        lineage = literal_column(_LINEAGES[self._engine.dialect.name], Text)
        self._freshness = self._compile(SELECT_STATE.add_columns(merged_into, revision, lineage))
        self._events = self._compile(
            select(*HISTORY_COLUMNS).where(tables.events.c.visitor == bindparam("a"))
        )

    def freshness(self, visitor: str = "") -> Freshness:
        *state, merged_into, revision, lineage = self._fetch(self._freshness, (visitor,) * 3)[0]
        return Freshness(State(*state), merged_into or visitor, revision, lineage)

    def events(self, visitor: str) -> Sequence[Sequence[Any]]:
        return self._fetch(self._events, (visitor,))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()  # it is in autocommit mode, so not fit for the pool
            self._connection = None

    def _compile(self, query: Select[Any]) -> str:
        return str(query.compile(self._engine))

    def _fetch(self, sql: str, parameters: tuple[str, ...]) -> Sequence[Sequence[Any]]:
        was_connected = self._connection is not None
        try:
            cursor = (self._connection or self._connect()).cursor()
            cursor.execute(sql, parameters)
            return cursor.fetchall()
        except self._engine.dialect.loaded_dbapi.OperationalError as error:
            is_stale = was_connected and getattr(self._driver_connection(), "closed", False)
            self.close()
            if is_stale:  # the server may have restarted since the last request
                return self._fetch(sql, parameters)
            raise OperationalError(sql, None, error) from error

    def _driver_connection(self) -> Any:
        return self._connection and self._connection.dbapi_connection

    def _connect(self) -> PoolProxiedConnection:
        self._connection = connection = self._engine.raw_connection()
        self._engine.dialect.set_isolation_level(self._driver_connection(), "AUTOCOMMIT")
        connection.cursor().execute(_SET_UP[self._engine.dialect.name])
        return connection
