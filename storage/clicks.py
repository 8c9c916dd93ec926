"""Reads the item events whose order is known, which the session model learns from."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from storage import tables

_events = tables.events.c
_IS_CLICK = (
    _events.kind == "item",
    _events.type.in_(("view", "cart", "like", "purchase")),
    # The order of a file's rows says nothing, unless they are grouped in sessions.
    _events.timestamp.is_not(None) | _events.session_id.is_not(None) | _events.import_id.is_(None),
)


class Click(NamedTuple):
    at: int
    received_at: int
    item: str
    visitor: str
    session_id: str | None
    order_id: str | None


def has_at_least(connection: Connection, count: int) -> bool:
    """Whether that many are stored outside orders. It reads no more rows than it must."""
    query = select(_events.position).where(*_IS_CLICK, _events.order_id.is_(None))
    return connection.scalar(query.offset(count - 1).limit(1)) is not None


def latest(connection: Connection, count: int) -> Iterator[Click]:
    """The earliest first."""
    at = func.coalesce(_events.timestamp, _events.received_at).label("at")
    columns = _events.received_at, _events.target, _events.visitor, _events.session_id
    query = select(at, *columns, _events.order_id, _events.position).where(*_IS_CLICK)
    recent = query.order_by(at.desc(), _events.position.desc()).limit(count).subquery()
    in_order = select(*list(recent.c)[:-1]).order_by(recent.c.at, recent.c.position)
    return map(Click._make, connection.execute(in_order.execution_options(yield_per=20_000)))
