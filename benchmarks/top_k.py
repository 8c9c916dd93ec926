"""Requests a second of GET /users/{id}/bundles, beside the ALS baseline.

Needs `wrk` on the PATH and the `bench` extra. One server process, SQLite, 16 connections.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import httpx

from benchmarks.harness import KEY, hyperbundle, new_home, server
from training.folder import read_folder

_SCRIPT = Path(__file__).with_suffix(".lua")


def load(
    client: httpx.Client, home: Path, seconds: int, writes: float = 0, mode: str = ""
) -> tuple[float, str]:
    """Requests a second, and the 99th percentile of latency at that full load."""
    options = [
        "-t1",
        "-c16",
        f"-d{seconds}s",
        "--latency",
        "-s",
        _SCRIPT,
        "-H",
        f"Authorization: Bearer {KEY}",
    ]
    command = [
        "wrk",
        *options,
        client.base_url,
        "--",
        home / "users",
        home / "bundles",
        writes,
        mode,
    ]
    output = subprocess.check_output(list(map(str, command)), text=True)
    rate, p99 = (
        re.search(pattern, output) for pattern in (r"Requests/sec:\s+(\S+)", r"99%\s+(\S+)")
    )
    if not rate or not p99 or "Non-2xx" in output or "Socket errors" in output:
        sys.exit(output)
    return float(rate[1]), p99[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=10)
    arguments = parser.parse_args()
    data, seconds = read_folder(arguments.folder).data, arguments.seconds
    with new_home() as home:
        (home / "users").write_text("\n".join(data.users.ids))
        (home / "bundles").write_text("\n".join(data.bundles.ids))
        hyperbundle("import", arguments.folder)
        hyperbundle("train")
        results = {}
        with server(
            sys.executable, "-m", "benchmarks.als_baseline", str(arguments.folder)
        ) as client:
            load(client, home, 2)
            results["ALS baseline"] = load(client, home, seconds)
        with server() as client:
            results["no cache hits"] = load(client, home, seconds, mode="unique")
            load(client, home, seconds)
            results["warm, reads only"] = load(client, home, seconds)
            results["warm, 5% writes"] = load(client, home, seconds, writes=0.05)
    for name, (rate, p99) in results.items():
        print(
            f"{name}: {rate:,.0f} requests/s, {rate / results['ALS baseline'][0]:.2f}x, p99 {p99}"
        )


if __name__ == "__main__":
    main()
