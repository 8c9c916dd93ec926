"""Changes to the catalogue, and what they mean for the events already stored."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection

from storage import log, products
from storage.errors import NotFoundError
from storage.files import history
from storage.products import Product
from storage.records import Kind

Changes = Mapping[str, Mapping[str, Any]]


def get(connection: Connection, kind: Kind, id_: str) -> dict[str, Any]:
    return _require(connection, kind, [id_])[id_].fields


def put(connection: Connection, kind: Kind, descriptions: Changes) -> None:
    """Create or replace products. This alone brings a deleted one back."""
    empty = products.blank(kind, "listed").fields
    _describe(connection, kind, {id_: {**empty, **fields} for id_, fields in descriptions.items()})
    history.forget_unlisted(connection, kind, descriptions)


def patch(connection: Connection, kind: Kind, changes: Changes) -> None:
    """Change some fields of products that exist."""
    stored = _require(connection, kind, changes)
    _describe(connection, kind, {id_: {**stored[id_].fields, **changes[id_]} for id_ in changes})
    history.forget_unlisted(connection, kind, (i for i in changes if "available" in changes[i]))


def delete(connection: Connection, kind: Kind, ids: Iterable[str]) -> None:
    """Keep only the ids, so that a late event or an old file cannot bring the products back."""
    ids = list(ids)
    _refuse_missing(kind, ids, products.existing(connection, kind, ids))
    store(connection, kind, dict.fromkeys(ids, products.blank(kind, "deleted")))


def store(connection: Connection, kind: Kind, wanted: Mapping[str, Product]) -> int:
    """Make the rows as wanted, and return how many had to change."""
    stored = products.load(connection, kind, wanted)
    changed = {id_: product for id_, product in wanted.items() if product != stored.get(id_)}
    restated = [
        id_ for id_, new in changed.items() if id_ not in stored or stored[id_].status != new.status
    ]
    were_bundles = products.meaning_bundles(connection, restated)
    products.save(connection, kind, changed)
    if kind == "bundle":
        contents = (item for product in changed.values() for item in product.fields["items"])
        products.note(connection, "item", contents)
    log.settle_again(connection, were_bundles ^ products.meaning_bundles(connection, restated))
    return len(changed)


def _describe(connection: Connection, kind: Kind, fields: Mapping[str, dict[str, Any]]) -> None:
    store(connection, kind, {id_: Product("listed", fields[id_]) for id_ in fields})


def _require(connection: Connection, kind: Kind, ids: Iterable[str]) -> dict[str, Product]:
    stored = products.load(connection, kind, ids)
    live = {id_: product for id_, product in stored.items() if product.status in products.LIVE}
    _refuse_missing(kind, ids, set(live))
    return live


def _refuse_missing(kind: Kind, ids: Iterable[str], found: set[str]) -> None:
    for id_ in ids:
        if id_ not in found:
            raise NotFoundError(f"there is no {kind} {id_!r}")
