"""Products as the console shows them."""

from collections.abc import Iterable

from pydantic import BaseModel
from sqlalchemy import Connection

from storage import products
from storage.records import Kind


class Product(BaseModel):
    kind: Kind
    id: str
    title: str | None = None
    price: float | None = None
    url: str | None = None


def describe(connection: Connection, kind: Kind, ids: Iterable[str]) -> dict[str, Product]:
    """By id, in the order given. One that the catalogue lacks has only its id."""
    ids = list(ids)
    stored = products.load(connection, kind, set(ids))
    return {
        id_: Product(kind=kind, id=id_, **(stored[id_].fields if id_ in stored else {}))
        for id_ in ids
    }
