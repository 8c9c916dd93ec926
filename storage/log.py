"""Writes to the event log."""

import hashlib
import random
from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from storage import products, request_ids, tables, visitors
from storage.database import chunks, insert_new, upsert
from storage.records import Event, Kind
from storage.state import advance, read_state
from storage.values import now

_events = tables.events.c
_Row = namedtuple("_Row", _events.keys())  # type: ignore[misc]
_keys = random.SystemRandom()


class Appended(NamedTuple):
    accepted: int
    duplicates: int
    erased: int  # dropped because their user was erased


def append(
    connection: Connection, events: Sequence[Event], import_id: int | None = None
) -> Appended:
    """Store the events that are new, and create the bundles and items that they name."""
    named = [_visitor_of(event) for event in events]
    gone = visitors.erased(connection, set(named))
    owners = visitors.merged_into(connection, set(named))
    kept = [
        (owners.get(visitor, visitor), event)
        for visitor, event in zip(named, events, strict=True)
        if visitor not in gone
    ]
    bundle_ids = _bundles_among_products(connection, [event for _, event in kept])
    start, received_at = read_state(connection).position, now()
    rows = [
        _to_row(position, visitor, event, event.target in bundle_ids, received_at, import_id)
        for position, (visitor, event) in enumerate(kept, start + 1)
    ]
    insert_new(connection, tables.events, _without_repeated_order_lines(connection, rows))
    accepted = _publish(connection, start)
    return Appended(accepted, len(kept) - accepted, len(events) - len(kept))


def remove(connection: Connection, condition: ColumnElement[bool]) -> list[Any]:
    """Take events out of the log, and return their rows in log order."""
    rows = connection.execute(delete(tables.events).where(condition).returning(*_events)).all()
    if not rows:
        return []
    advance(connection, "removals")
    c = tables.visitors.c
    revision = advance(connection, "position")
    for chunk in chunks({row.visitor for row in rows}):
        touched = c.visitor.in_(chunk)
        connection.execute(update(tables.visitors).where(touched).values(revision=revision))
        emptied = ~exists().where(_events.visitor == c.visitor)
        connection.execute(delete(tables.visitors).where(touched, emptied))
    return sorted(rows, key=lambda row: row.position)


def append_again(connection: Connection, condition: ColumnElement[bool]) -> int:
    """Store events anew, as today's merges and catalogue would have them; return how many.

    They get new positions, since no model has seen them in this form.
    """
    by_import: dict[int | None, list[Event]] = {}
    for row in remove(connection, condition):
        by_import.setdefault(row.import_id, []).append(to_event(row))
    return sum(append(connection, batch, source).accepted for source, batch in by_import.items())


def settle_again(connection: Connection, ids: Iterable[str]) -> None:
    """These ids became bundles or ceased to be: settle the `product_id` events that name them."""
    # A product that was ever taken for an item has an item row. Checking spares a scan of the log.
    voided = set(ids) - products.existing(connection, "bundle", ids)
    for chunk in chunks(voided | products.existing(connection, "item", ids)):
        append_again(connection, _events.as_product & _events.target.in_(chunk))


def note_products(connection: Connection, kind: Kind, ids: Iterable[str]) -> list[str]:
    """Create the products that do not exist yet, and return their ids."""
    distinct = dict.fromkeys(ids)
    known = products.existing(connection, kind, distinct)
    new = [id_ for id_ in distinct if id_ not in known]
    products.save(connection, kind, dict.fromkeys(new, products.blank(kind, "seen")))
    return new


def to_event(row: Any) -> Event:
    """The event that, appended, gives this row of the events table again."""
    return Event(
        user_id=visitors.user_id(row.visitor),
        kind="product" if row.as_product else row.kind,
        target=row.target,
        type=row.type,
        timestamp=row.timestamp,
        session_id=row.session_id,
        order_id=row.order_id,
        event_id=row.event_id,
        request_id=row.request_id,
        row_key=row.key if row.event_id is None and row.order_id is None else None,
        received_at=row.received_at,
    )


def key_of(*parts: object) -> int:
    """A stable 64-bit key. Keys are compared only within one visitor's events."""
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _visitor_of(event: Event) -> str:
    if event.user_id is not None:
        return visitors.of_user(event.user_id)
    assert event.session_id is not None
    return visitors.of_session(event.session_id)


def _bundles_among_products(connection: Connection, events: Sequence[Event]) -> set[str]:
    unsettled = {event.target for event in events if event.kind == "product"}
    return products.existing(connection, "bundle", unsettled)


def _to_row(
    position: int,
    visitor: str,
    event: Event,
    is_bundle: bool,
    received_at: int,
    import_id: int | None,
) -> Any:
    as_product = event.kind == "product"
    kind = ("bundle" if is_bundle else "item") if as_product else event.kind
    if event.event_id is not None:
        key = key_of("event", event.event_id)
    elif event.order_id is not None:
        key = key_of("order", event.order_id, kind, event.target, event.type)
    else:
        key = _keys.getrandbits(63) if event.row_key is None else event.row_key
    return _Row(  # type: ignore[call-arg]
        position,
        visitor,
        key,
        kind,
        event.target,
        event.type,
        event.timestamp,
        event.received_at or received_at,
        event.session_id,
        event.order_id,
        event.event_id,
        event.request_id,
        event.request_id and request_ids.answered_by(event.request_id),
        as_product,
        import_id,
    )


def _without_repeated_order_lines(connection: Connection, rows: list[Any]) -> list[Any]:
    """Drop an order line that is stored with an `event_id` and comes without, or the reverse.

    A webhook and an export differ in this way. The unique index catches all other duplicates.
    """
    line = (_events.visitor, _events.order_id, _events.kind, _events.target, _events.type)
    stored: set[tuple[Any, ...]] = set()
    for has_id in (True, False):
        buyers = {r.visitor for r in rows if r.order_id and (r.event_id is not None) != has_id}
        query = select(*line).where(
            _events.order_id.is_not(None),
            _events.event_id.is_not(None) if has_id else _events.event_id.is_(None),
        )
        for chunk in chunks(buyers):
            found = connection.execute(query.where(_events.visitor.in_(chunk)))
            stored.update((*columns, has_id) for columns in found)
    kept = []
    for row in rows:
        if row.order_id is not None:
            columns = (row.visitor, row.order_id, row.kind, row.target, row.type)
            if (*columns, row.event_id is None) in stored:
                continue
            stored.add((*columns, row.event_id is not None))
        kept.append(row)
    return kept


def _publish(connection: Connection, start: int) -> int:
    """Let readers know of the events stored after `start`, and return how many there are."""
    new = _events.position > start
    count, last = connection.execute(
        select(func.count(), func.max(_events.position)).where(new)
    ).one()
    if not count:
        return 0
    connection.execute(update(tables.state).values(position=last))
    query = select(_events.visitor, _events.kind, _events.target).where(new)
    rows = connection.execute(query.order_by(_events.position)).all()
    statement = upsert(connection, tables.visitors)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["visitor"], set_={"revision": last}),
        [{"visitor": visitor, "revision": last} for visitor in sorted({row[0] for row in rows})],
    )
    note_products(connection, "item", (id_ for _, kind, id_ in rows if kind == "item"))
    bundles = note_products(
        connection, "bundle", (id_ for _, kind, id_ in rows if kind == "bundle")
    )
    settle_again(connection, bundles)
    return int(count)
