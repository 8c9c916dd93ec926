"""What the catalogue says of items, for a process that recommends them."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from storage import tables
from storage.products import LIVE


class ItemRow(NamedTuple):
    id: str
    offered: bool
    tags: list[str]
    price: float | None
    title: str | None


def items_since(connection: Connection, revision: int) -> Iterator[ItemRow]:
    c = tables.items.c
    query = select(c.id, c.status.in_(LIVE) & c.available, c.tags, c.price, c.title)
    return map(ItemRow._make, connection.execute(query.where(c.revision > revision).order_by(c.id)))
