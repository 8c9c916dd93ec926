"""Summaries of the end of the event log. Each reads a bounded stretch, however long the log is."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, case, func, literal_column, select

from storage import tables, visitors
from storage.state import read_state

DAY = 86_400_000
RECENT_EVENTS = 200_000
_EVENTS_FOR_SUGGESTIONS = 5000

_events = tables.events.c


class DayCount(NamedTuple):
    day: int  # since the epoch, in UTC
    type: str
    events: int


class ActiveUser(NamedTuple):
    user_id: str
    events: int
    last_position: int


def by_day(connection: Connection, first_day: int) -> list[DayCount]:
    """The last `RECENT_EVENTS` received, by when they happened, from this day on."""
    at = case(
        (_events.timestamp < _events.received_at, _events.timestamp), else_=_events.received_at
    )
    # PostgreSQL would not see that two bound parameters make the same grouping.
    day = at // literal_column(str(DAY), BigInteger)
    query = (
        select(day, _events.type, func.count())
        .where(_events.position > recent_start(connection), at >= first_day * DAY)
        .group_by(day, _events.type)
    )
    return [DayCount(*row) for row in connection.execute(query)]


def recent_start(connection: Connection) -> int:
    """The position of the last event that `by_day` leaves out; 0 if it reads them all."""
    return _position_before_last(connection, RECENT_EVENTS)


def active_users(connection: Connection) -> list[ActiveUser]:
    """The users behind the latest events, with how many of those are theirs."""
    start = _position_before_last(connection, _EVENTS_FOR_SUGGESTIONS)
    # Counted here, or SQLite would walk the whole index by visitor to spare itself a sort.
    query = select(_events.visitor, _events.position).where(_events.position > start)
    users: dict[str, ActiveUser] = {}
    for visitor, position in connection.execute(query.order_by(_events.position)):
        if (id_ := visitors.user_id(visitor)) is not None:
            users[id_] = ActiveUser(id_, users[id_].events + 1 if id_ in users else 1, position)
    return list(users.values())


def _position_before_last(connection: Connection, count: int) -> int:
    if read_state(connection).position <= count:
        return 0
    query = select(_events.position).order_by(_events.position.desc()).offset(count).limit(1)
    return connection.scalar(query) or 0
