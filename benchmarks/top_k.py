"""GET /users/{id}/bundles: its rate beside the ALS baseline's, and its latency through a swap.

Needs `wrk` on the PATH and the `bench` extra. One server process, SQLite, 16 connections.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path

import httpx
import numpy as np

from app.settings import load_settings
from benchmarks.harness import KEY, hyperbundle, server, trained_home
from benchmarks.steady_load import latencies, request
from storage import registry
from training.folder import read_folder

_SCRIPT = Path(__file__).with_suffix(".lua")
_WRITES = 0.05
_ROUND_SECONDS = 1  # short, so that a round can end before the users do
_MOST_WARM_UPS = 20
_SWAP_AT, _SWAP_SECONDS = 2, 14
_BASELINE, _MIXED, _UNCACHED = "ALS baseline", "warm, 5% writes", "no user repeated"


def rate(client: httpx.Client, home: Path, writes: float = 0, mode: str = "") -> float:
    """Requests a second, at full load."""
    options = ["-t1", "-c16", f"-d{_ROUND_SECONDS}s", "-H", f"Authorization: Bearer {KEY}"]
    script = ["-s", _SCRIPT, client.base_url, "--", home / "users", home / "bundles", writes, mode]
    output = subprocess.check_output(list(map(str, ["wrk", *options, *script])), text=True)
    found = re.search(r"Requests/sec:\s+(\S+)", output)
    if not found or "Non-2xx" in output or "Socket errors" in output:
        sys.exit(output)
    return float(found[1])


def warm_up(client: httpx.Client, home: Path, users: list[str]) -> None:
    """Until one round has asked for every user."""
    for _ in range(_MOST_WARM_UPS):
        if rate(client, home, mode="once") * _ROUND_SECONDS > len(users):
            return


def compare(
    peer: httpx.Client, ours: httpx.Client, home: Path, users: list[str], rounds: int
) -> dict[str, float]:
    """Median rates. The cases take turns, so that a change in the machine's speed hits them all."""
    rates = defaultdict(list)
    rate(peer, home)
    for number in range(rounds):
        rates[_BASELINE].append(rate(peer, home))
        ours.put("/items/benchmark", json={"price": number}).raise_for_status()  # empties the cache
        rates[_UNCACHED].append(rate(ours, home, mode="once"))
        if rates[_UNCACHED][-1] * _ROUND_SECONDS > len(users):
            sys.exit("the folder has too few users for a round without repeats")
        warm_up(ours, home, users)
        rates["warm, reads only"].append(rate(ours, home))
        rates[_MIXED].append(rate(ours, home, _WRITES))
    return {name: statistics.median(values) for name, values in rates.items()}


def through_a_swap(
    client: httpx.Client, users: list[str], bundles: list[str], load: float, *, by_hand: bool
) -> str:
    """The latency of reads, with 5% writes, as the route or a worker promotes another model."""
    draw, requests = random.Random(0), []
    for user in draw.choices(users, k=round(load * _SWAP_SECONDS)):
        event = json.dumps({"user_id": user, "bundle_id": draw.choice(bundles)})
        write = draw.random() < _WRITES
        requests.append(
            request("POST", "/interactions", event)
            if write
            else request("GET", f"/users/{user}/bundles")
        )
    before = client.get("/popular/bundles").json()["model_version"]
    versions = {model["version"] for model in client.get("/admin/models").json()["models"]}
    version = max(versions - {before})
    with closing(load_settings().open_database()) as database:

        def promote() -> None:
            with database.write() as connection:
                registry.promote(connection, version)

        if by_hand:
            requests[round(load * _SWAP_AT)] = request("POST", f"/admin/models/{version}/promote")
        else:
            threading.Timer(_SWAP_AT, promote).start()
        seconds = latencies(client.base_url.port, requests, load)
    assert client.get("/popular/bundles").json()["model_version"] == version
    reads = [s for s, sent in zip(seconds, requests, strict=True) if sent.startswith(b"GET")]
    median, p99, longest = 1000 * np.quantile(reads, [0.5, 0.99, 1])
    return f"median {median:.1f} ms, p99 {p99:.1f} ms, longest {longest:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the trained home")
    arguments = parser.parse_args()
    data = read_folder(arguments.folder).data
    users = random.Random(0).sample(data.users.ids, len(data.users))
    with trained_home(arguments.folder, arguments.keep) as home:
        if hyperbundle("models", "list").count("hypermlbr") < 2:
            hyperbundle("train", "--set", "epochs=9")
        (home / "users").write_text("\n".join(users))
        (home / "bundles").write_text("\n".join(data.bundles.ids))
        baseline = sys.executable, "-m", "benchmarks.als_baseline", str(arguments.folder)
        with server(*baseline) as peer, server() as ours:
            rates = compare(peer, ours, home, users, arguments.rounds)
            for name, value in rates.items():
                print(f"{name}: {value:,.0f} requests/s, {value / rates[_BASELINE]:.2f}x")
            for name, by_hand in product((_UNCACHED, _MIXED), (False, True)):
                warm_up(ours, home, users)
                load = rates[name] / 2
                figures = through_a_swap(ours, users, data.bundles.ids, load, by_hand=by_hand)
                swap = "by hand" if by_hand else "by a worker"
                print(f'a swap {swap} at half of "{name}", {load:,.0f} requests/s: {figures}')


if __name__ == "__main__":
    main()
