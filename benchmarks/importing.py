"""Times `hyperbundle import` on a generated file, and prints rows a second and peak memory.

python -m benchmarks.importing --rows 10000000
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from storage.values import to_datetime

_START = 1_700_000_000  # epoch seconds


def plain_lines(rows: int, random: Random) -> Iterator[str]:
    """Ten events for each user, in time order, so that no user's rows are together."""
    yield "user_id,bundle_id,timestamp\n"
    for row in range(rows):
        yield f"u{random.randrange(rows // 10 + 1)},b{_product(rows, random)},{_START + row}\n"


def order_lines(rows: int, random: Random) -> Iterator[str]:
    """Orders of three lines, with their fields on the first; one in ten is a guest's."""
    yield "order_id,user_id,status,timestamp,product_id\n"
    for row in range(rows):
        fields = ",,"
        if row % 3 == 0:
            user = f"u{random.randrange(rows // 10 + 1)}" if random.random() > 0.1 else ""
            fields = f"{user},paid,{to_datetime((_START + row) * 1000).isoformat()}"
        yield f"o{row // 3},{fields},p{_product(rows, random)}\n"


def _product(rows: int, random: Random) -> int:
    """One product for each hundred rows, a few of them much more popular than the rest."""
    return int(rows / 100 * random.random() ** 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--orders", action="store_true", help="order lines, not plain events")
    parser.add_argument("--database-url", default="", help="an empty database; SQLite by default")
    arguments = parser.parse_args()
    lines = order_lines if arguments.orders else plain_lines
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(lines(arguments.rows, Random(0)))
        settings = {"HYPERBUNDLE_HOME": folder, "HYPERBUNDLE_DATABASE_URL": arguments.database_url}
        command = [sys.executable, "-c", "from app.cli import main; main()", "import", str(path)]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | settings, check=True)
        seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    print(
        f"{arguments.rows:,} rows in {seconds:.1f} s: {arguments.rows / seconds:,.0f} rows/s, "
        f"peak memory {peak / 1e6:,.0f} MB"
    )


if __name__ == "__main__":
    main()
