"""What the demo invites its user to try. Each command works as pasted."""

import json
import shlex
from collections import Counter

from app.demo.shop import Shop
from app.service.keyring import key_file
from app.settings import Settings

_TEXT_MODELS = ("tsn", "dssm")


def greeting_for(shop: Shop, settings: Settings, address: str, model: str | None) -> str:
    client_key = shlex.quote(str(key_file(settings, "client")))
    admin_key = shlex.quote(str(key_file(settings, "admin")))
    [(customer, _)] = Counter(o.customer for o in shop.orders if o.customer).most_common(1)
    clicks = _body({"items": list(shop.items)[:2], "k": 5})
    paragraphs = [
        f"The console is at {address}/console. It asks for the admin key, which this prints:",
        f"cat {admin_key}",
        "Bundles for a customer:",
        f"{_curl(client_key)} '{address}/users/{customer}/bundles?k=5'",
        "The next items, and the bundles, for an anonymous visitor after two clicks. The worker\n"
        "is training the session model now; once it is done, the first says `source` is `session`:",
        f"{_curl(client_key)} {clicks} {address}/sessions/items",
        f"{_curl(client_key)} {clicks} {address}/sessions/bundles",
    ]
    if model in _TEXT_MODELS:
        bundle = _body({"title": "Espresso and coffee beans"})
        paragraphs += [
            "A new bundle is placed by its title alone. Add one, and see its neighbours:",
            f"{_curl(admin_key)} -X PUT {bundle} {address}/bundles/new",
            f"{_curl(client_key)} '{address}/bundles/new/similar?k=5'",
        ]
    paragraphs.append(f"The API's description is at {address}/docs. Ctrl-C stops the demo.")
    return "".join(f"\n{paragraph}\n" for paragraph in paragraphs)


def _curl(key_path: str) -> str:
    return f'curl -H "Authorization: Bearer $(cat {key_path})"'


def _body(document: object) -> str:
    return f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(document))}"
