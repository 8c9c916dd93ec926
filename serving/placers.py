"""Placers turn a history into a user's vector, and a bundle's contents into its vector."""

from dataclasses import dataclass

import numpy as np

from serving.arrays import Floats, Rows, unit
from serving.second_stage import Edges


@dataclass(frozen=True)
class UserPlacer:
    """vector = offset + reach × the unit-length, weighted sum of the history's messages.

    This is the one-hop encoder exactly. For another encoder it gives the trained vector while the
    history is unchanged, and an approximation once it changes.
    """

    offsets: Floats  # one for each trained user
    newcomer: Floats  # where the offset of everyone else starts
    takers: Floats  # for each bundle, how the offsets of those who took it differ from that
    messages: Floats
    reach: float

    def place(self, user: int | None, own: Edges, bundles: Edges) -> Floats:
        """`own` are the history's edges of this view's kind."""
        return self._offset(user, bundles) + self.reach * unit(
            own.weights.dot(self.messages.take(own.rows, axis=0))
        )

    def shifts_without_each_own(self, own: Edges) -> Floats:
        """For each edge of this view's kind, how the vector would move for lack of its message."""
        parts = own.weights[:, None] * self.messages[own.rows]
        total = parts.sum(axis=0)
        return self.reach * (unit(total - parts) - unit(total))

    def shifts_without_each_bundle(self, user: int | None, bundles: Edges) -> Floats:
        """For each bundle, how the offset would move without it. A trained user's would not."""
        parts = bundles.weights[:, None] * self.takers[bundles.rows]
        if user is not None:
            return np.zeros_like(parts)
        rest = np.maximum(bundles.weights.sum() - bundles.weights, 1)[:, None]
        shifts: Floats = (
            self.newcomer + (parts.sum(axis=0) - parts) / rest - self._offset(None, bundles)
        )
        return shifts

    def _offset(self, user: int | None, bundles: Edges) -> Floats:
        """A newcomer has no trained offset, so they borrow from those who took the same bundles."""
        if user is not None:
            trained: Floats = self.offsets[user]
            return trained
        borrowed: Floats = (
            bundles.weights @ self.takers[bundles.rows] / max(bundles.weights.sum(), 1)
        )
        return self.newcomer + borrowed


@dataclass(frozen=True)
class BundlePlacer:
    """vector = the weighted mean of the items' vectors, scaled to `length` if there is one."""

    items: Floats
    weights: Floats  # 0 for an item that says nothing in this view
    length: float | None

    def place(self, rows: Rows) -> Floats | None:
        weights = self.weights[rows]
        if not weights.any():
            return None
        mean: Floats = weights @ self.items[rows] / weights.sum()
        return mean if self.length is None else np.float32(self.length) * unit(mean)
