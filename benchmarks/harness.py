"""A throwaway home, and the `hyperbundle` command and other servers run against it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np

from training import accuracy
from training.dataset import Case
from training.evaluation import K

COMMAND = str(Path(sys.executable).with_name("hyperbundle"))
KEY = "benchmark-key"


@contextmanager
def new_home(**settings: str) -> Iterator[Path]:
    """Commands run inside this block use an empty home, and never train unasked."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as home:
        settings = {
            "home": home,
            "database_url": "",
            "model_store": "",
            "admin_key": KEY,
            "retrain_schedule": "off",
        } | settings
        os.environ.update(
            {f"HYPERBUNDLE_{name.upper()}": value for name, value in settings.items()}
        )
        try:
            yield Path(home)
        finally:
            os.environ.clear()
            os.environ.update(before)


def hyperbundle(*arguments: object) -> str:
    result = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stdout + result.stderr[-2000:])
    return result.stdout


@contextmanager
def server(*command: str) -> Iterator[httpx.Client]:
    """Start a command that takes `--port`; by default, the API."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    arguments = [*(command or (COMMAND, "serve", "--no-worker")), "--port", str(port)]
    process = subprocess.Popen(arguments, stderr=subprocess.DEVNULL)
    headers = {"Authorization": f"Bearer {KEY}"}
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120
        ) as client:
            while not _answers(client):
                if process.poll() is not None:
                    sys.exit(f"{arguments} ended with code {process.returncode}")
                time.sleep(0.02)
            yield client
    finally:
        process.terminate()
        process.wait()


def fetch_lists(client: httpx.Client, users: Iterable[str], **options: Any) -> list[list[str]]:
    answers = (
        client.get(f"/users/{quote(user, safe='')}/bundles", params=options) for user in users
    )
    return [
        [entry["bundle_id"] for entry in a.raise_for_status().json()["bundles"]] for a in answers
    ]


def figures(cases: Sequence[Case], lists: Sequence[Sequence[str]]) -> tuple[float, float]:
    """Recall@20 and NDCG@20, over the cases that have targets."""
    pairs = [(case, found) for case, found in zip(cases, lists, strict=True) if case.targets]
    hits = np.array(
        [[n < len(found) and found[n] in case.targets for n in range(K)] for case, found in pairs]
    )
    wanted = np.array([len(case.targets) for case, _ in pairs])
    return float(accuracy.recall(hits, wanted, K).mean()), float(
        accuracy.ndcg(hits, wanted, K).mean()
    )


def _answers(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        client.get("/readyz")
        return True
    return False
