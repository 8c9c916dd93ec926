"""Writes to the event log."""

import hashlib
import random
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, compress, islice
from typing import Any, NamedTuple, TypeAlias

import orjson
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    case,
    delete,
    exists,
    null,
    select,
    true,
    update,
)

from storage import products, request_ids, tables, visitors
from storage.database import chunks, insert_new_columns, upsert
from storage.records import Event, Kind
from storage.state import advance
from storage.values import now

_events = tables.events.c
_Columns: TypeAlias = dict[str, Sequence[Any]]
_keys = random.SystemRandom()


def _is_known(kind: Kind) -> ColumnElement[bool]:
    c = products.TABLES[kind].c
    return (_events.kind == kind) & exists().where(c.id == _events.target, c.status != "void")


# Built once: for a single event, building a statement takes longer than running it.
_IS_NEW = _events.position > bindparam("start")
_BEFORE_APPENDING = select(
    tables.state.c.position, select(tables.tombstones).exists(), select(tables.merges).exists()
)
_UNKNOWN_TARGET = case((_is_known("bundle") | _is_known("item"), null()), else_=_events.target)
_NEW_EVENTS = (
    select(_events.position, _UNKNOWN_TARGET, _events.kind)
    .where(_IS_NEW)
    .order_by(_events.position)
)
_SET_POSITION = update(tables.state).values(position=bindparam("last"))


class Appended(NamedTuple):
    accepted: int
    duplicates: int
    erased: int  # dropped because their user was erased


def append(
    connection: Connection, events: Sequence[Event], import_id: int | None = None
) -> Appended:
    """Store the events that are new, and create the bundles and items that they name."""
    return append_batches(connection, [events], import_id)[0]


