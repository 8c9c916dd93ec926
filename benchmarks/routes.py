"""The latency of each way to ask for a list, from one client. No cache helps any request."""

import argparse
import http.client
import json
import random
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlencode

import httpx
import numpy as np

from benchmarks.harness import KEY, server, trained_home
from benchmarks.stack import scaled_out
from training.dataset import Dataset
from training.folder import read_folder

_CALLS = 200
_BATCH = 10_000
_HEAVY_EVENTS = 10_000

# From a user to the path and the body of the request to time. It may make requests of its own.
Case: TypeAlias = Callable[[str], tuple[str, Any]]


def furnish(client: httpx.Client, data: Dataset) -> None:
    """Gives the bundles prices and tags, and adds a user with a long history."""
    draw = random.Random(0)
    patches = [
        {
            "bundle_id": id_,
            "price": draw.randrange(100),
            "tags": [f"tenth{n % 10}", f"rare{n % 1000}"],
        }
        for n, id_ in enumerate(data.bundles.ids)
    ]
    for start in range(0, len(patches), _BATCH):
        client.patch("/bundles", json=patches[start : start + _BATCH]).raise_for_status()
    events = [
        {"user_id": "heavy", "type": "view" if n % 2 else "purchase"}
        | (
            {"item_id": draw.choice(data.items.ids)}
            if n % 5
            else {"bundle_id": draw.choice(data.bundles.ids)}
        )
        for n in range(_HEAVY_EVENTS)
    ]
    client.post("/interactions", json=events).raise_for_status()


def cases(client: httpx.Client, data: Dataset) -> Iterator[tuple[str, Case]]:
    draw, bundles, items = random.Random(1), data.bundles.ids, data.items.ids

    def ask(user: str, **options: object) -> tuple[str, None]:
        return f"/users/{user}/bundles?{urlencode(options)}", None

    def second_page(user: str) -> tuple[str, None]:
        return ask(user, cursor=client.get(f"/users/{user}/bundles?k=19").json()["next_cursor"])

    def after_an_edit(user: str) -> tuple[str, None]:
        edit = {"items": draw.sample(items, 10)}
        client.patch(f"/bundles/{draw.choice(bundles)}", json=edit).raise_for_status()
        return ask(user)

    yield "top 20", ask
    yield "top 1,000", lambda user: ask(user, k=1000)
    yield "a tag on 10%", lambda user: ask(user, tag="tenth0")
    yield "a tag on 0.1%", lambda user: ask(user, tag="rare0")
    yield "contains", lambda user: ask(user, contains=draw.choice(items))
    yield "max_price", lambda user: ask(user, max_price=50)
    yield "explain", lambda user: ask(user, explain=True)
    yield "diversity", lambda user: ask(user, diversity=0.5)
    yield "second page", second_page
    yield "popular", lambda _: ("/popular/bundles", None)
    yield "similar", lambda _: (f"/bundles/{draw.choice(bundles)}/similar", None)
    yield "a cart of 5 items", lambda _: ("/sessions/bundles", {"items": draw.sample(items, 5)})
    yield "a user with 10,000 events", lambda user: ask("heavy", exclude=user)
    yield "first read after a bundle's edit", after_an_edit


def milliseconds(connection: http.client.HTTPConnection, path: str, body: Any) -> float:
    headers = {"Authorization": f"Bearer {KEY}"}
    method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
    start = time.perf_counter()
    connection.request(method, path, content, headers)
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        raise RuntimeError(answer)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--keep", type=Path, help="a folder that keeps the trained home")
    where.add_argument("--postgres", action="store_true", help="on PostgreSQL and Redis")
    arguments = parser.parse_args()
    data = read_folder(arguments.folder).data
    users = random.Random(0).sample(data.users.ids, min(_CALLS, len(data.users)))
    with (
        scaled_out() if arguments.postgres else nullcontext({}) as settings,
        trained_home(arguments.folder, arguments.keep, **settings),
        server() as client,
    ):
        furnish(client, data)
        client.get("/popular/bundles").raise_for_status()
        connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port)
        for name, case in cases(client, data):
            times = [milliseconds(connection, *case(user)) for user in users]
            print(
                f"{name}: median {np.median(times):.2f} ms, p99 {np.quantile(times, 0.99):.2f} ms"
            )


if __name__ == "__main__":
    main()
