"""Latency of the two session routes for a session of 20 items, one request at a time.

The time depends on the models' sizes and not on their weights, so the session model is untrained.
"""

import argparse
import random
import time
from contextlib import closing

import httpx
import numpy as np
import torch

from app.settings import MODELS_FOLDER, load_settings
from benchmarks.harness import hyperbundle, new_home, server
from serving import snapshot_files
from serving.sessions import SessionWeights
from storage import catalogue, log
from storage.records import Event
from training.sessions.examples import SessionData
from training.sessions.exporter import export
from training.sessions.settings import DEFAULT
from training.sessions.smdg import Smdg

_LENGTH = 20
_BUYERS = 500


def store_shop(items: list[str], bundles: int, draw: random.Random) -> None:
    contents = {f"b{number}": {"items": draw.sample(items, 8)} for number in range(bundles)}
    events = [
        Event(f"u{user}", kind, draw.choice(ids))
        for kind, ids in (("bundle", list(contents)), ("item", items))
        for user in list(range(_BUYERS)) * 2
    ]
    with closing(load_settings().open_database()) as database, database.write() as connection:
        catalogue.put(connection, "item", {item: {"title": item} for item in items})
        catalogue.put(connection, "bundle", contents)
        log.append(connection, events)


def untrained_model(items: list[str]) -> SessionWeights:
    data = SessionData.of([items], DEFAULT.window)
    return export(Smdg(data, DEFAULT, torch.device("cpu")), data.items, DEFAULT.window)


def milliseconds(client: httpx.Client, path: str, sessions: list[list[str]]) -> list[float]:
    times = []
    for session in sessions:
        started = time.perf_counter()
        client.post(path, json={"items": session}).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=43_097, help="Diginetica's, by default")
    parser.add_argument("--bundles", type=int, default=5000)
    parser.add_argument("--requests", type=int, default=2000)
    arguments, draw = parser.parse_args(), random.Random(0)
    items = [f"i{number}" for number in range(arguments.items)]
    sessions = [draw.sample(items, _LENGTH) for _ in range(arguments.requests)]
    with new_home() as home:
        store_shop(items, arguments.bundles, draw)
        hyperbundle("train", "--set=epochs=1", "--set=steps=1")
        [folder] = (home / MODELS_FOLDER).iterdir()
        manifest = snapshot_files.load(folder).manifest
        untrained_model(items).save(folder)
        snapshot_files.seal(folder, manifest.model_copy(update={"metrics": {"sessions": {}}}))
        with server() as client:
            first = client.post("/sessions/items", json={"items": sessions[0]})
            assert first.json()["source"] == "session", first.text
            print(f"the first request: {first.elapsed.total_seconds():.2f} s")
            for path in "/sessions/items", "/sessions/bundles":
                p50, p99 = np.percentile(milliseconds(client, path, sessions), [50, 99])
                print(f"{path}: p50 {p50:.1f} ms, p99 {p99:.1f} ms")


if __name__ == "__main__":
    main()
