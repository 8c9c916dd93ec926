"""Times `--help`, the API's start and `recommend`, and weighs four API processes. Linux only."""

import argparse
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import COMMAND, cost_of, server, trained_home

_REPEATS = 5
_PROCESSES = 4


def seconds_to_first_answer(path: str) -> float:
    start = time.perf_counter()
    with server() as client:
        assert client.get(path).json()["source"] == "model"
        return time.perf_counter() - start


def memory(home: Path) -> Counter[str]:
    """Of the processes that map the home's snapshot, in MB. Pss splits a page among its users."""
    totals = Counter[str]()
    for file in Path("/proc").glob("[0-9]*/smaps"):
        try:
            mappings = re.split(r"\n(?=[0-9a-f]+-[0-9a-f]+ )", file.read_text())
        except OSError:  # another user's process, or one that has ended
            continue
        of_snapshot = [bool(re.search(rf"{home}/\S+\.(npy|faiss)", each)) for each in mappings]
        if any(of_snapshot):
            totals["processes"] += 1
            for mapping, is_snapshot in zip(mappings, of_snapshot, strict=True):
                for name, size in re.findall(r"^(Rss|Pss): +(\d+)", mapping, re.MULTILINE):
                    totals[f"snapshot {name}" if is_snapshot else name] += int(size) / 1000
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the trained home")
    arguments = parser.parse_args()
    seconds = statistics.median(cost_of(COMMAND, "--help").seconds for _ in range(_REPEATS))
    print(f"--help: {seconds:.2f} s")
    with trained_home(arguments.folder, arguments.keep) as home:
        whole = cost_of(COMMAND, "recommend", "--output", home / "lists.csv")
        users = [
            line.split(",")[0] for line in (home / "lists.csv").read_text().splitlines()[1::20]
        ]
        (home / "one").write_text(users[0])
        start = cost_of(
            COMMAND, "recommend", "--output", home / "lists.csv", "--users", home / "one"
        )
        print(
            f"recommend: {len(users):,} users in {whole.seconds:.2f} s; after a start of "
            f"{start.seconds:.2f} s, {len(users) / (whole.seconds - start.seconds):,.0f} users/s"
        )
        paths = [f"/users/{user}/bundles" for user in users[:: len(users) // 1000 + 1]]
        seconds = statistics.median(seconds_to_first_answer(paths[0]) for _ in range(_REPEATS))
        print(f"API start to first answer: {seconds:.2f} s")
        with server(COMMAND, "serve", "--no-worker", "--workers", str(_PROCESSES)) as client:
            while memory(home)["processes"] < _PROCESSES:
                time.sleep(0.5)
            for path in paths:  # each on a new connection, which any process may take
                client.get(path, headers={"Connection": "close"}).raise_for_status()
            totals = memory(home)
    print(
        f"{_PROCESSES} API processes map {totals['snapshot Rss']:,.0f} MB of snapshot pages, "
        f"which take {totals['snapshot Pss']:,.0f} MB; "
        f"all else takes {totals['Pss'] / _PROCESSES:,.0f} MB each"
    )


if __name__ == "__main__":
    main()
