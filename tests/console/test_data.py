"""The console's routes, without a browser."""

import asyncio
import math
import os
import signal

import pytest

from serving import disk
from storage import activity
from storage.database import Database
from storage.values import now
from tests.backends.programs import descendants, wait_for
from tests.planted import group_of
from tests.servers.processes import serving
from tests.service import ids


def data(service, name, **parameters):
    return service.ok("GET", f"/console/data/{name}", **parameters)


def chosen(trial):
    return [choice["bundle"]["id"] for choice in trial["choices"]]


def test_the_shell_needs_no_key_and_allows_no_outside_or_inline_script(service):
    del service.headers["Authorization"]
    for path in ("/console", "/console/", "/console/static/main.js", "/console/static/index.html"):
        policy = service.get(path).raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy
    assert service.get("/console/static/nothing.js").json()["error"]["status"] == 404


def test_an_empty_service_has_an_answer_for_each_page(service):
    stored = data(service, "stored")
    assert (stored["events"], stored["model_age_seconds"], len(stored["days"])) == (0, None, 30)
    assert data(service, "traffic")["routes"] == data(service, "products") == []
    assert data(service, "users") == {"most_active": [], "latest": []}
    assert data(service, "user", user_id="ann")["choices"] == []
    assert data(service, "map", user_id="ann")["geometry"] is None


def test_traffic_counts_the_shops_requests_and_not_the_consoles(trained):
    for user in ("u0-0", "u0-1", "u0-2", "stranger"):
        trained.answer(user)
    trained.get("/users/u0-0/bundles?k=0")
    for name in ("user", "map"):
        data(trained, name, user_id="u0-0")
    trained.ok("POST", "/console/data/cart", {"items": ["i0-0"]})
    for path in ("/readyz", "/console", "/console/static/main.js", "/docs", "/nowhere"):
        trained.get(path)
    traffic = data(trained, "traffic")
    assert traffic["answers"] == {"model": 3, "popular": 1}
    assert [(r["route"], r["requests"], r["refused"]) for r in traffic["routes"]] == [
        ("GET /users/{user_id}/bundles", 5, 1)
    ]


def test_latency_is_the_bound_of_the_bucket_that_holds_the_quantile(service):
    for status, seconds in [(200, 0.002)] * 60 + [(200, 0.2)] * 38 + [(503, 99)] * 2:
        service.context.meters.requests("POST", "/interactions", status).observe(seconds)
    total = data(service, "traffic")["total"]
    assert (total["median_under"], total["p99_under"], total["failed"]) == (0.0025, None, 2)


def test_events_are_counted_on_the_day_they_happened_within_a_stated_bound(service, monkeypatch):
    def counts(stored):
        return [day["events"] for day in stored["days"] if day["events"]]

    instant = now()
    for bundle, days_ago, type_ in [("a", 100, "view"), ("b", 9, "view"), ("c", 5, "like")]:
        service.buy("ann", bundle, type=type_, timestamp=instant - days_ago * activity.DAY)
    service.buy("ann", "d", "e")
    stored = data(service, "stored")
    assert counts(stored) == [{"view": 1}, {"like": 1}, {"purchase": 2}]
    assert (stored["events"], stored["bundles"], stored["days_cover"]) == (5, 5, None)
    monkeypatch.setattr(activity, "RECENT_EVENTS", 3)
    stored = data(service, "stored")
    assert (counts(stored), stored["days_cover"]) == ([{"like": 1}, {"purchase": 2}], 3)


def test_suggested_users_are_the_busiest_and_the_latest_but_no_guest(service):
    for number in range(10):
        service.buy(f"user{number}", *(f"b{n}" for n in range(10 - number)))
    service.send_events({"session_id": "guest", "bundle_id": "b0"})
    assert data(service, "users") == {
        "most_active": ["user0", "user1", "user2", "user3"],
        "latest": ["user9", "user8", "user7", "user6"],
    }


def test_products_are_found_by_any_words_of_their_title_or_id(service):
    titles = {"a": "Green Tea Cup", "b": "Tea", "tea-c": "X", "d": "100% Éclair", "e": "Old Tea"}
    service.ok("PUT", "/items", [{"item_id": id_, "title": t} for id_, t in titles.items()])
    service.ok("PUT", "/bundles/set", {"title": "Tea Set"})
    service.ok("DELETE", "/items/e")
    for text, expected in {
        "tEA": ["b", "a", "tea-c", "set"],
        "cup green": ["a"],
        "%": ["d"],
        "éclair": ["d"],
        "_": [],
    }.items():
        assert [product["id"] for product in data(service, "products", text=text)] == expected
    assert service.get("/console/data/products", params={"text": "\0"}).status_code == 422


