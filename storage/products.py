"""The rows of the bundle and item tables. `storage.catalogue` has the rules for changing them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import count, filterfalse
from typing import Any, Literal, NamedTuple, TypeAlias

import orjson
from sqlalchemy import JSON, Connection, Select, Table, bindparam, exists, func, select

from storage import tables
from storage.bulk import among, elements_of, insert_or_replace
from storage.records import Kind
from storage.state import advance

# seen: only events name it. listed: the catalogue describes it. deleted: only a PUT brings it
# back. void: left by an undone import, and treated as if it had never been.
Status: TypeAlias = Literal["seen", "listed", "deleted", "void"]
LIVE: tuple[Status, ...] = ("seen", "listed")

# Ids that need not be looked up again. That holds until someone else changes the catalogue.
Known: TypeAlias = Mapping[Kind, set[str]]

TABLES: dict[Kind, Table] = {"bundle": tables.bundles, "item": tables.items}

_COLUMN_NAMES = {"items": "contents"}  # where a field's name is not its column's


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
    return dict(_read(connection, kind, _select(kind).where(among(TABLES[kind].c.id, ids))))


def scan(connection: Connection, kind: Kind) -> Iterator[tuple[str, Product]]:
    """Every product, deleted ones included; bundles come in the order of their creation."""
    order = tables.bundles.c.number if kind == "bundle" else tables.items.c.id
    return _read(connection, kind, _select(kind).order_by(order).execution_options(yield_per=5000))


def missing(connection: Connection, kind: Kind, ids: Iterable[str]) -> set[str]:
    """Which of the ids name no product of this kind, not even a deleted one."""
    wanted = list(ids)
    return set(connection.scalars(_select_missing(kind), {"ids": wanted})) if wanted else set()


def existing(connection: Connection, kind: Kind, ids: Iterable[str]) -> set[str]:
    """Which of the ids name a product of this kind, deleted ones included."""
    c = TABLES[kind].c
    return set(connection.scalars(select(c.id).where(among(c.id, ids), c.status != "void")))


def meaning_bundles(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Which of the ids, as a `product_id`, mean a bundle.

    A bundle that only events name, perhaps by mistake, does not displace a described item.
    """
    bundle, item = tables.bundles.c, tables.items.c
    is_item = exists().where(item.id == bundle.id, item.status == "listed")
    is_meant = (bundle.status == "listed") | ((bundle.status != "void") & ~is_item)
    return set(connection.scalars(select(bundle.id).where(among(bundle.id, ids), is_meant)))


def note(
    connection: Connection, kind: Kind, ids: Iterable[str], known: Known | None = None
) -> list[str]:
    """Create the products that do not exist yet, and return their ids."""
    sure = set() if known is None else known[kind]
    doubtful = dict.fromkeys(filterfalse(sure.__contains__, ids))
    # Sorted ids are quicker to look up and to store, but bundles are numbered as they come.
    ordered = sorted(doubtful) if kind == "item" else doubtful
    new = list(filter(missing(connection, kind, ordered).__contains__, ordered))
    save(connection, kind, dict.fromkeys(new, blank(kind, "seen")))
    sure.update(doubtful)
    return new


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
    table, fields = TABLES[kind], [product.fields for product in changed.values()]
    columns: dict[str, list[Any]] = {
        "id": list(changed),
        "status": [product.status for product in changed.values()],
        "revision": [revision] * len(changed),
    }
    for name in merely_seen.fields:
        column, values = table.c[_COLUMN_NAMES.get(name, name)], [one[name] for one in fields]
        is_json = isinstance(column.type, JSON)
        columns[column.name] = list(map(_to_json, values)) if is_json else values
    if kind == "bundle":
        columns["number"] = _bundle_numbers(connection, columns["id"])
    insert_or_replace(connection, table, columns)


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


@cache
def _select(kind: Kind) -> Select[Any]:
    c = TABLES[kind].c
    fields = (c[_COLUMN_NAMES.get(name, name)] for name in blank(kind, "seen").fields)
    return select(c.id, c.status, *fields).where(c.status != "void")


@cache
def _select_missing(kind: Kind) -> Select[Any]:
    c, id_ = TABLES[kind].c, elements_of(bindparam("ids", type_=JSON)).c.value
    return select(id_).where(~exists().where(c.id == id_, c.status != "void"))


def _read(connection: Connection, kind: Kind, query: Select[Any]) -> Iterator[tuple[str, Product]]:
    names = list(blank(kind, "seen").fields)
    rows: Iterable[Sequence[Any]] = connection.execute(query)
    for id_, status, *values in rows:
        yield id_, Product(status, dict(zip(names, values, strict=True)))


def _to_json(values: list[str]) -> str:
    return orjson.dumps(values).decode() if values else "[]"


def _any_row(connection: Connection, kind: Kind, ids: Iterable[str]) -> bool:
    """Void rows count: a process may not yet have seen one become void."""
    column = TABLES[kind].c.id
    return bool(connection.scalar(select(func.count()).where(among(column, ids))))


def _bundle_numbers(connection: Connection, ids: list[str]) -> list[int]:
    c = tables.bundles.c
    numbers = dict(connection.execute(select(c.id, c.number).where(among(c.id, ids))).all())
    free = count(connection.execute(select(func.coalesce(func.max(c.number) + 1, 0))).scalar_one())
    return [numbers[id_] if id_ in numbers else next(free) for id_ in ids]
