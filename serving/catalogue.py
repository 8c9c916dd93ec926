"""The catalogue in memory, arranged for filtering. A bundle's number is its row everywhere."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Mask, Rows
from serving.vocabulary import Vocabulary


class Bundle(NamedTuple):
    number: int
    id: str
    offered: bool = True
    items: Sequence[str] = ()
    tags: Sequence[str] = ()
    price: float | None = None
    repeat_after_days: float | None = None
    title: str | None = None
    description: str | None = None


class Postings:
    """The bundles that have each tag, or each item."""

    def __init__(self) -> None:
        self._numbers: dict[str, set[int]] = {}
        self._arrays: dict[str, Rows] = {}

    def __getitem__(self, key: str) -> Rows:
        array = self._arrays.get(key)
        if array is None:
            array = np.fromiter(self._numbers.get(key, ()), np.intp)
            if len(array):
                self._arrays[key] = array
        return array

    def replace(self, number: int, old: Sequence[str], new: Sequence[str]) -> None:
        for key in old:
            self._numbers[key].discard(number)
        for key in new:
            self._numbers.setdefault(key, set()).add(number)
        if self._arrays:
            for key in (*old, *new):
                self._arrays.pop(key, None)


class Catalogue:
    def __init__(self) -> None:
        self.revision = 0
        self.ids = Vocabulary()
        self.bundles: list[Bundle] = []
        self.by_item, self.by_tag = Postings(), Postings()
        self.item_titles: dict[str, str] = {}
        self.eligible: Mask = np.zeros(0, bool)  # offered, with every item in stock
        self.prices: Floats = np.zeros(0)
        self.sizes: Floats = np.zeros(0, np.float32)
        self._offered: Mask = np.zeros(0, bool)
        self._changed_at: Rows = np.zeros(0, np.int64)
        self._sold_out: set[str] = set()

    @classmethod
    def of(cls, contents: Mapping[str, Sequence[str]]) -> "Catalogue":
        """A catalogue that knows only what each bundle holds."""
        catalogue = cls()
        bundles = (Bundle(n, id_, items=items) for n, (id_, items) in enumerate(contents.items()))
        catalogue.update(0, bundles, {})
        return catalogue

    def __len__(self) -> int:
        return len(self.bundles)

    def update(
        self,
        revision: int,
        bundles: Iterable[Bundle],
        in_stock: Mapping[str, bool],
        item_titles: Mapping[str, str | None] | None = None,
    ) -> None:
        """Take in the bundles and items that changed up to `revision`."""
        self._retitle(revision, item_titles or {})
        changed = sorted(bundles, key=lambda bundle: bundle.number)
        self._grow(changed[-1].number + 1 if changed else 0)
        for bundle in changed:
            self._put(bundle)
        rows = [bundle.number for bundle in changed]
        self._offered[rows] = [bundle.offered for bundle in changed]
        self.prices[rows] = [
            math.nan if bundle.price is None else bundle.price for bundle in changed
        ]
        self.sizes[rows] = [len(bundle.items) for bundle in changed]
        self._changed_at[rows] = self.revision = revision
        self._sold_out = {i for i in self._sold_out.union(in_stock) if not in_stock.get(i, False)}
        self.eligible = self._offered.copy()
        for item in self._sold_out:
            self.eligible[self.by_item[item]] = False

    def changed_since(self, revision: int) -> Rows:
        """The bundles that may have changed after `revision`."""
        return np.flatnonzero(self._changed_at > revision)

    def items_of(self, bundle_id: str) -> Sequence[str]:
        number = self.ids.rows.get(bundle_id)
        return () if number is None else self.bundles[number].items

    def repeat_after_days(self, bundle_id: str) -> float | None:
        number = self.ids.rows.get(bundle_id)
        return None if number is None else self.bundles[number].repeat_after_days

    def text_of(self, number: int) -> str:
        """A bundle's document: its title, tags, description and items' titles."""
        bundle = self.bundles[number]
        titles = map(self.item_titles.get, bundle.items)
        return "\n".join(filter(None, (bundle.title, *bundle.tags, bundle.description, *titles)))

    def _retitle(self, revision: int, titles: Mapping[str, str | None]) -> None:
        for item, title in titles.items():
            old = self.item_titles.pop(item, None)
            if title is not None:
                self.item_titles[item] = title
            if title != old and self.bundles:
                self._changed_at[self.by_item[item]] = revision

    def _put(self, bundle: Bundle) -> None:
        if bundle.number == len(self.bundles):
            self.ids.add(bundle.id)
            self.bundles.append(Bundle(bundle.number, bundle.id))
        old, self.bundles[bundle.number] = self.bundles[bundle.number], bundle
        self.by_item.replace(bundle.number, old.items, bundle.items)
        self.by_tag.replace(bundle.number, old.tags, bundle.tags)

    def _grow(self, size: int) -> None:
        if (extra := size - len(self.bundles)) > 0:
            self.prices = np.pad(self.prices, (0, extra))
            self.sizes = np.pad(self.sizes, (0, extra))
            self._offered = np.pad(self._offered, (0, extra))
            self._changed_at = np.pad(self._changed_at, (0, extra))
