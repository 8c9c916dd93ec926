"""Keys, ids and bad input."""

import json
from urllib.parse import quote

import pytest

from app.service.keyring import generate_first_keys, key_file
from storage import keys
from storage.state import read_state
from tests.service import CLIENT_KEY, bearer

GOOD = {"user_id": "ann", "bundle_id": "kit"}
JSON = {"Content-Type": "application/json"}
OPEN = {"/healthz", "/readyz"}
FOR_CLIENTS = {
    "GET /users/{user_id}/bundles",
    "POST /sessions/bundles",
    "POST /sessions/items",
    "GET /bundles/{bundle_id}/similar",
    "GET /popular/bundles",
    "GET /bundles/{id}",
    "GET /items/{id}",
    "POST /interactions",
}


def state(service):
    with service.database.read() as connection:
        return read_state(connection)


def test_every_route_needs_the_right_key(service):
    del service.headers["Authorization"]
    for path, operations in service.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            assert ("security" in operation) == (path not in OPEN)
            statuses = [
                service.request(method, path, content="{", headers=JSON | headers).status_code
                for headers in (
                    {},
                    bearer("wrong"),
                    bearer(""),
                    {"Authorization": CLIENT_KEY},
                    bearer(CLIENT_KEY),
                )
            ]
            assert statuses[:4] == [200 if path in OPEN else 401] * 4, path
            assert (statuses[4] == 403) == (
                path not in OPEN and f"{method.upper()} {path}" not in FOR_CLIENTS
            )


def test_a_key_works_and_stops_working_at_once(service):
    service.top("ann")
    with service.database.write() as connection:
        key, secret = keys.create(connection, "shop", "client")
    assert service.get("/users/ann/bundles", headers=bearer(secret)).status_code == 200
    with service.database.write() as connection:
        keys.revoke(connection, key.id)
    assert service.get("/users/ann/bundles", headers=bearer(secret)).status_code == 401


def test_first_keys_are_generated_once_for_the_owner_only(new_service):
    service = new_service(api_key=None, admin_key=None)
    assert service.get("/admin/models").status_code == 401
    files = generate_first_keys(service.database, service.settings)
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]
    assert generate_first_keys(service.database, service.settings) == []
    for role, status in (("client", 403), ("admin", 200)):
        secret = key_file(service.settings, role).read_text().strip()
        assert service.get("/admin/models", headers=bearer(secret)).status_code == status


def test_odd_ids_are_each_their_own(service):
    odd = [
        "a/b",
        "x/bundles",
        "a%2Fb",
        "用户",
        "a b",
        "a?b#c",
        " a",
        "a",
        "A",
        "007",
        "7",
        "a\nb",
        "é" * 256,
    ]
    for id_ in odd:
        assert service.ok("PUT", f"/bundles/{quote(id_, safe='')}", {})["bundle_id"] == id_
        service.buy(id_, id_)
    for id_ in odd:
        answer = service.answer(quote(id_, safe=""))
        assert answer["user_id"] == id_
        assert set(odd) - {entry["bundle_id"] for entry in answer["bundles"]} == {id_}


def test_an_integer_means_its_digits_and_an_instant_is_kept(service):
    instants = ["2020-10-05T14:00:00+02:00", 1_601_899_200, 1_601_899_200_000]
    big = 99999999999999999999
    service.send_events(*({"user_id": big, "item_id": 7, "timestamp": at} for at in instants))
    stored = service.ok("GET", f"/users/{big}/interactions")["interactions"]
    assert [(e["item_id"], e["timestamp"]) for e in stored] == [("7", "2020-10-05T12:00:00Z")] * 3


def test_one_object_or_an_array_and_a_retry(service):
    assert service.ok("POST", "/interactions", GOOD | {"event_id": 1}) == {
        "accepted": 1,
        "duplicates": 0,
    }
    assert service.send_events(*(GOOD | {"event_id": n} for n in (1, 2, 2))) == {
        "accepted": 1,
        "duplicates": 2,
    }
    assert service.send_events() == {"accepted": 0, "duplicates": 0}
    first = service.ok("GET", "/users/ann/interactions", limit=1)
    second = service.ok("GET", "/users/ann/interactions", limit=1, cursor=first["next_cursor"])
    assert [page["interactions"][0]["event_id"] for page in (first, second)] == ["2", "1"]
    assert "next_cursor" not in second


def batch(**bad):
    return json.dumps([GOOD, GOOD | bad])


