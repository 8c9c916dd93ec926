import re

import pytest
from sqlalchemy import event

from app.api.recommendations import UserRecommendations
from serving.history import DAY
from storage.values import now
from tests.planted import group_of
from tests.service import ids


def groups(bundles):
    return {group_of(bundle) for bundle in bundles}


def cart(service, **body):
    return service.ok("POST", "/sessions/bundles", body)


def pages(service, user, between=lambda page: None, **options):
    seen, cursor = [], {}
    while True:
        answer = service.answer(user, **options, **cursor)
        seen += ids(answer)
        if answer["next_cursor"] is None:
            return seen
        cursor = {"cursor": answer["next_cursor"]}
        between(ids(answer))


def test_an_empty_database_and_then_the_popular_list(service):
    empty = service.answer("ann")
    assert (empty["bundles"], empty["source"], empty["model_version"]) == ([], "popular", None)
    assert cart(service, items=["pen"])["bundles"] == []
    service.buy("ann", "rare", "rare", "rare", "common")
    service.buy("bob", "common")
    assert service.top("cy") == ["common", "rare"]
    assert service.top("bob") == ["rare"]


def test_popularity_counts_recent_distinct_buyers(service):
    for user in ("a", "b", "c"):
        service.buy(user, "last-year", timestamp=now() - 365 * DAY)
        service.buy(user, "browsed", type="view")
    service.buy("a", "today")
    assert ids(service.ok("GET", "/popular/bundles")) == ["today", "last-year", "browsed"]
    service.buy("a", "today", type="refund")
    assert ids(service.ok("GET", "/popular/bundles"))[0] == "last-year"


def test_popularity_forgets_erased_buyers_and_counts_merged_ones_once(service, new_service):
    def shares(replica):
        return {
            e["bundle_id"]: round(e["score"], 3)
            for e in replica.ok("GET", "/popular/bundles")["bundles"]
        }

    for user in ("ann", "bob", "cy", "di"):
        service.buy(user, "a")
    service.send_events(*({"session_id": session, "bundle_id": "b"} for session in "xy"))
    assert service.train()["promoted"]
    assert shares(service) == {"a": 1, "b": 0.5}
    service.ok("POST", "/users/ann/merge", {"session_id": "x"})
    assert shares(service) == shares(new_service()) == {"a": 1, "b": 0.5}
    service.ok("DELETE", "/users/ann")
    assert shares(service) == shares(new_service()) == {"a": 1, "b": 0.333}


def test_a_large_backlog_is_counted_in_the_background(service, monkeypatch):
    monkeypatch.setattr("app.service.popularity._INLINE_EVENTS", 0)
    monkeypatch.setattr("app.service.popularity.PATIENCE_SECONDS", 60)
    service.buy("ann", "a")
    assert service.top("cy") == ["a"]
    service.send_events(*({"user_id": user, "bundle_id": "b"} for user in ("ann", "bob")))
    assert service.top("cy") == ["b", "a"]


def test_a_known_user_gets_their_own_group_best_first(trained, planted):
    answer = trained.answer("u5-1")
    assert (answer["user_id"], answer["source"], len(answer["bundles"])) == ("u5-1", "model", 20)
    scores = [entry["score"] for entry in answer["bundles"]]
    assert scores == sorted(scores, reverse=True)
    assert groups(ids(answer)[:4]) == {5}
    assert set(ids(answer)).isdisjoint(planted.bundles["u5-1"])
    assert answer["bundles"][0]["title"] == ids(answer)[0].upper()


def test_a_purchase_leaves_the_list_at_once_on_every_replica(trained, new_service):
    replica = new_service()
    for user in ("u5-1", "stranger"):
        favourite = replica.top(user)[0]
        trained.buy(user, favourite)
        assert favourite not in replica.top(user, k=1000)
        assert len(replica.top(user)) == 20
        assert favourite in replica.top(user, k=1000, include_purchased=True)


