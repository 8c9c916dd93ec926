"""The examples in the API's description. Sent to the demo shop in the page's order, all succeed.

They replace and delete only what is named `example-…`.
"""

from typing import Any, NamedTuple


class Examples(NamedTuple):
    parameters: dict[str, Any] = {}  # noqa: RUF012
    bodies: dict[str, Any] = {}  # noqa: RUF012


_USER = {"user_id": "lena-1001"}
_VISITOR = {"user_id": "example-user"}
_BUNDLE, _ITEM, _OTHER_ITEM = "yoga-starter-kit", "yoga-cork-mat", "yoga-cork-blocks"
_CART = {"items": [_ITEM, _OTHER_ITEM], "k": 5}
_NEW = {
    "bundle": {"title": "Mat and Blocks", "items": [_ITEM, _OTHER_ITEM], "price": 39.0},
    "item": {"title": "Yoga Towel", "tags": ["yoga"], "price": 14.5},
}


def _catalogue(kind: str, existing: str) -> dict[str, Examples]:
    one, ids = {"id": f"example-{kind}"}, [f"example-{kind}-{number}" for number in (1, 2)]
    return {
        f"GET /{kind}s/{{id}}": Examples({"id": existing}),
        f"PUT /{kind}s/{{id}}": Examples(one, {f"A new {kind}": _NEW[kind]}),
        f"PATCH /{kind}s/{{id}}": Examples(
            one, {"A new price": {"price": 12.0}, "Off sale": {"available": False}}
        ),
        f"DELETE /{kind}s/{{id}}": Examples(one),
        f"PUT /{kind}s": Examples(
            bodies={"Two at once": [{f"{kind}_id": id_} | _NEW[kind] for id_ in ids]}
        ),
        f"PATCH /{kind}s": Examples(
            bodies={"New prices": [{f"{kind}_id": id_, "price": 12.0} for id_ in ids]}
        ),
        f"DELETE /{kind}s": Examples({"id": ids}),
    }


EXAMPLES = {
    "POST /interactions": Examples(
        bodies={
            "A purchase": _VISITOR | {"bundle_id": _BUNDLE, "order_id": "example-order-1"},
            "A guest's clicks, safe to send again": [
                {"session_id": "example-session", "item_id": item, "type": "view", "event_id": n}
                for n, item in (("click-1", _ITEM), ("click-2", _OTHER_ITEM))
            ],
            "A refund": _VISITOR
            | {"bundle_id": _BUNDLE, "order_id": "example-order-1", "type": "refund"},
        }
    ),
    "GET /users/{user_id}/bundles": Examples(_USER | {"k": 5, "explain": True}),
    "POST /sessions/bundles": Examples(
        bodies={
            "A guest's cart": _CART,
            "A user's cart, within a budget": _CART | _USER | {"max_price": 80},
        }
    ),
    "POST /sessions/items": Examples(bodies={"After two clicks": _CART}),
    "GET /bundles/{bundle_id}/similar": Examples({"bundle_id": _BUNDLE, "k": 5}),
    "GET /popular/bundles": Examples({"k": 5}),
    **_catalogue("bundle", _BUNDLE),
    **_catalogue("item", _ITEM),
    "GET /users/{user_id}/interactions": Examples(_USER | {"limit": 10}),
    "POST /users/{user_id}/merge": Examples(
        _VISITOR, {"At sign-in": {"session_id": "example-session"}}
    ),
    "DELETE /users/{user_id}": Examples({"user_id": "example-leaver"}),
    "GET /console/data/user": Examples(_USER),
    "GET /console/data/map": Examples(_USER),
    "GET /console/data/products": Examples({"text": "yoga"}),
    "POST /console/data/cart": Examples(bodies={"A guest's cart": _CART}),
}
