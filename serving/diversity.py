"""Fewer near-identical bundles in a list, by maximal marginal relevance."""

from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from serving.arrays import Floats, Rows, unit
from serving.catalogue import Catalogue
from serving.ranker import Ranked, Ranker


def pool_size(k: int) -> int:
    """How many of the best bundles to choose k from."""
    return k + min(4 * max(k, 20), 400)


def diversify(
    pool: Ranked, k: int, diversity: float, catalogue: Catalogue, ranker: Ranker | None
) -> Ranked:
    """Take, in turn, the bundle with the most (1 − d) · relevance − d · likeness to those taken."""
    size = len(pool.rows)
    # By rank, so that `diversity` means the same for every model and for the popular list.
    relevance = (1 - diversity) * np.linspace(1, 0, size)
    likeness = _Likeness(pool.rows, catalogue, ranker)
    nearest = np.zeros(size)
    chosen: list[int] = []
    for _ in range(min(k, size)):
        pick = int(np.argmax(relevance - diversity * nearest))
        chosen.append(pick)
        relevance[pick] = -np.inf
        np.maximum(nearest, likeness.to(pick), out=nearest)
    return Ranked(pool.rows[chosen], pool.scores[chosen])


class _Likeness:
    """The cosine between two bundles' item sets or, where one has no items, their vectors."""

    def __init__(self, rows: Rows, catalogue: Catalogue, ranker: Ranker | None) -> None:
        self._sizes = catalogue.sizes[rows]
        self._contents = _Contents([catalogue.bundles[row].items for row in rows.tolist()])
        self._vectors = None
        if ranker is not None and not self._sizes.all():
            vectors = [np.concatenate(ranker.placements.vectors(row)) for row in rows.tolist()]
            self._vectors = unit(np.array(vectors))

    def to(self, member: int) -> Floats:
        shared = self._contents.shared_with(member)
        sizes = self._sizes * self._sizes[member]
        by_items: Floats = shared / np.sqrt(np.maximum(sizes, 1))
        if self._vectors is None:
            return by_items
        return np.where(sizes > 0, by_items, self._vectors @ self._vectors[member])


class _Contents:
    """Some bundles' items, as numbers in one array."""

    def __init__(self, bundles: list[Sequence[str]]) -> None:
        sizes = [len(items) for items in bundles]
        numbers: dict[str, int] = {}
        items = map(numbers.setdefault, chain.from_iterable(bundles), count())
        self._items = np.fromiter(items, np.intp, sum(sizes))
        self._owners = np.repeat(np.arange(len(bundles)), sizes)
        self._starts = np.cumsum([0, *sizes])

    def shared_with(self, member: int) -> Rows:
        """How many of this bundle's items each bundle holds."""
        is_held = np.zeros(len(self._items), bool)
        is_held[self._items[self._starts[member] : self._starts[member + 1]]] = True
        return np.bincount(self._owners[is_held[self._items]], minlength=len(self._starts) - 1)