@pytest.mark.parametrize(
    "first", [{"bundle_id": "b7-0"}, {"item_id": "i7-0"}, {"item_id": "i7-0", "type": "view"}]
)
def test_a_new_users_first_event_personalises(trained, first):
    assert trained.answer("new")["source"] == "popular"
    trained.send_events({"user_id": "new"} | first)
    answer = trained.answer("new", k=3)
    assert (answer["source"], groups(ids(answer))) == ("model", {7})


def test_a_history_that_the_model_knows_nothing_of_gets_the_popular_list(trained):
    trained.send_events({"user_id": "new", "item_id": "never-seen"})
    assert trained.answer("new")["source"] == "popular"


def test_a_known_user_moves_with_their_history(trained, planted):
    def rank_of_group_9():
        return [group_of(bundle) for bundle in trained.top("u5-1", k=1000)].index(9)

    before = rank_of_group_9()
    trained.buy("u5-1", *planted.bundles["u5-1"], type="dislike")
    trained.buy("u5-1", "b9-0", "b9-1", "b9-2")
    trained.send_events(*({"user_id": "u5-1", "item_id": f"i9-{n}"} for n in range(10)))
    assert rank_of_group_9() < 3 < before


def test_a_new_bundle_competes_where_it_belongs_even_after_a_retraining(trained):
    trained.top("u2-0")
    trained.ok("PUT", "/bundles/fresh", {"items": ["i2-0", "i2-1", "i2-2", "unknown"]})
    trained.ok("PUT", "/bundles/mystery", {"items": ["unknown"]})
    for _ in range(2):
        assert "fresh" in trained.top("u2-0", k=8)
        assert sum("fresh" in trained.top(f"u{group}-0", k=4) for group in range(3, 12)) == 0
        assert "mystery" in trained.top("u2-0", k=1000)
        assert trained.train()["promoted"]


def test_a_short_historys_blend_does_not_sink_a_new_bundle(trained, planted):
    trained.ok("PUT", "/bundles/fresh", {"items": planted.contents["b2-0"]})
    trained.buy("ann", "b2-1")
    trained.top("ann")
    blends = trained.context.recommender.model.snapshot.manifest.calibration.blends
    blends[1] = blends[1]._replace(popularity=1, overlap=0)
    assert "fresh" in trained.top("ann", k=24)


def test_an_edited_bundle_follows_its_new_items_and_returns_with_its_old_ones(trained, planted):
    before = trained.answer("u8-0", k=1000)["bundles"]
    trained.ok("PATCH", "/bundles/b1-0", {"items": ["i8-0", "i8-1", "i8-2"]})
    assert "b1-0" in trained.top("u8-0", k=8)
    trained.ok("PATCH", "/bundles/b1-0", {"items": planted.contents["b1-0"]})
    assert trained.answer("u8-0", k=1000)["bundles"] == before


def test_filters_keep_the_order_and_still_fill_the_list(trained, planted):
    everything = trained.top("u0-0", k=1000)
    price = {b: trained.ok("GET", f"/bundles/{b}")["price"] for b in everything}
    for options, passes in [
        ({"tag": "group3"}, lambda b: group_of(b) == 3),
        ({"tag": ["group3", "group4"]}, lambda b: False),
        ({"contains": "i6-1"}, lambda b: "i6-1" in planted.contents[b]),
        ({"max_price": 11}, lambda b: price[b] <= 11),
        ({"exclude": [*everything[:2], "unknown"]}, lambda b: b not in everything[:2]),
    ]:
        assert trained.top("u0-0", k=5, **options) == list(filter(passes, everything))[:5]


