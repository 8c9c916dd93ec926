"""The demo shop from files to answers, and as a stream that retrains itself."""

import random
from zoneinfo import ZoneInfo

import pytest

from app.demo.layouts import load_shop
from app.demo.shop import generate_shop
from storage import log
from storage.records import Event
from storage.values import now
from tests.app.orders import events_of
from tests.app.recipes import follow_recipe
from tests.app.shop_exports import write_shopify, write_woocommerce
from training.candidate import IN_SERVICE
from training.schedule import Schedule

END = 1_780_000_000_000
DAY = 86_400_000


def test_the_model_beats_popularity_for_item_only_customers(service):
    load_shop(service.database, generate_shop(end=END))
    item_only = service.train()["metrics"]["gate"]["by_bundles_in_history"]["0"]
    assert item_only["users"] > 30
    assert item_only["candidate"]["ndcg@20"] > 2 * item_only["popularity"]["ndcg@20"]


@pytest.mark.parametrize("layout", ["Shopify", "WooCommerce"])
def test_a_platforms_export_gives_right_answers(service, layout, tmp_path, monkeypatch):
    shop = generate_shop(customers=600, end=END)
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", service.settings.prepare_database_url())
    monkeypatch.chdir(tmp_path)
    if layout == "Shopify":
        write_shopify(shop, tmp_path)
        user_ids = {customer: f"{customer}@example.com" for customer in shop.customers}
    else:
        write_woocommerce(shop, tmp_path, ZoneInfo("Europe/London"))
        user_ids = {customer: number for number, customer in enumerate(shop.customers, 1)}
    follow_recipe(layout)
    monkeypatch.setattr("app.service.recommender.now", lambda: END)
    assert service.train()["promoted"]
    sold_out = {id_ for id_, item in shop.items.items() if not item.available}
    on_sale = {id_ for id_, bundle in shop.bundles.items() if sold_out.isdisjoint(bundle.items)}
    assert on_sale < shop.bundles.keys()
    owned = {order.customer: set() for order in shop.orders if order.customer}
    for order in shop.orders:
        if order.customer and order.bundle and not order.refunded:
            days = order.bundle.repeat_after_days
            if days is None or order.timestamp + days * DAY > END:
                owned[order.customer].add(order.bundle.id)
    for customer, bundles in owned.items():
        assert set(service.top(user_ids[customer], k=1000)) == on_sale - bundles


def test_a_drifting_stream_promotes_successive_models_and_refuses_a_poisoned_one(
    service, monkeypatch
):
    shop = generate_shop(customers=8000, drift=1, end=END)
    service.ok(
        "PUT",
        "/bundles",
        [{"bundle_id": b.id, "items": list(b.items)} for b in shop.bundles.values()],
    )
    events = [event for order in shop.orders for event in events_of(order)]
    parts = [events[len(events) * n // 5 : len(events) * (n + 1) // 5] for n in range(5)]
    schedule, clock = Schedule("0 3 * * *", 0), [now()]
    monkeypatch.setattr(schedule, "due", lambda c: Schedule.due(schedule, c, clock[0]))
    worker = service.worker(schedule)

    def night_after(batch):
        with service.database.write() as connection:
            log.append(connection, batch)
        clock[0] += DAY
        worker.step()
        return service.ok("GET", "/admin/jobs")["jobs"][0]

    with service.database.write() as connection:
        log.append(connection, parts[0])
    service.train()  # sets a quick recipe for the scheduled jobs
    jobs = [night_after(part) for part in parts[1:4]]
    assert [(job["trigger"], job["promoted"]) for job in jobs] == [("schedule", True)] * 3
    assert all(IN_SERVICE in job["metrics"]["gate"] for job in jobs)
    assert night_after([])["job_id"] == jobs[-1]["job_id"]  # nothing changed, so nothing ran

    # Bots tie each product, over and over, to two unrelated ones.
    products = [*(("bundle", id_) for id_ in shop.bundles), *(("item", id_) for id_ in shop.items)]
    random.Random(0).shuffle(products)
    rings = [products[start : start + 3] for start in range(0, len(products), 3)]
    poison = [
        Event(f"bot-{ring[0]}-{n}", *product, timestamp=parts[4][0].timestamp - n)
        for ring in rings
        for n in range(700)
        for product in ring
    ]
    refused = night_after(poison + parts[4])
    assert not refused["promoted"], refused["reason"]
    assert f", worse than {IN_SERVICE}" in refused["reason"]
    assert service.answer("anyone")["model_version"] == jobs[-1]["model_version"]


def test_an_undated_refund_cancels_the_purchase_before_it(service):
    service.ok("PUT", "/bundles/refill", {"repeat_after_days": 30})
    service.buy("ann", "refill", timestamp=now() - 60 * DAY)
    with service.database.write() as connection:
        log.append(
            connection, [Event("ann", "bundle", "refill", "refund", received_at=now() - DAY)]
        )
    service.buy("ann", "refill")
    assert service.top("ann") == []
