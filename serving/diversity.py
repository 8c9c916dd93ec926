"""Fewer near-identical bundles in a list, by maximal marginal relevance."""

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
        self._items = [catalogue.bundles[row].items for row in rows.tolist()]
        self._sizes = catalogue.sizes[rows]
        self._holders: dict[str, list[int]] = {}
        for member, items in enumerate(self._items):
            for item in items:
                self._holders.setdefault(item, []).append(member)
        self._vectors = None
        if ranker is not None and not self._sizes.all():
            vectors = [np.concatenate(ranker.placements.vectors(row)) for row in rows.tolist()]
            self._vectors = unit(np.array(vectors))

    def to(self, member: int) -> Floats:
        holders = [other for item in self._items[member] for other in self._holders[item]]
        shared = np.bincount(np.array(holders, np.intp), minlength=len(self._sizes))
        sizes = self._sizes * self._sizes[member]
        by_items: Floats = shared / np.sqrt(np.maximum(sizes, 1))
        if self._vectors is None:
            return by_items
        return np.where(sizes > 0, by_items, self._vectors @ self._vectors[member])
