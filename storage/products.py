"""The rows of the bundle and item tables. `storage.catalogue` has the rules for changing them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, Select, Table, func, select

from storage import tables
from storage.database import chunks, upsert
from storage.records import Kind
from storage.state import advance

# seen: only events name it. listed: the catalogue describes it. deleted: only a PUT brings it
# back. void: left by an undone import, and treated as if it had never been.
Status: TypeAlias = Literal["seen", "listed", "deleted", "void"]
LIVE: tuple[Status, ...] = ("seen", "listed")

TABLES: dict[Kind, Table] = {"bundle": tables.bundles, "item": tables.items}


class Product(NamedTuple):
    """A stored bundle or item. `fields` has the keys of `BundleFields` or `ItemFields`."""

    status: Status
    fields: dict[str, Any]


class BundleRow(NamedTuple):
    """What ranking needs to know of a bundle."""

    number: int
    id: str
    offered: bool
    items: list[str]
    tags: list[str]
    price: float | None
    repeat_after_days: float | None
    title: str | None


def blank(kind: Kind, status: Status) -> Product:
    fields: dict[str, Any] = dict.fromkeys(
        ("title", "description", "price", "url", "image_url", "repeat_after_days")
    )
    fields |= {"tags": [], "available": True}
    return Product(status, fields | {"items": []} if kind == "bundle" else fields)


def load(connection: Connection, kind: Kind, ids: Iterable[str]) -> dict[str, Product]:
    """The named products that exist, deleted ones included."""
    return {
        row.id: _to_product(kind, row)
        for chunk in chunks(ids)
        for row in connection.execute(_select(kind).where(TABLES[kind].c.id.in_(chunk)))
    }


def scan(connection: Connection, kind: Kind) -> Iterator[tuple[str, Product]]:
    """Every product, deleted ones included; bundles come in the order of their creation."""
    order = tables.bundles.c.number if kind == "bundle" else tables.items.c.id
    for row in connection.execute(_select(kind).order_by(order).execution_options(yield_per=5000)):
        yield row.id, _to_product(kind, row)


def existing(connection: Connection, kind: Kind, ids: Iterable[str]) -> set[str]:
    """Which of the ids name a product of this kind, deleted ones included."""
    table = TABLES[kind]
    query = select(table.c.id).where(table.c.status != "void")
    return {
        id_
        for chunk in chunks(ids)
        for id_ in connection.scalars(query.where(table.c.id.in_(chunk)))
    }


def deleted(connection: Connection, kind: Kind) -> set[str]:
    table = TABLES[kind]
    return set(connection.scalars(select(table.c.id).where(table.c.status == "deleted")))


def save(connection: Connection, kind: Kind, changed: Mapping[str, Product]) -> None:
    """Write whole rows, under a new catalogue revision."""
    if not changed:
        return
    # An item that only events name changes no ranking, so it need not empty every cache.
    merely_seen = blank(kind, "seen")
    unnoticed = kind == "item" and all(product == merely_seen for product in changed.values())
    quiet = unnoticed and not _any_row(connection, kind, changed)
    revision = 0 if quiet else advance(connection, "catalogue_revision")
    rows = [
        {"id": id_, "status": product.status, "revision": revision, **product.fields}
        for id_, product in changed.items()
    ]
    if kind == "bundle":
        numbers = _bundle_numbers(connection, changed)
        for row in rows:
            row |= {"number": numbers[row["id"]], "contents": row.pop("items")}
    statement = upsert(connection.dialect.name, TABLES[kind])
    replacement = {name: statement.excluded[name] for name in rows[0] if name != "id"}
    connection.execute(
        statement.on_conflict_do_update(index_elements=["id"], set_=replacement), rows
    )


def bundles_since(connection: Connection, revision: int) -> list[BundleRow]:
    c = tables.bundles.c
    query = select(
        c.number,
        c.id,
        c.status,
        c.available,
        c.contents,
        c.tags,
        c.price,
        c.repeat_after_days,
        c.title,
    ).where(c.revision > revision)
    return [
        BundleRow(number, id_, status in LIVE and available, *details)
        for number, id_, status, available, *details in connection.execute(query)
    ]


def stock_since(connection: Connection, revision: int) -> dict[str, bool]:
    """For each item that changed, whether a bundle that needs it can be offered."""
    c = tables.items.c
    rows = connection.execute(select(c.id, c.status, c.available).where(c.revision > revision))
    return {id_: available and status != "deleted" for id_, status, available in rows}


def _select(kind: Kind) -> Select[Any]:
    return select(TABLES[kind]).where(TABLES[kind].c.status != "void")


def _any_row(connection: Connection, kind: Kind, ids: Iterable[str]) -> bool:
    """Void rows count: a process may not yet have seen one become void."""
    column = TABLES[kind].c.id
    return any(connection.scalar(select(column).where(column.in_(c)).limit(1)) for c in chunks(ids))


def _to_product(kind: Kind, row: Row[Any]) -> Product:
    columns = row._mapping
    names = blank(kind, "seen").fields
    return Product(
        row.status, {name: columns["contents" if name == "items" else name] for name in names}
    )


def _bundle_numbers(connection: Connection, ids: Iterable[str]) -> dict[str, int]:
    c = tables.bundles.c
    numbers: dict[str, int] = {}
    for chunk in chunks(ids):
        numbers.update(connection.execute(select(c.id, c.number).where(c.id.in_(chunk))).all())
    first_free = connection.execute(select(func.coalesce(func.max(c.number) + 1, 0))).scalar_one()
    new = [id_ for id_ in ids if id_ not in numbers]
    return numbers | {id_: number for number, id_ in enumerate(new, first_free)}