def test_trials_give_the_apis_own_lists_with_titles_and_reasons(trained, planted):
    trial = data(trained, "user", user_id="u3-0")
    assert chosen(trial) == trained.top("u3-0", k=10)
    own = {*planted.bundles["u3-0"], *planted.items["u3-0"]}
    assert {event["product"]["id"] for event in trial["history"]} == own
    best = trial["choices"][0]
    assert best["bundle"]["title"] == best["bundle"]["id"].upper()
    assert set() < {reason["id"] for reason in best["reasons"]} <= own

    cart = {"items": ["i5-1"], "k": 4}
    trial, answer = (
        trained.ok("POST", p, cart) for p in ("/console/data/cart", "/sessions/bundles")
    )
    assert chosen(trial) == ids(answer)
    assert [item["id"] for item in trial["choices"][0]["adds"]] == answer["bundles"][0]["adds"]


def test_the_map_follows_the_user_the_catalogue_and_the_model(trained, planted):
    def group_beside(spot, drawn):
        others = (b for b in drawn["bundles"] if b["bundle_id"] in planted.contents)
        gap = lambda b: math.dist((b["x"], b["y"]), (spot["x"], spot["y"]))  # noqa: E731
        return group_of(min(others, key=gap)["bundle_id"])

    assert data(trained, "map", user_id="ann")["user"] is None
    trained.buy("ann", "b7-0", "b7-1", "b7-2")
    trained.ok("PUT", "/bundles/new", {"items": planted.contents["b2-0"]})
    trained.ok("DELETE", "/bundles/b0-0")
    drawn = data(trained, "map", user_id="ann")
    by_id = {bundle["bundle_id"]: bundle for bundle in drawn["bundles"]}
    assert by_id.keys() == planted.contents.keys() - {"b0-0"} | {"new"}
    assert {id_ for id_ in by_id if by_id[id_]["in_history"]} == {"b7-0", "b7-1", "b7-2"}
    assert (group_beside(drawn["user"], drawn), group_beside(by_id["new"], drawn)) == (7, 2)
    assert drawn["geometry"] == "hyperbolic"


def test_a_model_with_no_points_has_no_map(service, planted):
    planted.store(service.database)
    assert service.train("popularity")["promoted"]
    assert data(service, "map", user_id="u0-0")["geometry"] is None


def test_a_users_bundles_are_on_the_map_even_if_few_are_drawn(trained, planted, monkeypatch):
    monkeypatch.setattr("serving.bundle_map.MAX_BUNDLES", 5)
    assert len(data(trained, "map")["bundles"]) == 5
    drawn = data(trained, "map", user_id="u3-0")
    assert {*planted.bundles["u3-0"], *trained.top("u3-0", k=10)} <= set(ids(drawn))


def test_queries_and_drawing_stay_off_the_event_loop(trained, monkeypatch):
    def off_the_loop(function):
        def checked(*arguments):
            with pytest.raises(RuntimeError, match="no running event loop"):
                asyncio.get_running_loop()
            calls.append(function.__name__)
            return function(*arguments)

        return checked

    calls = []
    trained.answer("u0-0")  # loads the model
    monkeypatch.setattr(Database, "read", off_the_loop(Database.read))
    monkeypatch.setattr(disk, "lay_out", off_the_loop(disk.lay_out))
    for name in ("stored", "users", "products", "map"):
        data(trained, name)
    for name in ("user", "map"):
        data(trained, name, user_id="u0-0")
    trained.ok("POST", "/console/data/cart", {"items": ["i0-0"]})
    assert (calls.count("lay_out"), calls.count("read") >= 5) == (1, True)


@pytest.mark.slow
def test_traffic_adds_up_over_the_processes_of_one_server(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed server leaves its metrics behind
    with serving("--no-worker", "--workers", 2) as (process, client):
        client.headers["connection"] = "close"
        for _ in range(20):
            client.get("/users/ann/bundles").raise_for_status()

        def reading():
            traffic = client.get("/console/data/traffic").json()
            return traffic["total"]["requests"] == 20 and traffic["started_at"] > "2000" and traffic

        before = wait_for(reading)
        for pid in descendants(process.pid):
            os.kill(pid, signal.SIGKILL)
        after = wait_for(reading)
    assert (after["answers"], after["started_at"]) == (before["answers"], before["started_at"])
