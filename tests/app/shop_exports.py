"""The demo shop as Shopify and WooCommerce would export it."""

import json
from datetime import UTC

from app.demo.layouts import components_of, lines_of, products_of, write_csv
from storage.values import to_datetime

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


def write_shopify(shop, folder, zone=UTC):
    """A customer is known by the e-mail address `ID@example.com`."""
    return [
        write_csv(folder / "products_export.csv", _SHOPIFY_PRODUCTS, _shopify_products(shop)),
        write_csv(folder / "orders_export.csv", _SHOPIFY_ORDERS, _shopify_orders(shop, zone)),
    ]


def write_woocommerce(shop, folder, zone=UTC):
    """A customer is known by their place in `shop.customers`, from 1; times have no offset."""
    return [
        write_csv(folder / "products.csv", _WOOCOMMERCE_PRODUCTS, _woocommerce_products(shop)),
        write_csv(folder / "orders.csv", _WOOCOMMERCE_ORDERS, _woocommerce_orders(shop, zone)),
    ]


def _shopify_products(shop):
    for product in products_of(shop):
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


def _shopify_orders(shop, zone):
    for order in shop.orders:
        first_row_only = {"Financial Status": "refunded" if order.refunded else "paid"}
        for product in lines_of(shop, order):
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


def _woocommerce_products(shop):
    for number, product in enumerate(products_of(shop), 1):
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


def _woocommerce_orders(shop, zone):
    numbers = {customer: number for number, customer in enumerate(shop.customers, 1)}
    for order in shop.orders:
        bundle = [order.bundle, *components_of(shop, order.bundle)] if order.bundle else []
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


def _local_time(order, zone):
    return to_datetime(order.timestamp).astimezone(zone)
