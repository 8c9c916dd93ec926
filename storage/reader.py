"""The two queries that a recommendation makes, on a held connection.

They go straight to the driver: SQLAlchemy's work for each statement would cost as much as ranking.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.pool import PoolProxiedConnection

from storage import tables
from storage.database import Database
from storage.histories import HISTORY_COLUMNS
from storage.state import SELECT_STATE, State


class Freshness(NamedTuple):
    state: State
    visitor: str  # after any merge
    revision: int | None  # None if the visitor has no events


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
        self._freshness = self._compile(SELECT_STATE.add_columns(merged_into, revision))
        self._events = self._compile(
            select(*HISTORY_COLUMNS).where(tables.events.c.visitor == bindparam("a"))
        )

    def freshness(self, visitor: str = "") -> Freshness:
        *state, merged_into, revision = self._fetch(self._freshness, (visitor,) * 3)[0]
        return Freshness(State(*state), merged_into or visitor, revision)

    def events(self, visitor: str) -> Sequence[Sequence[Any]]:
        return self._fetch(self._events, (visitor,))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.invalidate()  # it is in autocommit mode, so not fit for the pool
            self._connection = None

    def _compile(self, query: Select[Any]) -> str:
        return str(query.compile(self._engine))

    def _fetch(self, sql: str, parameters: tuple[str, ...]) -> Sequence[Sequence[Any]]:
        dialect = self._engine.dialect
        try:
            if self._connection is None:
                self._connection = self._engine.raw_connection()
                assert self._connection.dbapi_connection is not None
                dialect.set_isolation_level(self._connection.dbapi_connection, "AUTOCOMMIT")
            cursor = self._connection.cursor()
            cursor.execute(sql, parameters)
            return cursor.fetchall()
        except dialect.loaded_dbapi.OperationalError as error:
            self.close()  # the next call connects again
            raise OperationalError(sql, None, error) from error