def append_batches(
    connection: Connection, batches: Sequence[Sequence[Event]], import_id: int | None = None
) -> list[Appended]:
    """`append` for each batch in turn, at little more than the cost of one."""
    events = list(chain.from_iterable(batches))
    owners = [
        visitors.of_session(_session_of(event))
        if event.user_id is None
        else visitors.of_user(event.user_id)
        for event in events
    ]
    start, any_erased, any_merged = connection.execute(_BEFORE_APPENDING).one()
    gone = visitors.erased(connection, set(owners)) if any_erased else set()
    is_present = [visitor not in gone for visitor in owners]
    if gone:
        events, owners = list(compress(events, is_present)), list(compress(owners, is_present))
    if any_merged and (merged := visitors.merged_into(connection, set(owners))):
        owners = [merged.get(visitor, visitor) for visitor in owners]
    stored: Sequence[int] = ()
    if events:
        columns = _to_columns(connection, owners, events)
        columns["position"] = range(start + 1, start + 1 + len(events))
        columns["import_id"] = [import_id] * len(events)
        insert_new_columns(
            connection, tables.events, _without_repeated_order_lines(connection, columns)
        )
        stored = _publish(connection, start)
        if import_id is None and len(stored) < len(events):
            _keep_through_undo(connection, columns)

    # Each batch has a run of positions, in which its duplicates left gaps.
    results, flags = [], iter(is_present)
    for batch in batches:
        kept = sum(islice(flags, len(batch)))
        accepted = bisect_right(stored, start + kept) - bisect_right(stored, start)
        results.append(Appended(accepted, kept - accepted, len(batch) - kept))
        start += kept
    return results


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
    if not distinct:
        return []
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
    digest = hashlib.blake2b(orjson.dumps(parts, default=str), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _session_of(event: Event) -> str:
    assert event.session_id is not None
    return event.session_id


def _to_columns(connection: Connection, owners: list[str], events: Sequence[Event]) -> _Columns:
    """Events as columns of their table, which are quicker to make and to bind than rows."""
    columns: _Columns = dict(zip(Event._fields, zip(*events, strict=True), strict=True))
    del columns["user_id"]
    as_product = [kind == "product" for kind in columns["kind"]]
    if any(as_product):
        unsettled = set(compress(columns["target"], as_product))
        bundles = products.existing(connection, "bundle", unsettled)
        columns["kind"] = [
            kind if kind != "product" else "bundle" if target in bundles else "item"
            for kind, target in zip(columns["kind"], columns["target"], strict=True)
        ]
    del columns["row_key"]
    received_at = now()
    return columns | {
        "visitor": owners,
        "key": list(map(_key, events, columns["kind"])),
        "received_at": [earlier or received_at for earlier in columns["received_at"]],
        "credited_to": [id_ and request_ids.answered_by(id_) for id_ in columns["request_id"]],
        "as_product": as_product,
    }


def _key(event: Event, kind: Kind) -> int:
    if event.event_id is not None:
        return key_of("event", event.event_id)
    if event.order_id is not None:
        return key_of("order", event.order_id, kind, event.target, event.type)
    return _keys.getrandbits(63) if event.row_key is None else event.row_key


def _without_repeated_order_lines(connection: Connection, columns: _Columns) -> _Columns:
    """Drop an order line that is stored with an `event_id` and comes without, or the reverse.

    A webhook and an export differ in this way. The unique index catches all other duplicates.
    """
    if not any(columns["order_id"]):
        return columns
    names = ("visitor", "order_id", "kind", "target", "type")
    has_ids = [id_ is not None for id_ in columns["event_id"]]
    buyers = set(compress(zip(columns["visitor"], has_ids, strict=True), columns["order_id"]))
    seen: dict[bool, set[tuple[Any, ...]]] = {True: set(), False: set()}  # by whether with an id
    for has_id, lines in seen.items():
        query = select(*_events[names]).where(
            _events.order_id.is_not(None),
            _events.event_id.is_not(None) if has_id else _events.event_id.is_(None),
        )
        for chunk in chunks(visitor for visitor, with_id in buyers if with_id != has_id):
            lines.update(map(tuple, connection.execute(query.where(_events.visitor.in_(chunk)))))
    if len(set(has_ids)) == 1 and not any(seen.values()):
        return columns
    keep = []
    for has_id, *line in zip(has_ids, *(columns[name] for name in names), strict=True):
        keep.append(line[1] is None or tuple(line) not in seen[not has_id])
        if keep[-1]:
            seen[has_id].add(tuple(line))
    return {name: list(compress(cells, keep)) for name, cells in columns.items()}


def _keep_through_undo(connection: Connection, columns: _Columns) -> None:
    """An imported event that the API has acknowledged as a duplicate is no longer the import's."""
    line = ("visitor", "order_id", "kind", "target", "type")
    keys = set(zip(columns["visitor"], columns["key"], strict=True))
    lines = set(zip(*(columns[name] for name in line), strict=True))
    query = select(_events.position, _events.key, *_events[line]).where(
        _events.import_id.is_not(None)
    )
    repeated = [
        row.position
        for chunk in chunks(set(columns["visitor"]))
        for row in connection.execute(query.where(_events.visitor.in_(chunk)))
        if (row.visitor, row.key) in keys or (row.order_id is not None and row[2:] in lines)
    ]
    for chunk in chunks(repeated):
        connection.execute(
            update(tables.events).where(_events.position.in_(chunk)).values(import_id=None)
        )


def _publish(connection: Connection, start: int) -> Sequence[int]:
    """Let readers know of the events stored after `start`, and return their positions."""
    rows = connection.execute(_NEW_EVENTS, {"start": start}).all()
    if not rows:
        return ()
    positions: list[int] = [row[0] for row in rows]
    connection.execute(_SET_POSITION, {"last": positions[-1]})
    bounds = {"start": start, "count": len(rows), "last": positions[-1]}
    connection.execute(_raise_revisions(connection.dialect.name), bounds)
    unknown = [row for row in rows if row[1] is not None]
    note_products(connection, "item", (id_ for _, id_, kind in unknown if kind == "item"))
    bundles = (id_ for _, id_, kind in unknown if kind == "bundle")
    if created := note_products(connection, "bundle", bundles):
        settle_again(connection, created)
    return positions


@cache
def _raise_revisions(dialect: str) -> Executable:
    last = bindparam("last", type_=BigInteger)
    revisions = select(_events.visitor, last).where(_IS_NEW)
    # SQLite would rather walk the whole index of visitors than sort, unless it is fenced off.
    distinct = select(revisions.limit(bindparam("count")).subquery()).where(true()).distinct()
    statement = upsert(dialect, tables.visitors).from_select(["visitor", "revision"], distinct)
    return statement.on_conflict_do_update(index_elements=["visitor"], set_={"revision": last})
