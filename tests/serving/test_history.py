import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from serving.catalogue import Bundle, Catalogue
from serving.history import DAY, EDGE_WEIGHTS, Event, summarise
from storage.records import EVENT_TYPES

NOW = 1_800_000_000_000
CATALOGUE = Catalogue()
CATALOGUE.update(
    1, [Bundle(0, "kit", items=["pen", "ink"]), Bundle(1, "refill", repeat_after_days=30)], {}
)


def event(type_, target="kit", *, day=None, order=None, kind="bundle"):
    return Event(
        0, kind, target, type_, None if day is None else NOW + day * DAY, NOW + 999 * DAY, order
    )


def history(*events):
    return summarise([e._replace(position=n) for n, e in enumerate(events)], CATALOGUE)


def test_every_stored_type_has_a_meaning():
    assert {*EDGE_WEIGHTS, "dislike", "refund"} == set(EVENT_TYPES)


@pytest.mark.parametrize(
    ("types", "weight", "is_excluded"),
    [
        ("purchase", 1, True),
        ("purchase purchase", 1, True),
        ("like", 1, True),
        ("cart", 0.4, False),
        ("view view view view view view view view view view view view", 0.1, False),
        ("view purchase cart", 1, True),
        ("purchase dislike", None, True),
        ("dislike like", 1, True),
        ("purchase refund", None, False),
        ("refund purchase", None, False),
        ("view purchase refund", 0.1, False),
        ("purchase purchase refund", 1, True),
    ],
)
def test_the_table_of_event_types(types, weight, is_excluded):
    result = history(*map(event, types.split()))
    assert result.bundles.get("kit") == weight
    assert ("kit" in result.excluded(NOW)) == is_excluded


def test_views_of_many_bundles_weigh_less_than_one_purchase():
    edges = history(event("purchase"), *(event("view", f"b{n}") for n in range(500))).bundles
    assert sum(edges.values()) - edges["kit"] == pytest.approx(0.5)


def test_a_refund_cancels_its_own_order_only():
    first, second = event("purchase", order="1"), event("purchase", order="2")
    assert history(
        first, second, event("refund", order="1"), event("refund", order="1")
    ).bundles == {"kit": 1}
    assert history(first, event("refund", order="3")).bundles == {"kit": 1}
    assert history(first, second, event("refund"), event("refund", order="2")).bundles == {}


def test_a_refund_does_not_cancel_a_purchase_made_after_it():
    assert history(event("refund", day=1), event("purchase", day=2)).bundles == {"kit": 1}
    assert history(event("refund", day=2), event("purchase", day=1)).bundles == {}


def test_a_refill_comes_back_when_it_is_due():
    result = history(event("purchase", "refill", day=10), event("purchase", "refill", day=0))
    assert result.excluded(NOW + 39 * DAY) == {"refill"}
    assert result.next_change(NOW) == NOW + 40 * DAY
    assert result.excluded(NOW + 40 * DAY) == set()
    assert result.next_change(NOW + 40 * DAY) == math.inf


def test_include_purchased_does_not_bring_back_a_dislike():
    result = history(event("purchase"), event("dislike", "refill"))
    assert result.excluded(NOW, include_purchased=True) == {"refill"}


def test_a_bundles_components_are_not_item_purchases():
    lines = [event("purchase", item, order="1", kind="item") for item in ("pen", "ink", "pad")]
    assert history(event("purchase", order="1"), *lines).items == {"pad": 1}
    assert history(event("purchase", order="2"), *lines).items == {"pen": 1, "ink": 1, "pad": 1}


def test_a_vote_halves_every_30_days():
    votes = history(
        event("purchase", day=0), event("like", "refill", day=30), event("view", "x")
    ).votes()
    assert votes.keys() == {"kit", "refill"}
    assert votes["refill"] == pytest.approx(2 * votes["kit"])


@given(st.lists(st.sampled_from(EVENT_TYPES), max_size=8), st.randoms())
def test_dated_events_mean_the_same_in_any_order_of_arrival(types, random):
    events = [event(type_, day=day) for day, type_ in enumerate(types)]
    assert history(*random.sample(events, len(events))) == history(*events)