@pytest.mark.parametrize("change", ["hide", "delete", "retag", "sell out", "delete an item"])
def test_every_route_follows_the_catalogue_while_caches_are_warm(trained, planted, change):
    trained.ok("PATCH", "/bundles", [{"bundle_id": b, "tags": ["all"]} for b in planted.contents])
    bundle = planted.held_out["u0-0"]
    item, other = planted.contents[bundle][0], planted.bundles["u0-0"][0]

    def lists(k):
        options = {"k": k, "tag": ["all"]}
        return [
            trained.top("u0-0", **options),
            trained.top("stranger", **options),
            ids(trained.ok("GET", "/popular/bundles", **options)),
            ids(trained.ok("GET", f"/bundles/{other}/similar", **options)),
            ids(cart(trained, items=[item], **options)),
        ]

    assert all(bundle in found for found in lists(1000))
    lists(20)
    trained.ok(
        *{
            "hide": ("PATCH", f"/bundles/{bundle}", {"available": False}),
            "delete": ("DELETE", f"/bundles/{bundle}"),
            "retag": ("PATCH", f"/bundles/{bundle}", {"tags": ["other"]}),
            "sell out": ("PATCH", f"/items/{item}", {"available": False}),
            "delete an item": ("DELETE", f"/items/{item}"),
        }[change]
    )
    trained.buy("latecomer", bundle)
    assert not any(bundle in found for found in lists(1000))
    assert [len(found) for found in lists(20)] == [20] * 5


def test_a_cached_list_expires_when_a_refill_falls_due(trained, monkeypatch):
    trained.ok("PATCH", "/bundles/b0-0", {"repeat_after_days": 30})
    trained.buy("ann", "b0-0")
    assert "b0-0" not in trained.top("ann")
    later = now() + 31 * DAY
    for module in ("app.api.user_lists", "app.service.recommender"):
        monkeypatch.setattr(f"{module}.now", lambda: later)
    assert "b0-0" in trained.top("ann")


def test_large_histories_and_narrow_filters(service):
    service.ok(
        "PUT",
        "/bundles",
        [{"bundle_id": n, "tags": ["rare"] * (n % 500 == 0)} for n in range(10_000)],
    )
    service.ok(
        "PUT",
        "/bundles",
        [{"bundle_id": n, "tags": ["rare"] * (n % 1000 == 0)} for n in range(10_000, 20_000)],
    )
    service.buy("whale", *range(5000))
    assert service.train(epochs=1)["status"] == "succeeded"
    assert len(service.top("whale")) == len(service.top("whale", tag="rare")) == 20
    assert all(int(bundle) >= 5000 for bundle in service.top("whale", k=1000))


def test_pages_repeat_nothing_across_events_and_model_swaps(trained):
    assert pages(trained, "u0-0", k=7) == trained.top("u0-0", k=1000)
    first, second = trained.answer("u0-0")["model_version"], trained.train(seed=5)["model_version"]
    swaps = iter([first, second] * 10)

    def disturb(page):
        trained.buy("u0-0", page[0])
        trained.ok("POST", f"/admin/models/{next(swaps)}/promote")

    seen = pages(trained, "u0-0", disturb, k=10)
    assert len(seen) == len(set(seen)) == 92


def test_paging_stops_at_a_depth_of_1000(service):
    service.ok("PUT", "/bundles", [{"bundle_id": n} for n in range(1500)])
    assert len(pages(service, "ann", k=250)) == 1000


@pytest.mark.parametrize("user", ["u0-0", "stranger"])
def test_diversity_thins_out_copies(trained, planted, user):
    copies = [f"copy{n}" for n in range(10)]
    trained.ok(
        "PUT", "/bundles", [{"bundle_id": c, "items": ["i0-0", "i0-1", "i0-2"]} for c in copies]
    )
    for buyer in range(30):
        trained.buy(f"fan{buyer}", *copies)
    plain, varied = (trained.top(user, k=15, diversity=d) for d in (0, 0.5))
    assert (len(varied), varied[0]) == (15, plain[0])
    assert len(set(plain) & set(copies)) == 10
    assert len(set(varied) & set(copies)) <= 1


def test_similar_bundles(trained):
    similar = ids(trained.ok("GET", "/bundles/b4-0/similar", k=7))
    assert sorted(similar) == [f"b4-{n}" for n in range(1, 8)]
    assert trained.get("/bundles/nothing/similar").status_code == 404


@pytest.mark.parametrize("has_model", [True, False])
def test_a_bundles_items_bring_it_up(service, planted, has_model):
    planted.store(service.database)
    if has_model:
        service.train()
    for items in list(planted.contents.values())[::5]:
        best = ids(cart(service, items=["unknown", *items], k=1))[0]
        assert set(planted.contents[best]) == set(items)
    assert len(cart(service, items=["unknown"])["bundles"]) == 20


