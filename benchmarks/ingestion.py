"""Times every write over HTTP, on one server process whose log starts with a million events.

python -m benchmarks.ingestion              # needs wrk
python -m benchmarks.ingestion --postgres   # also needs PostgreSQL's and Redis's programs
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeAlias

import httpx

from benchmarks import shop_data
from benchmarks.harness import KEY, hyperbundle, new_home, server
from benchmarks.shop_data import Shop
from benchmarks.stack import scaled_out

Request: TypeAlias = tuple[str, str, Any]  # method, path and body

_SCRIPT = Path(__file__).with_suffix(".lua")
_LOADS = {  # clients, events in a request, and their form
    "single events, 64 clients": (64, 1, "plain"),
    "batches of 1,000, 1 client": (1, 1000, "plain"),
    "batches of 1,000, 4 clients": (4, 1000, "plain"),
    "batches of 1,000 order lines, 4 clients": (4, 1000, "orders"),
}
_REPEATS = range(5)
_LONG_HISTORY = 10_000


def events_a_second(
    client: httpx.Client, shop: Shop, seconds: int, clients: int, size: int, form: str
) -> float:
    """Users are drawn evenly, which is the worst case for the log's index."""
    options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout", "30s", "-s", _SCRIPT]
    arguments = [shop.users, shop.bundles, size, f"{form}-{clients}-{size}-", form]
    command = ["wrk", *options, "-H", f"Authorization: Bearer {KEY}", client.base_url]
    output = subprocess.check_output(list(map(str, [*command, "--", *arguments])), text=True)
    rate = re.search(r"Requests/sec:\s+(\S+)", output)
    if not rate or "Non-2xx" in output or "Socket errors" in output:
        sys.exit(output)
    return float(rate[1]) * size


def median_milliseconds(client: httpx.Client, requests: Iterable[Request]) -> float:
    answers = (client.request(method, path, json=body) for method, path, body in requests)
    return statistics.median(a.raise_for_status().elapsed.total_seconds() for a in answers) * 1000


def catalogue_writes() -> dict[str, list[Request]]:
    contents = {"title": "A bundle", "items": [f"i{n}" for n in range(30)]}
    batches = [[f"{repeat}-{n}" for n in range(1000)] for repeat in _REPEATS]
    bundles = [[{"bundle_id": id_, **contents} for id_ in ids] for ids in batches]
    items = [[{"item_id": f"new{id_}", "title": "An item"} for id_ in ids] for ids in batches]
    stock = [[{"item_id": f"new{id_}", "available": False} for id_ in ids] for ids in batches]
    return {
        "PUT a bundle": [("PUT", f"/bundles/new{n}", contents) for n in _REPEATS],
        "PUT a bundle that has an item's id": [
            ("PUT", f"/bundles/i{100 + n}", contents) for n in _REPEATS
        ],
        "PATCH a bundle": [("PATCH", f"/bundles/new{n}", {"price": 5}) for n in _REPEATS],
        "DELETE a bundle": [("DELETE", f"/bundles/new{n}", None) for n in _REPEATS],
        "PUT 1,000 bundles of 30 items": [("PUT", "/bundles", batch) for batch in bundles],
        "PUT 1,000 items": [("PUT", "/items", batch) for batch in items],
        "PATCH 1,000 items": [("PATCH", "/items", batch) for batch in stock],
    }


def history_writes() -> Iterator[tuple[str, list[Request]]]:
    for size in (10, _LONG_HISTORY):
        users = [f"{size}-{repeat}" for repeat in _REPEATS]
        posts: list[Request] = [
            (
                "POST",
                "/interactions",
                [{"session_id": user, "item_id": f"i{n}", "event_id": n} for n in range(size)],
            )
            for user in users
        ]
        yield f"POST {size:,} events of one session", posts
        yield "POST them again", posts
        yield "merge them", [("POST", f"/users/{u}/merge", {"session_id": u}) for u in users]
        yield "GET a page of them", [("GET", f"/users/{u}/interactions", None) for u in users]
        yield "erase them", [("DELETE", f"/users/{user}", None) for user in users]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="PostgreSQL and Redis, not SQLite")
    parser.add_argument("--stored", type=int, default=1_000_000, help="events in the log at first")
    parser.add_argument("--seconds", type=int, default=6, help="of each load")
    arguments = parser.parse_args()
    shop = shop_data.generate(shop_data.scale_for(arguments.stored))
    stack = scaled_out() if arguments.postgres else nullcontext({})
    with stack as settings, new_home(**settings) as home:
        shop_data.write_events(shop, home / "events.csv")
        began = time.perf_counter()
        hyperbundle("import", home / "events.csv")
        print(f"import: {arguments.stored / (time.perf_counter() - began):,.0f} rows/s")
        with server() as client:
            for name, load in _LOADS.items():
                rate = events_a_second(client, shop, arguments.seconds, *load)
                print(f"{name}: {rate:,.0f} events/s")
            for name, requests in (*catalogue_writes().items(), *history_writes()):
                print(f"{name}: {median_milliseconds(client, requests):,.1f} ms")


if __name__ == "__main__":
    main()
