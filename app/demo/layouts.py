"""The demo shop as files, in our own column names."""

import csv
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from app.demo.products import Product
from app.demo.shop import Order, Shop
from storage.database import Database
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from storage.files.summary import Summary
from storage.values import to_datetime


def load_shop(database: Database, shop: Shop) -> Summary:
    """Store the shop, by the same path as anybody's files."""
    with tempfile.TemporaryDirectory() as folder:
        files = write_plain(shop, Path(folder))
        return import_paths(database, files, ImportOptions(infer_bundles=True))


def write_plain(shop: Shop, folder: Path) -> list[Path]:
    """Write products.csv and orders.csv, which need no option but `--infer-bundles`."""
    products = (
        product._asdict()
        | {
            "product_id": product.id,
            "tags": "|".join(product.tags),
            "items": "|".join(product.items),
        }
        for product in products_of(shop)
    )
    orders = (
        {
            "order_id": order.id,
            "user_id": order.customer,
            "product_id": product.id,
            "type": "refunded" if order.refunded else "purchase",
            "timestamp": to_datetime(order.timestamp).isoformat(),
        }
        for order in shop.orders
        for product in lines_of(shop, order)
    )
    columns = "product_id,title,tags,price,items,repeat_after_days,available"
    return [
        write_csv(folder / "products.csv", columns, products),
        write_csv(folder / "orders.csv", "order_id,user_id,product_id,type,timestamp", orders),
    ]


def products_of(shop: Shop) -> list[Product]:
    return [*shop.items.values(), *shop.bundles.values()]


def components_of(shop: Shop, bundle: Product) -> list[Product]:
    return [shop.items[id_] for id_ in bundle.items]


def lines_of(shop: Shop, order: Order) -> list[Product]:
    if order.bundle is None:
        return list(order.items)
    bundle = components_of(shop, order.bundle) if order.components_only else [order.bundle]
    return [*bundle, *order.items]


def write_csv(path: Path, header: str, rows: Iterable[Mapping[str, object]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header.split(","), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path
