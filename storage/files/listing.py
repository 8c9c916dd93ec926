"""What one command's files say of the catalogue, gathered before any of it is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from storage import products
from storage.files.catalogue_rows import Descriptions
from storage.products import Product, Status
from storage.records import Kind


@dataclass(frozen=True)
class Entry:
    """A change to one product."""

    fields: dict[str, Any] = field(default_factory=dict)
    status: Status = "listed"  # "seen" leaves the status of a product that exists
    unlisted: bool = False  # hidden because a file left it out, and so only until one lists it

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

    def add(self, kind: Kind, descriptions: Descriptions) -> None:
        entries = self.entries[kind]
        for id_, fields in descriptions.items():
            entries[id_] = Entry(entries[id_].fields | fields if id_ in entries else fields)

    def add_products(self, connection: Connection, descriptions: Descriptions) -> None:
        """Add rows of either kind: a bundle is one that has items, here or anywhere else."""
        known = self.entries["bundle"].keys() | products.existing(
            connection, "bundle", descriptions
        )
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
        )

    def bundles_afterwards(self, connection: Connection) -> dict[str, Product]:
        bundles = dict(products.scan(connection, "bundle"))
        for id_, entry in self.entries["bundle"].items():
            bundles[id_] = entry.applied_to("bundle", bundles.get(id_))
        return bundles

    def left_out(self, connection: Connection, kind: Kind) -> dict[str, Entry]:
        """Entries that hide the products on sale which the files do not list."""
        listed = self.entries[kind]
        stored: Iterable[tuple[str, Product]] = products.scan(connection, kind) if listed else ()
        return {
            id_: Entry({"available": False}, "seen", unlisted=True)
            for id_, (status, fields) in stored
            if status in products.LIVE and fields["available"] and id_ not in listed
        }
