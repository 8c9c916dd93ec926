"""A throwaway home, and the `hyperbundle` command and other servers run against it."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx
import numpy as np

from app.settings import forget_settings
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
        settings = {"home": home, "admin_key": KEY, "retrain_schedule": "off"} | settings
        forget_settings()
        os.environ.update(
            {f"HYPERBUNDLE_{name.upper()}": value for name, value in settings.items()}
        )
        try:
            yield Path(home)
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def trained_home(folder: Path, keep: Path | None = None, **settings: str) -> Iterator[Path]:
    """A new home with the folder's data and a model. `keep` holds a copy for later runs."""
    with new_home(**settings) as home:
        if keep and keep.exists():
            shutil.copytree(keep, home, dirs_exist_ok=True)
        else:
            hyperbundle("import", folder)
            hyperbundle("train", "--set", "epochs=8")  # the epochs do not change serving speed
            if keep:
                shutil.copytree(home, keep)
        yield home


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str
    processor_seconds: float


def cost_of(*command: object) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors, text=True)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(output + errors.read()[-2000:])
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(
        time.perf_counter() - start,
        usage.ru_maxrss * unit / 1e6,
        output,
        usage.ru_utime + usage.ru_stime,
    )


def hyperbundle(*arguments: object) -> str:
    return cost_of(COMMAND, *arguments).output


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