def test_a_cart_answer_says_what_each_bundle_adds(trained, planted):
    owned, in_cart = planted.bundles["u3-0"], planted.held_out["u3-0"]
    answer = cart(trained, items=["i3-0"], bundles=[in_cart], user_id="u3-0", k=3)
    assert groups(ids(answer)) == {3}
    assert set(ids(answer)).isdisjoint([*owned, in_cart])
    had = {"i3-0", *planted.contents[in_cart]}
    for entry in answer["bundles"]:
        assert entry["adds"] == [i for i in planted.contents[entry["bundle_id"]] if i not in had]


def test_a_cart_brings_up_a_bundle_whose_items_are_all_new(trained):
    items = [f"new{n}" for n in range(5)]
    trained.ok("PUT", "/bundles/kit", {"items": items})
    assert ids(cart(trained, items=items[:4], user_id="u0-0", k=1)) == ["kit"]
    assert ids(cart(trained, items=[*items[:4], "i0-0"], k=1)) == ["kit"]
    assert trained.top("u0-0", k=1000)[-1] == "kit"


def test_a_draft_that_gets_its_items_after_training_is_placed_by_them(trained):
    trained.ok("PUT", "/bundles/draft", {"title": "Draft"})
    assert trained.train()["promoted"]
    items = {"items": ["i2-0", "i2-1", "i2-2"]}
    trained.ok("PUT", "/bundles", [{"bundle_id": id_} | items for id_ in ("draft", "twin")])
    scores = {e["bundle_id"]: e["score"] for e in trained.answer("u2-0", k=1000)["bundles"]}
    assert scores["draft"] == pytest.approx(scores["twin"], abs=1e-4)


def test_unknown_ids_do_not_change_a_carts_answer(trained):
    plain = cart(trained, items=["i3-0"])["bundles"]
    assert cart(trained, items=["i3-0", "x"], bundles=["x", "y", "z"])["bundles"] == plain


def test_an_explanation_is_what_the_score_would_lose(trained):
    history = ["b1-0", "b1-1", "b1-2", "b6-0", "b6-1"]
    trained.buy("mixed", *history)
    trained.send_events(*({"user_id": u, "item_id": "i1-0"} for u in ("mixed", "twin")))
    [entry] = trained.answer("mixed", k=1, explain=True)["bundles"]
    explanation = entry["explanation"]
    assert -sum(d**2 for d in explanation["distances"].values()) == pytest.approx(
        entry["score"], rel=1e-4
    )
    assert explanation["distances"].keys() == {"bundle", "item"}
    assert groups(reason["bundle_id"] for reason in explanation["bundles"]) == {1}
    assert [reason["item_id"] for reason in explanation["items"]] == ["i1-0"]
    strongest = explanation["bundles"][0]
    trained.buy("twin", *(b for b in history if b != strongest["bundle_id"]))
    twin = {e["bundle_id"]: e["score"] for e in trained.answer("twin", k=1000)["bundles"]}
    assert entry["score"] - twin[entry["bundle_id"]] == pytest.approx(
        strongest["contribution"], abs=1e-4
    )


def test_a_read_writes_nothing(trained):
    commits = []
    event.listen(trained.database.engine, "commit", commits.append)
    trained.top("u0-0"), trained.top("stranger"), cart(trained, items=["i0-0"])
    assert commits == []
    trained.buy("ann", "b0-0")
    assert len(commits) == 1


def test_the_declared_route_answers_as_the_shortcut_does(trained, monkeypatch):
    options = {"k": 5, "exclude": ["b0-0", "b0-1"], "max_price": 15, "explain": True}
    shortcut = trained.answer("u0-0", **options)
    monkeypatch.setattr("app.api.front_door._USER_BUNDLES", re.compile("no path"))
    trained.app.app.state.context.user_lists.forget_all()
    assert trained.answer("u0-0", **options) | {"request_id": ""} == shortcut | {"request_id": ""}
    assert UserRecommendations.model_validate(shortcut).model_dump(exclude_unset=True) == shortcut
