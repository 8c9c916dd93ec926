"""Whose history an event belongs to: a user's or, for a guest, a session's.

Both are stored as one *visitor* text, with a prefix that keeps the two kinds of id apart.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, select

from storage import tables
from storage.bulk import among

_USER = "u"
_SESSION = "s"


def of_user(user_id: str) -> str:
    return _USER + user_id


def of_session(session_id: str) -> str:
    return _SESSION + session_id


def of_events(user_ids: Iterable[str | None], session_ids: Iterable[Any]) -> list[str]:
    """For each event, its user or, if it names none, its session."""
    return [
        _SESSION + session if user is None else _USER + user
        for user, session in zip(user_ids, session_ids, strict=True)
    ]


def user_id(visitor: str) -> str | None:
    """The user's id, or None for a session."""
    return visitor[1:] if visitor[0] == _USER else None


def session_id(visitor: str) -> str | None:
    return visitor[1:] if visitor[0] == _SESSION else None


def digest(visitor: str) -> str:
    """What a tombstone keeps in place of the id."""
    return hashlib.sha256(visitor.encode()).hexdigest()


def all_user_ids(connection: Connection) -> Iterator[str]:
    """Every user who has events."""
    column = tables.visitors.c.visitor
    query = select(column).order_by(column).execution_options(yield_per=10_000)
    return (visitor[1:] for visitor in connection.scalars(query) if visitor[0] == _USER)


def merged_into(connection: Connection, visitors: Iterable[str]) -> dict[str, str]:
    """For those visitors that were merged, the user who took them over."""
    c = tables.merges.c
    query = select(c.visitor, c.merged_into).where(among(c.visitor, visitors))
    return dict(connection.execute(query).all())


def owner(connection: Connection, visitor: str) -> str:
    """The user who took this visitor over, or else the visitor."""
    return merged_into(connection, [visitor]).get(visitor, visitor)


def erased(connection: Connection, visitors: Iterable[str]) -> set[str]:
    column = tables.tombstones.c.digest
    by_digest = {digest(visitor): visitor for visitor in visitors}
    found = connection.scalars(select(column).where(among(column, by_digest)))
    return set(map(by_digest.__getitem__, found))
