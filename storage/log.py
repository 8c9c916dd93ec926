"""Writes to the event log."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, compress, islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, select, update

from storage import duplicates, products, request_ids, tables, visitors
from storage.bulk import Columns, among, insert_new, insert_or_replace, kept
from storage.database import chunks
from storage.products import Known
from storage.records import Event, EventRow
from storage.state import advance, read_state
from storage.values import now

_events = tables.events.c

# Built once: for a single event, building a statement takes longer than running it.
_BEFORE_APPENDING = select(
    tables.state.c.position, select(tables.tombstones).exists(), select(tables.merges).exists()
)
_POSITIONS_AFTER = select(_events.position).where(_events.position > bindparam("start"))
_SET_POSITION = update(tables.state).values(position=bindparam("last"))


class Appended(NamedTuple):
    accepted: int
    duplicates: int
    erased: int  # dropped because their user was erased


def append(
    connection: Connection,
    events: Sequence[EventRow],
    import_id: int | None = None,
    known: Known | None = None,
) -> Appended:
    """Store the events that are new, and create the bundles and items that they name."""
    return append_batches(connection, [events], import_id, known)[0]


def append_batches(
    connection: Connection,
    batches: Sequence[Sequence[EventRow]],
    import_id: int | None = None,
    known: Known | None = None,
) -> list[Appended]:
    """`append` for each batch in turn, at little more than the cost of one."""
    if not any(batches):
        return [Appended(0, 0, 0)] * len(batches)
    by_field = zip(*chain.from_iterable(batches), strict=True)
    fields: Columns = dict(zip(Event._fields, by_field, strict=True))
    owners = visitors.of_events(fields["user_id"], fields["session_id"])
    start, any_erased, any_merged = connection.execute(_BEFORE_APPENDING).one()
    is_present = [True] * len(owners)
    if any_erased and (gone := visitors.erased(connection, set(owners))):
        is_present = [visitor not in gone for visitor in owners]
        fields, owners = kept(fields, is_present), list(compress(owners, is_present))
    if any_merged and (merged := visitors.merged_into(connection, set(owners))):
        owners = [merged.get(visitor, visitor) for visitor in owners]
    columns = _to_columns(connection, {**fields, "visitor": owners}, start, import_id)
    new = _insert(connection, columns, start)
    stored = new["position"]
    if import_id is None and len(stored) < len(owners):
        duplicates.keep_through_undo(connection, columns)
    if stored:  # last, since a new bundle changes the keys of the events that name it
        _publish(connection, new, known)

    # Each batch has a run of positions, in which its duplicates left gaps.
    results, flags = [], iter(is_present)
    for batch in batches:
        present = sum(islice(flags, len(batch)))
        accepted = bisect_right(stored, start + present) - bisect_right(stored, start)
        results.append(Appended(accepted, present - accepted, len(batch) - present))
        start += present
    return results


def remove(connection: Connection, condition: ColumnElement[bool]) -> int:
    """Take events out of the log, and count them."""
    removal = delete(tables.events).where(condition).returning(_events.visitor)
    owners = connection.scalars(removal).all()
    if owners:
        advance(connection, "removals")
        revision = advance(connection, "position")
        touched = among(tables.visitors.c.visitor, set(owners))
        emptied = ~exists().where(_events.visitor == tables.visitors.c.visitor)
        connection.execute(delete(tables.visitors).where(touched, emptied))
        connection.execute(update(tables.visitors).where(touched).values(revision=revision))
    return len(owners)


def append_again(connection: Connection, condition: ColumnElement[bool]) -> int:
    """Store events anew, as today's merges and catalogue would have them; return how many.

    They get new positions, since no model has seen them in this form.
    """
    rows = connection.execute(select(tables.events).where(condition)).all()
    if not rows:
        return 0
    remove(connection, condition)
    by_import: dict[int | None, list[Event]] = {}
    for row in sorted(rows, key=lambda row: row.position):
        by_import.setdefault(row.import_id, []).append(to_event(row))
    return sum(append(connection, batch, source).accepted for source, batch in by_import.items())


def settle_again(connection: Connection, ids: Collection[str]) -> None:
    """These ids became bundles or ceased to be: settle the `product_id` events that name them."""
    # A product that was ever taken for an item has an item row.
    voided = products.missing(connection, "bundle", ids)
    for chunk in chunks({*voided, *products.existing(connection, "item", ids)}):
        blocks = range((read_state(connection).position >> tables.BLOCK_BITS) + 1)
        named = tables.event_block.in_(blocks) & _events.target.in_(chunk)
        append_again(connection, _events.as_product & named)


def to_event(row: Sequence[Any]) -> Event:
    """The event that, appended, gives this row of the events table again."""
    # By place, which is several times quicker than by name.
    _, visitor, key, kind, target, type_, timestamp, received_at, *ids, _, as_product, _ = row
    session_id, order_id, event_id, request_id = ids
    return Event(
        visitors.user_id(visitor),
        "product" if as_product else kind,
        target,
        type_,
        timestamp,
        session_id,
        order_id,
        event_id,
        request_id,
        key if event_id is None and order_id is None else None,
        received_at,
    )


def _to_columns(
    connection: Connection, fields: Columns, start: int, import_id: int | None
) -> Columns:
    """The fields of events as the columns of their table, with the positions after `start`."""
    count, received_at = len(fields["kind"]), now()
    as_product = [kind == "product" for kind in fields["kind"]]
    if any(as_product):
        unsettled = set(compress(fields["target"], as_product))
        bundles = products.meaning_bundles(connection, unsettled)
        kinds = [
            kind if kind != "product" else "bundle" if target in bundles else "item"
            for kind, target in zip(fields["kind"], fields["target"], strict=True)
        ]
        fields = {**fields, "kind": kinds}
    columns = {
        **fields,
        "position": range(start + 1, start + 1 + count),
        "key": duplicates.event_keys(fields),
        "received_at": [earlier or received_at for earlier in fields["received_at"]],
        "credited_to": [id_ and request_ids.answered_by(id_) for id_ in fields["request_id"]],
        "as_product": as_product,
        "import_id": [import_id] * count,
    }
    return {column.name: columns[column.name] for column in _events}


def _insert(connection: Connection, columns: Columns, start: int) -> Columns:
    """Insert the events that are new, and return them."""
    columns = duplicates.without_repeated_order_lines(connection, columns)
    count = insert_new(connection, tables.events, columns)
    if not count:
        return dict.fromkeys(columns, ())
    if count < len(columns["position"]):
        stored = set(connection.scalars(_POSITIONS_AFTER, {"start": start}))
        columns = kept(columns, [position in stored for position in columns["position"]])
    return columns


def _publish(connection: Connection, columns: Columns, known: Known | None) -> None:
    """Let readers know of new events, and create the products that they name."""
    last, owners = columns["position"][-1], list(dict.fromkeys(columns["visitor"]))
    connection.execute(_SET_POSITION, {"last": last})
    revisions: Columns = {"visitor": owners, "revision": [last] * len(owners)}
    insert_or_replace(connection, tables.visitors, revisions)
    products.note(connection, "item", _targets(columns, "item"), known)
    if created := products.note(connection, "bundle", _targets(columns, "bundle"), known):
        settle_again(connection, products.meaning_bundles(connection, created))


def _targets(columns: Columns, kind: str) -> Iterable[str]:
    return compress(columns["target"], [its == kind for its in columns["kind"]])