BAD_REQUESTS = {
    "empty id": (
        "POST /interactions",
        batch(user_id=""),
        422,
        "body[1].user_id: must have 1 to 256",
    ),
    "long id": (
        "POST /interactions",
        batch(user_id="x" * 257),
        422,
        "body[1].user_id: must have 1 to 256",
    ),
    "float id": (
        "POST /interactions",
        batch(user_id=1.5),
        422,
        "body[1].user_id: must be text or an integer",
    ),
    "NUL": (
        "POST /interactions",
        batch(bundle_id="a\0"),
        422,
        "body[1].bundle_id: must not contain a NUL",
    ),
    "surrogate": ("POST /interactions", batch(user_id="\ud800"), 422, "not acceptable JSON"),
    "no user": (
        "POST /interactions",
        batch(user_id=None),
        422,
        "body[1]: needs a user_id or a session_id",
    ),
    "two products": (
        "POST /interactions",
        batch(item_id="pen"),
        422,
        "body[1]: needs exactly one of",
    ),
    "type": (
        "POST /interactions",
        batch(type="buy"),
        422,
        "body[1].type: Input should be 'purchase'",
    ),
    "typo": ("POST /interactions", batch(time=1), 422, "body[1].time: Extra inputs"),
    "date": ("POST /interactions", batch(timestamp="05/10/2020"), 422, "day and month"),
    "too many": ("POST /interactions", json.dumps([GOOD] * 10_001), 422, "at most 10000"),
    "no body": ("POST /interactions", "", 422, "body: Field required"),
    "not JSON": ("POST /interactions", "{", 422, "not acceptable JSON"),
    "deep": ("POST /interactions", "[" * 10_000 + "]" * 10_000, 422, "recursion limit"),
    "huge": ("POST /interactions", " " * (16 * 2**20 + 1), 413, "over the limit"),
    "NaN": ("PUT /bundles/kit", '{"price": NaN}', 422, "not acceptable JSON"),
    "infinite": ("PUT /bundles/kit", '{"price": 1e999}', 422, "body.price"),
    "negative": ("PUT /bundles/kit", '{"price": -1}', 422, "body.price"),
    "NUL in a title": (
        "PUT /items/pen",
        '{"title": "a\\u0000"}',
        422,
        "body.title: must not contain a NUL",
    ),
    "another id": ("PUT /bundles/kit", '{"bundle_id": "other"}', 422, "must be the id in the path"),
    "twice": ("PUT /bundles", '[{"bundle_id": 1}, {"bundle_id": "1"}]', 422, "appears twice"),
    "patch of nothing": ("PATCH /bundles", '[{"bundle_id": "x"}]', 404, "there is no bundle 'x'"),
    "delete of nothing": ("DELETE /items/x", "", 404, "there is no item 'x'"),
    "k too small": ("GET /users/ann/bundles?k=0", "", 422, "query.k"),
    "k too large": ("GET /users/ann/bundles?k=1001", "", 422, "query.k"),
    "NaN price": ("GET /users/ann/bundles?max_price=nan", "", 422, "query.max_price"),
    "unknown option": ("GET /users/ann/bundles?maxprice=1", "", 422, "query.maxprice"),
    "cursor": ("GET /users/ann/bundles?cursor=abcdefghijk", "", 422, "query.cursor"),
    "NUL in a path": ("GET /users/a%00/bundles", "", 422, "path.user_id: must not contain a NUL"),
    "not UTF-8": ("GET /users/%ff/bundles", "", 422, "path.user_id: must be percent-encoded UTF-8"),
    "merge": ("POST /users/ann/merge", "{}", 422, "exactly one of session_id and user_id"),
    "option of no route": ("DELETE /users/ann?dry_run=true", "", 422, "query.dry_run"),
    "job": ("GET /admin/jobs/7", "", 404, "there is no job '7'"),
    "route": ("GET /nothing", "", 404, "Not Found"),
}


def test_bad_input_names_its_cause_and_stores_nothing(service, subtests):
    before = state(service)
    for name, (line, body, status, message) in BAD_REQUESTS.items():
        with subtests.test(name):
            response = service.request(*line.split(), content=body, headers=JSON)
            error = response.json()["error"]
            assert (response.status_code, error["status"]) == (status, status)
            assert message in error["message"]
            assert state(service) == before


def test_a_body_of_unstated_length_is_cut_off(service):
    response = service.post(
        "/interactions", content=(b" " * 2**20 for _ in range(17)), headers=JSON
    )
    assert response.status_code == 413


def test_a_form_is_told_to_be_json(service):
    response = service.post("/interactions", data=GOOD)
    assert (response.status_code, "Content-Type" in response.text) == (415, True)


@pytest.mark.parametrize("kind", ["bundle", "item"])
def test_the_life_of_a_product(service, kind):
    path = f"/{kind}s/x"
    created = service.ok("PUT", path, {"title": "<b>=1</b>", "price": 5, "tags": ["a", "a"]})
    assert (created["title"], created["price"], created["tags"]) == ("<b>=1</b>", 5, ["a"])
    assert service.ok("PUT", path, created) == service.ok("GET", path) == created
    assert service.ok("PATCH", path, {"price": None}) == created | {"price": None}
    assert service.ok("PUT", path, {})["title"] is None
    assert (
        service.patch(
            f"/{kind}s", json=[{f"{kind}_id": id_, "price": 1} for id_ in "xy"]
        ).status_code
        == 404
    )
    assert service.ok("GET", path)["price"] is None
    assert service.ok("DELETE", f"/{kind}s", id=["x"]) == {"deleted": 1}
    service.send_events({"user_id": "ann", f"{kind}_id": "x"})
    assert (service.get(path).status_code, service.patch(path, json={}).status_code) == (404, 404)
    assert service.ok("PUT", path, {})["available"]


def test_signing_in_takes_over_the_session(trained):
    trained.send_events({"session_id": "s", "product_id": "b7-0"})
    assert trained.answer("ann")["source"] == "popular"
    assert [
        trained.ok("POST", "/users/ann/merge", {"session_id": "s"})["moved"] for _ in range(2)
    ] == [1, 0]
    assert all(bundle.startswith("b7-") and bundle != "b7-0" for bundle in trained.top("ann", k=5))
    trained.ok("POST", "/users/anna/merge", {"user_id": "ann"})
    assert trained.top("anna") == trained.top("ann")
    assert trained.ok("DELETE", "/users/anna") == {"erased": 1}
    assert trained.answer("ann")["source"] == "popular"


@pytest.mark.parametrize(
    "body", [{"user_id": "ann", "item_id": "pen"}, [{"user_id": "ann"}], {"user": 1}, [7], None]
)
def test_the_declared_events_route_answers_as_the_shortcut_does(service, monkeypatch, body):
    shortcut = service.post("/interactions", json=body)
    monkeypatch.setattr("app.api.interactions.PATH", "no path")
    declared = service.post("/interactions", json=body)
    assert (declared.status_code, declared.json()) == (shortcut.status_code, shortcut.json())
