"""Placers turn a history into a user's vector, and a bundle's contents into its vector."""

from dataclasses import dataclass

import numpy as np

from serving.arrays import Floats, Rows, unit


@dataclass(frozen=True)
class UserPlacer:
    """vector = offset + reach × the unit-length, weighted sum of the history's messages.

    This is the one-hop encoder exactly. For another encoder it gives the trained vector while the
    history is unchanged, and an approximation once it changes.
    """

    offsets: Floats  # one for each trained user
    newcomer: Floats  # the offset of everyone else
    messages: Floats
    reach: float

    def place(self, user: int | None, rows: Rows, weights: Floats) -> Floats:
        return self._from_sum(user, weights @ self.messages[rows])

    def place_without_each(self, user: int | None, rows: Rows, weights: Floats) -> Floats:
        """One vector for each edge of the history: where the user would be without it."""
        parts = weights[:, None] * self.messages[rows]
        return self._from_sum(user, parts.sum(axis=0) - parts)

    def _from_sum(self, user: int | None, total: Floats) -> Floats:
        vector: Floats = (
            self.newcomer if user is None else self.offsets[user]
        ) + self.reach * unit(total)
        return vector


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
