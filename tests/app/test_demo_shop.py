from collections import Counter
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from app.demo import layouts
from app.demo.shop import generate_shop
from app.settings import load_settings
from storage import tables
from storage.values import now
from tests.app import shop_exports
from tests.app.orders import events_of
from tests.app.recipes import follow_recipe
from tests.storage.files.home import Home

END = 1_725_000_000_000


@pytest.fixture(scope="module")
def shop():
    # The span has no hour that occurs twice, which a time with no offset could not tell apart.
    return generate_shop(customers=400, days=200, end=END)


def assert_holds_the_shop(home, shop, user_id=str, order_id=str, resolution=1):
    for kind, products in {"item": shop.items, "bundle": shop.bundles}.items():
        stored = home.products(kind)
        assert stored.keys() == products.keys()
        for id_, product in products.items():
            expected = product._asdict() | {
                "tags": list(product.tags),
                "items": list(product.items),
            }
            fields = {"id": id_, "items": []} | stored[id_].fields
            assert {name: fields[name] for name in expected} == expected

    rows = home.rows(tables.events)
    components = {order_id(o.id): o.bundle.items for o in shop.orders if o.bundle}
    assert Counter(
        (row.visitor, row.order_id, row.kind, row.target, row.type, row.timestamp // resolution)
        for row in rows
        if row.target not in components.get(row.order_id, ())
    ) == Counter(
        (
            f"u{user_id(event.user_id)}" if event.user_id else f"sorder:{order_id(order.id)}",
            order_id(order.id),
            event.kind,
            event.target,
            event.type,
            event.timestamp // resolution,
        )
        for order in shop.orders
        for event in events_of(order)
    )


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def follow(platform):
        follow_recipe(platform)
        return Home(database, tmp_path)

    with closing(load_settings().open_database()) as database:
        yield follow


def test_the_plain_layout_loads(shop, database, tmp_path):
    layouts.load_shop(database, shop)
    assert_holds_the_shop(Home(database, tmp_path), shop)


def test_the_shopify_recipe(shop, follow, tmp_path):
    shop_exports.write_shopify(shop, tmp_path, ZoneInfo("America/Toronto"))
    assert_holds_the_shop(follow("Shopify"), shop, "{}@example.com".format, "#{}".format)


def test_the_woocommerce_recipe(shop, follow, tmp_path):
    shop_exports.write_woocommerce(shop, tmp_path, ZoneInfo("Europe/London"))
    numbers = {customer: number for number, customer in enumerate(shop.customers, 1)}
    assert_holds_the_shop(follow("WooCommerce"), shop, numbers.get, resolution=60_000)


def test_the_seed_decides_the_shop(shop):
    assert generate_shop(customers=400, days=200, end=END) == shop
    assert generate_shop(seed=1, customers=400, days=200, end=END).orders != shop.orders


def test_the_shop_has_a_real_shops_shape():
    shop = generate_shop(customers=1000)
    times = [order.timestamp for order in shop.orders]
    assert times == sorted(times)
    assert 0 <= now() - times[-1] < 2 * 86_400_000
    bought = Counter((o.customer, o.bundle) for o in shop.orders if o.bundle and o.customer)
    bundles = Counter(customer for customer, _ in bought)
    assert 0.7 < sum(bundles[customer] <= 1 for customer in shop.customers) / 1000 < 0.95
    assert {bool(bundle.repeat_after_days) for (_, bundle), n in bought.items() if n > 2} == {True}
    assert any(order.customer is None for order in shop.orders)
    assert any(order.components_only and order.refunded for order in shop.orders)
    assert sum(not item.available for item in shop.items.values()) == 1


@pytest.mark.parametrize(("drift", "stays"), [(0, True), (1, False)])
def test_drift_changes_the_themes_in_fashion(drift, stays):
    orders = generate_shop(customers=1500, drift=drift, end=END).orders
    early, late = (
        Counter((order.bundle or order.items[0]).tags[0] for order in part)
        for part in (orders[:400], orders[-400:])
    )
    favourite = early.most_common(1)[0][0]
    assert (late[favourite] > 0.6 * early[favourite]) == stays
