"""Takes an import back: its events, its changes to the catalogue, and the products it made."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update

from storage import catalogue, log, products, tables
from storage.database import Database, chunks
from storage.errors import ConflictError, NotFoundError
from storage.files import history
from storage.files.history import Change
from storage.files.pacing import PRODUCTS_AT_A_TIME, PacedWriter
from storage.garbage import few_collections
from storage.products import Product
from storage.records import Kind
from storage.state import read_state
from storage.values import now

_events = tables.events.c
_EVENTS_AT_A_TIME = 50_000


class Undone(NamedTuple):
    events: int
    products: int
    later_imports: list[int]  # their files may have repeated some of the removed events


@few_collections()
def undo_import(database: Database, import_id: int) -> Undone:
    """If this is interrupted, it can be run again."""
    with database.read() as connection:
        records = {record.id: record for record in history.list_imports(connection)}
    if import_id not in records:
        raise NotFoundError(f"there is no import {import_id}; `import --list` shows them")
    if records[import_id].undone_at is not None:
        raise ConflictError(f"import {import_id} was already undone")
    writer = PacedWriter(database)
    events = _remove_events(database, writer, import_id)
    reverted = 0
    for kind in products.TABLES:  # bundles first: their contents and events keep items alive
        reverted += _revert_products(database, writer, import_id, kind)
        _void_unnamed(database, writer, kind)
    with writer.write() as connection:
        connection.execute(update(tables.imports).filter_by(id=import_id).values(undone_at=now()))
    later = [id_ for id_, record in records.items() if id_ > import_id and not record.undone_at]
    return Undone(events, reverted, later)


def _remove_events(database: Database, writer: PacedWriter, import_id: int) -> int:
    ours = _events.import_id == import_id
    query = select(_events.position).where(ours).order_by(_events.position).limit(1)
    removed = last = 0
    while True:
        with database.read() as connection:
            first = connection.scalar(query.where(_events.position > last))
        if first is None:
            return removed
        last = first + _EVENTS_AT_A_TIME - 1
        with writer.write() as connection:
            removed += log.remove(connection, ours & _events.position.between(first, last))


def _revert_products(database: Database, writer: PacedWriter, import_id: int, kind: Kind) -> int:
    with database.read() as connection:
        changes = history.changes_of(connection, import_id, kind)
    count = 0
    for ids in chunks(changes, PRODUCTS_AT_A_TIME):
        with writer.write() as connection:
            stored = products.load(connection, kind, ids)
            wanted = {id_: _reverted(kind, stored[id_], changes[id_]) for id_ in stored}
            count += catalogue.store(connection, kind, wanted)
    return count


def _reverted(kind: Kind, product: Product, change: Change) -> Product:
    """The product as it was, but for what has been changed again since."""
    if product.status != change.new_status and "deleted" in (product.status, change.new_status):
        return product
    untouched = [name for name, value in change.new.items() if product.fields[name] == value]
    fields = product.fields | {name: change.old[name] for name in untouched}
    described_since = fields | {"available": True} != products.blank(kind, "seen").fields
    if change.old_status == "seen" and described_since:
        return Product("listed", fields)
    return Product(change.old_status, fields)


def _void_unnamed(database: Database, writer: PacedWriter, kind: Kind) -> None:
    """A product that only events or contents named goes with the last of them."""
    table = products.TABLES[kind]
    merely_seen = select(table.c.id).where(table.c.status == "seen")
    with database.read() as connection:
        state = read_state(connection)
        unnamed = set(connection.scalars(merely_seen)) - _named(connection, kind, 0, -1)
    for ids in chunks(sorted(unnamed), PRODUCTS_AT_A_TIME):
        with writer.write() as connection:
            void = set(connection.scalars(merely_seen.where(table.c.id.in_(ids))))
            void -= _named(connection, kind, state.position, state.catalogue_revision)
            catalogue.store(connection, kind, dict.fromkeys(void, products.blank(kind, "void")))


def _named(connection: Connection, kind: Kind, position: int, revision: int) -> set[str]:
    """The ids that events and contents have named since that position and revision."""
    query = select(_events.target).where(_events.kind == kind, _events.position > position)
    if kind == "bundle":  # a `product_id` is a bundle only while something else says so
        return set(connection.scalars(query.where(~_events.as_product).distinct()))
    contents = (bundle.items for bundle in products.bundles_since(connection, revision))
    return set(connection.scalars(query.distinct())).union(*contents)
