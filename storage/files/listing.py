"""What one command's files say of the catalogue, gathered before any of it is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from storage import products
from storage.files import history
from storage.files.catalogue_rows import Descriptions
from storage.products import Product, Status
from storage.records import Kind


@dataclass(frozen=True)
class Entry:
    """A change to one product."""

    fields: dict[str, Any] = field(default_factory=dict)
    status: Status = "listed"  # "seen" leaves the status of a product that exists
    unlisted: bool = False  # hidden because a file left it out, and so only until one lists it
    as_product: bool = False  # an item only because nothing said yet that it is a bundle

    def applied_to(self, kind: Kind, stored: Product | None) -> Product:
        if stored is None or self.status == "deleted":
            return Product(self.status, products.blank(kind, self.status).fields | self.fields)
        if stored.status == "deleted":
            return stored
        status = stored.status if self.status == "seen" else self.status
        return Product(status, stored.fields | self.fields)


class Listing:
    def __init__(self) -> None:
        self.entries: dict[Kind, dict[str, Entry]] = {"bundle": {}, "item": {}}

    def add(self, kind: Kind, descriptions: Descriptions, *, as_product: bool = False) -> None:
        entries = self.entries[kind]
        for id_, fields in descriptions.items():
            earlier = entries[id_].fields if id_ in entries else {}
            # An empty cell does not undo what a contents file of the same command says.
            kept = (
                {"items": earlier["items"]}
                if earlier.get("items") and not fields.get("items")
                else {}
            )
            entries[id_] = Entry(earlier | fields | kept, as_product=as_product)

    def add_products(self, connection: Connection, descriptions: Descriptions) -> None:
        """Add rows of either kind: a bundle is one that has items, here or anywhere else."""
        known = self.entries["bundle"].keys() | products.meaning_bundles(connection, descriptions)
        bundles = {
            id_: row for id_, row in descriptions.items() if row.get("items") or id_ in known
        }
        self.add("bundle", bundles)
        self.add(
            "item",
            {
                id_: {name: value for name, value in row.items() if name != "items"}
                for id_, row in descriptions.items()
                if id_ not in bundles
            },
            as_product=True,
        )

    def adopt_descriptions(self, connection: Connection) -> None:
        """A product that turns out to be a bundle keeps what an earlier file said of it."""
        entries = self.entries["bundle"]
        new = entries.keys() - products.meaning_bundles(connection, entries)
        for id_, item in products.load(
            connection, "item", history.taken_for_items(connection, new)
        ).items():
            if item.status == "listed":
                entries[id_] = replace(entries[id_], fields=item.fields | entries[id_].fields)

    def bundles_afterwards(self, connection: Connection) -> dict[str, Product]:
        bundles = dict(products.scan(connection, "bundle"))
        for id_, entry in self.entries["bundle"].items():
            bundles[id_] = entry.applied_to("bundle", bundles.get(id_))
        return bundles

    def left_out(self, connection: Connection, kind: Kind) -> dict[str, Entry]:
        """Entries that hide the products on sale which the files do not list."""
        listed = self.entries[kind]
        stored: Iterable[tuple[str, Product]] = products.scan(connection, kind) if listed else ()
        nested = self.entries["bundle"]  # a bundle inside another is that one's item too
        return {
            id_: Entry({"available": False}, "seen", unlisted=True)
            for id_, (status, fields) in stored
            if status in products.LIVE
            and fields["available"]
            and id_ not in listed
            and id_ not in nested
        }
