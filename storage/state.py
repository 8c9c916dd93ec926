"""The counters that tell readers whether what they hold is still current."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update

from storage import tables


class State(NamedTuple):
    position: int
    removals: int
    catalogue_revision: int
    keys_revision: int
    model_version: str | None
    pinned: bool


SELECT_STATE = select(*(tables.state.c[name] for name in State._fields))


def read_state(connection: Connection) -> State:
    return State(*connection.execute(SELECT_STATE).one())


def advance(connection: Connection, counter: str) -> int:
    """Raise one counter and return its new value."""
    column = tables.state.c[counter]
    statement = update(tables.state).values({counter: column + 1}).returning(column)
    return int(connection.execute(statement).scalar_one())
