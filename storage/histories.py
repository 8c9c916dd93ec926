"""Reads from the event log."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, func, select

from storage import tables, visitors

_events = tables.events.c
# In the order of `serving.history.Event`.
HISTORY_COLUMNS = (
    _events.position,
    _events.kind,
    _events.target,
    _events.type,
    _events.timestamp,
    _events.received_at,
    _events.order_id,
)


def by_visitor(
    connection: Connection, *, took_bundles_after: int | None = None
) -> Iterator[tuple[str, list[Sequence[Any]]]]:
    """Each visitor's events; or only those visitors' who have bundle events past a position."""
    query = select(_events.visitor, *HISTORY_COLUMNS).order_by(_events.visitor)
    if took_bundles_after is not None:
        recent = tables.events.alias().c
        active = select(recent.visitor).where(
            recent.position > took_bundles_after, recent.kind == "bundle"
        )
        query = query.where(_events.kind == "bundle", _events.visitor.in_(active))
    rows = connection.execute(query.execution_options(yield_per=20_000))
    for visitor, group in groupby(rows, lambda row: row[0]):
        yield visitor, [row[1:] for row in group]


def times_taken(connection: Connection, after: int) -> list[int | None]:
    """The timestamps of the bundle purchases and likes past a position."""
    query = select(_events.timestamp).where(
        _events.position > after, _events.kind == "bundle", _events.type.in_(("purchase", "like"))
    )
    return list(connection.scalars(query))


def count_after(connection: Connection, position: int) -> int:
    return connection.execute(select(func.count()).where(_events.position > position)).scalar_one()


def page_for_user(
    connection: Connection, user_id: str, before: int | None, limit: int
) -> Sequence[Any]:
    """A user's stored rows, newest first, from before a position."""
    visitor = visitors.owner(connection, visitors.of_user(user_id))
    query = select(tables.events).where(_events.visitor == visitor)
    if before is not None:
        query = query.where(_events.position < before)
    return connection.execute(query.order_by(_events.position.desc()).limit(limit)).all()


def credited(connection: Connection) -> dict[str, dict[str, int]]:
    """For each model version, how many events of each type named one of its answers."""
    query = (
        select(_events.credited_to, _events.type, func.count())
        .where(_events.credited_to.is_not(None))
        .group_by(_events.credited_to, _events.type)
    )
    counts: dict[str, dict[str, int]] = {}
    for answered_by, type_, count in connection.execute(query):
        counts.setdefault(answered_by, {})[type_] = count
    return counts
