"""Times `hyperbundle import` on a generated file: rows a second, processor time and peak memory.

python -m benchmarks.importing --rows 10000000
python -m benchmarks.importing --rows 1000000 --form orders --all
"""

import argparse
import csv
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import orjson

from benchmarks import shop_data
from benchmarks.harness import COMMAND, cost_of, hyperbundle, new_home
from benchmarks.stack import scaled_out
from storage.values import to_datetime

_FILES = {"csv": "a.csv", "orders": "a.csv", "jsonl": "a.jsonl", "parquet": "a.parquet"}
_LINES_IN_AN_ORDER = 3
_GUEST_EVERY = 10  # orders


def write_file(path: Path, form: str, rows: int) -> None:
    shop = shop_data.generate(shop_data.scale_for(rows))
    if form == "orders":
        with path.open("w", encoding="utf-8") as file:
            file.writelines(_order_lines(shop))
        return
    events = path.with_suffix(".csv")
    shop_data.write_events(shop, events)
    if form == "jsonl":
        with events.open(encoding="utf-8") as source, path.open("wb") as target:
            for row in csv.DictReader(source):
                target.write(orjson.dumps({name: row[name] for name in row if row[name]}) + b"\n")
    elif form == "parquet":
        import pyarrow.csv
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.csv.read_csv(events), path)


def _order_lines(shop: shop_data.Shop) -> Iterator[str]:
    """As a shop exports them: the customer, status and time are on an order's first line only."""
    yield "order_id,user_id,status,timestamp,product_id\n"
    pairs = np.concatenate([shop.user_bundle, shop.user_item])
    for row, (user, product) in enumerate(map(np.ndarray.tolist, pairs)):
        order, line = divmod(row, _LINES_IN_AN_ORDER)
        fields = ",,"
        if line == 0:
            placed = to_datetime((shop_data.FIRST_SECOND + row) * 1000).isoformat()
            fields = f"{f'u{user}' if order % _GUEST_EVERY else ''},paid,{placed}"
        yield f"o{order},{fields},{'b' if row < len(shop.user_bundle) else 'i'}{product}\n"


def report(name: str, rows: int, *arguments: object) -> None:
    cost = cost_of(COMMAND, *arguments)
    print(
        f"{name}: {rows / cost.seconds:,.0f} rows/s, {cost.seconds:.1f} s, "
        f"processor {cost.processor_seconds:.1f} s, "
        f"peak memory of the larger process {cost.megabytes:,.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--form", choices=_FILES, default="csv")
    parser.add_argument("--postgres", action="store_true", help="a throwaway one, not SQLite")
    parser.add_argument(
        "--all", action="store_true", help="then import again, export, undo and restore"
    )
    arguments = parser.parse_args()
    rows = arguments.rows
    stack = scaled_out() if arguments.postgres else nullcontext({})
    with stack as settings, new_home(**settings) as home:
        path = home / _FILES[arguments.form]
        # In another process, since a command's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_file, path, arguments.form, rows).result()
        hyperbundle("import", "--list")  # creates the tables
        report("import", rows, "import", path)
        if arguments.all:
            report("the same again", rows, "import", path)
            report("export", rows, "export", home / "export")
            report("undo", rows, "import", "--undo", 1)
            report("restore", rows, "import", home / "export")


if __name__ == "__main__":
    main()
