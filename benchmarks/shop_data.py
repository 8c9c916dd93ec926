"""A generated shop of any size, with power-law activity and taste groups that a model can learn.

python -m benchmarks.shop_data FOLDER --scale 10         # the research layout, 10 times Youshu
python -m benchmarks.shop_data events.csv --rows 1000000
"""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from storage import research

Ids: TypeAlias = NDArray[np.int64]
Pairs: TypeAlias = NDArray[np.int64]  # two columns

# Youshu's sizes, which are scale 1.
USERS, BUNDLES, ITEMS = 8_039, 4_771, 32_770
USER_BUNDLE, USER_ITEM, BUNDLE_ITEM = 51_377, 138_515, 176_667

FIRST_SECOND = 1_700_000_000

_TASTES = 24  # at scale 1; their number grows with the root of the scale
_LOYALTY = 0.8  # the share of pairs that stay within a taste group
_ACTIVITY_EXPONENT, _POPULARITY_EXPONENT = 0.6, 0.8
_FLAT_HEAD = 0.001  # this share of the ranks is about equally heavy, so no id dwarfs the rest
_SPLIT = {research.TRAIN: 0.7, research.TUNE: 0.1, research.TEST: 0.2}
_LINES_AT_A_TIME = 100_000


@dataclass(frozen=True)
class Shop:
    """Ids count from 0. Each kind's pairs are distinct, and in random order."""

    users: int
    bundles: int
    items: int
    user_bundle: Pairs
    user_item: Pairs
    bundle_item: Pairs


class _Population:
    """Users, bundles or items. Id n has the taste n % tastes, and low ids are drawn more often."""

    def __init__(self, size: int, tastes: int, random: np.random.Generator) -> None:
        self.size, self.tastes, self._random = size, tastes, random

    def draw(self, tastes: Ids, exponent: float) -> Ids:
        """One id of each taste, with a chance that falls as (rank + head) ** -exponent."""
        ranks, power = self.size // self.tastes, 1 - exponent
        head = 1 + _FLAT_HEAD * ranks
        drawn = self._random.uniform(head**power, (head + ranks) ** power, len(tastes))
        rank = (drawn ** (1 / power) - head).astype(np.int64).clip(0, ranks - 1)
        return rank * self.tastes + tastes

    def choose(self, chosen: "_Population", count: int, everyone: bool = False) -> Pairs:
        """Distinct pairs of one of these and one of `chosen`; if asked, one for each of these."""
        random = self._random
        count = min(count, self.size * chosen.size // 4)
        codes = np.empty(0, np.int64)
        while missing := count - len(codes):
            owners = self.draw(random.integers(self.tastes, size=missing), _ACTIVITY_EXPONENT)
            if everyone and not len(codes):
                owners[: self.size] = np.arange(self.size)[:missing]
            strays = random.integers(self.tastes, size=missing)
            tastes = np.where(random.random(missing) < _LOYALTY, owners % self.tastes, strays)
            drawn = owners * chosen.size + chosen.draw(tastes, _POPULARITY_EXPONENT)
            codes = np.sort(np.concatenate([codes, drawn]), kind="stable")
            codes = codes[np.diff(codes, prepend=-1) > 0]
        return np.stack(np.divmod(random.permutation(codes), chosen.size), axis=1)


def generate(scale: float, seed: int = 0) -> Shop:
    """A shop that is `scale` times the size of Youshu."""
    random = np.random.default_rng(seed)
    tastes = math.ceil(_TASTES * math.sqrt(scale))
    users, bundles, items = (
        _Population(max(tastes, round(size * scale)), tastes, random)
        for size in (USERS, BUNDLES, ITEMS)
    )
    return Shop(
        users.size,
        bundles.size,
        items.size,
        users.choose(bundles, math.ceil(USER_BUNDLE * scale), everyone=True),
        users.choose(items, math.ceil(USER_ITEM * scale)),
        bundles.choose(items, math.ceil(BUNDLE_ITEM * scale), everyone=True),
    )


def scale_for(events: int) -> float:
    """The scale of a shop that has this many events."""
    return events / (USER_BUNDLE + USER_ITEM)


def write_research_folder(shop: Shop, folder: Path) -> None:
    ends = np.cumsum(list(_SPLIT.values()))[:-1] * len(shop.user_bundle)
    files = dict(zip(_SPLIT, np.split(shop.user_bundle, ends.astype(int)), strict=True))
    files |= {research.USER_ITEM: shop.user_item, research.BUNDLE_ITEM: shop.bundle_item}
    folder.mkdir(parents=True, exist_ok=True)
    for name, pairs in files.items():
        _write(folder / name, "", ["%d\t%d\n"], np.zeros(len(pairs), np.int64), pairs)


def write_events(shop: Shop, path: Path, seed: int = 0) -> None:
    """A CSV file in time order, so that no user's rows are together. Ids are as u7, b7 and i7."""
    pairs = np.concatenate([shop.user_bundle, shop.user_item])
    order = np.random.default_rng(seed).permutation(len(pairs))
    rows = np.column_stack([pairs[order], FIRST_SECOND + np.arange(len(pairs))])
    is_item = (order >= len(shop.user_bundle)).astype(np.int64)
    header = "user_id,bundle_id,item_id,timestamp\n"
    _write(path, header, ["u%d,b%d,,%d\n", "u%d,,i%d,%d\n"], is_item, rows)


def _write(path: Path, header: str, forms: list[str], form_of_row: Ids, rows: Ids) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        for start in range(0, len(rows), _LINES_AT_A_TIME):
            part = slice(start, start + _LINES_AT_A_TIME)
            template = "".join(map(forms.__getitem__, form_of_row[part].tolist()))
            file.write(template % tuple(rows[part].ravel().tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a .csv file of events, or else a folder")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--scale", type=float, default=1, help="a multiple of Youshu's size")
    size.add_argument("--rows", type=int, help="about this many events")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    scale = scale_for(arguments.rows) if arguments.rows else arguments.scale
    shop = generate(scale, arguments.seed)
    if arguments.path.suffix == ".csv":
        write_events(shop, arguments.path, arguments.seed)
    else:
        write_research_folder(shop, arguments.path)
    events = len(shop.user_bundle) + len(shop.user_item)
    print(
        f"{shop.users:,} users, {shop.bundles:,} bundles, {shop.items:,} items, {events:,} events"
    )


if __name__ == "__main__":
    main()
