"""The demo shop as files: in our own column names, and as Shopify and WooCommerce export them."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from app.demo.products import Product
from app.demo.shop import Order, Shop
from storage.database import Database
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from storage.files.summary import Summary
from storage.values import to_datetime

_Row = Mapping[str, object]

# The exports' own columns, less most of those about addresses, taxes and shipping.
_SHOPIFY_PRODUCTS = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Published,Option1 Name,"
    "Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,"
    "Image Src,Image Position,Components (product.metafields.custom.components),"
    "Refill days (product.metafields.custom.refill_days),Status"
)
_SHOPIFY_ORDERS = (
    "Name,Email,Financial Status,Paid at,Fulfillment Status,Currency,Subtotal,Total,Created at,"
    "Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name,Notes,Cancelled at,"
    "Refunded Amount,Vendor,Id,Tags,Source"
)
_WOOCOMMERCE_PRODUCTS = (
    "ID,Type,SKU,Name,Published,Short description,Description,In stock?,Stock,Sale price,"
    "Regular price,Categories,Tags,Images,Parent,Grouped products,Bundled Items (JSON-encoded),"
    "Meta: refill_days"
)
_WOOCOMMERCE_ORDERS = (
    "Order Number,Order Status,Order Date,Customer User ID,Customer Note,Email (Billing),Item #,"
    "SKU,Name,Quantity,Quantity (- Refund),Item Cost"
)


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
        for product in _products(shop)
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
        for product in _lines(shop, order)
    )
    columns = "product_id,title,tags,price,items,repeat_after_days,available"
    return [
        _write(folder / "products.csv", columns, products),
        _write(folder / "orders.csv", "order_id,user_id,product_id,type,timestamp", orders),
    ]


def write_shopify(shop: Shop, folder: Path, zone: tzinfo = UTC) -> list[Path]:
    """A customer is known by the e-mail address `ID@example.com`."""
    return [
        _write(folder / "products_export.csv", _SHOPIFY_PRODUCTS, _shopify_products(shop)),
        _write(folder / "orders_export.csv", _SHOPIFY_ORDERS, _shopify_orders(shop, zone)),
    ]


def write_woocommerce(shop: Shop, folder: Path, zone: tzinfo = UTC) -> list[Path]:
    """A customer is known by their place in `shop.customers`, from 1; times have no offset."""
    return [
        _write(folder / "products.csv", _WOOCOMMERCE_PRODUCTS, _woocommerce_products(shop)),
        _write(folder / "orders.csv", _WOOCOMMERCE_ORDERS, _woocommerce_orders(shop, zone)),
    ]


def _shopify_products(shop: Shop) -> Iterator[_Row]:
    for product in _products(shop):
        yield {
            "Handle": product.id,
            "Title": product.title,
            "Tags": ", ".join(product.tags),
            "Published": "true",
            "Option1 Name": "Title",
            "Option1 Value": "Default Title",
            "Variant SKU": product.id,
            "Variant Inventory Tracker": "shopify",
            "Variant Inventory Qty": 40 if product.available else 0,
            "Variant Price": f"{product.price:.2f}",
            "Components (product.metafields.custom.components)": "; ".join(product.items),
            "Refill days (product.metafields.custom.refill_days)": product.repeat_after_days,
            "Status": "active",
        }
        picture = f"https://shop.example/{product.id}-2.jpg"
        yield {"Handle": product.id, "Image Src": picture, "Image Position": 2}


def _shopify_orders(shop: Shop, zone: tzinfo) -> Iterator[_Row]:
    for order in shop.orders:
        first_row_only = {"Financial Status": "refunded" if order.refunded else "paid"}
        for product in _lines(shop, order):
            yield {
                "Name": f"#{order.id}",
                "Email": order.customer and f"{order.customer}@example.com",
                "Created at": f"{_local_time(order, zone):%Y-%m-%d %H:%M:%S %z}",
                "Lineitem quantity": 1,
                "Lineitem name": product.title,
                "Lineitem price": f"{product.price:.2f}",
                "Lineitem sku": product.id,
                **first_row_only,
            }
            first_row_only = {}


def _woocommerce_products(shop: Shop) -> Iterator[_Row]:
    for number, product in enumerate(_products(shop), 1):
        contents = [{"product_id": id_, "menu_order": n} for n, id_ in enumerate(product.items)]
        yield {
            "ID": number,
            "Type": "bundle" if contents else "simple",
            "SKU": product.id,
            "Name": product.title,
            "Published": 1,
            "In stock?": int(product.available),
            "Regular price": product.price,
            "Tags": ", ".join(product.tags),
            "Bundled Items (JSON-encoded)": json.dumps(contents) if contents else "",
            "Meta: refill_days": product.repeat_after_days,
        }


def _woocommerce_orders(shop: Shop, zone: tzinfo) -> Iterator[_Row]:
    numbers = {customer: number for number, customer in enumerate(shop.customers, 1)}
    for order in shop.orders:
        bundle = [order.bundle, *_components(shop, order.bundle)] if order.bundle else []
        for number, product in enumerate([*bundle, *order.items], 1):
            yield {
                "Order Number": order.id,
                "Order Status": "Refunded" if order.refunded else "Completed",
                "Order Date": f"{_local_time(order, zone):%Y-%m-%d %H:%M}",
                "Customer User ID": numbers[order.customer] if order.customer else 0,
                "Item #": number,
                "SKU": product.id,
                "Name": product.title,
                "Quantity": 1,
                "Quantity (- Refund)": int(not order.refunded),
                "Item Cost": product.price,
            }


def _local_time(order: Order, zone: tzinfo) -> datetime:
    return to_datetime(order.timestamp).astimezone(zone)


def _products(shop: Shop) -> list[Product]:
    return [*shop.items.values(), *shop.bundles.values()]


def _components(shop: Shop, bundle: Product) -> list[Product]:
    return [shop.items[id_] for id_ in bundle.items]


def _lines(shop: Shop, order: Order) -> list[Product]:
    if order.bundle is None:
        return list(order.items)
    bundle = _components(shop, order.bundle) if order.components_only else [order.bundle]
    return [*bundle, *order.items]


def _write(path: Path, header: str, rows: Iterable[_Row]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header.split(","), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path
