"""Points for the bundles that were added or edited after a model was trained."""

from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Rows
from serving.catalogue import Catalogue
from serving.snapshot import Snapshot

# A bundle about which the model knows nothing stays eligible, but comes last.
_UNKNOWN_BIAS = -1000.0


class Placement(NamedTuple):
    vectors: list[Floats]  # one for each view
    bias: float

    @property
    def is_known(self) -> bool:
        return self.bias != _UNKNOWN_BIAS


class Placements:
    """The placed bundles' numbers, in rising order, with their points in each view."""

    def __init__(self, snapshot: Snapshot, catalogue: Catalogue) -> None:
        self._snapshot, self._catalogue = snapshot, catalogue
        self._placed: dict[int, Placement] = {}
        self._revision = snapshot.manifest.catalogue_revision
        self._place(np.flatnonzero(snapshot.unproven))
        self.follow_catalogue()

    def follow_catalogue(self) -> None:
        self._place(self._catalogue.changed_since(self._revision))
        self._revision = self._catalogue.revision
        self.rows: Rows = np.array(sorted(self._placed), np.intp)
        placed = [self._placed[number] for number in self.rows.tolist()]
        self.bias: Floats = np.array([placement.bias for placement in placed], np.float32)
        # What brings an unknown bundle level with other new ones, once it shares the user's items.
        self.unknown: Rows = self.rows[self.bias == _UNKNOWN_BIAS]
        self.reprieve = self._snapshot.manifest.calibration.new_bundle_bias.constant - _UNKNOWN_BIAS
        self.points = [
            view.metric.points(
                np.array([p.vectors[n] for p in placed], np.float32).reshape(
                    -1, view.vectors.shape[1]
                )
            )
            for n, view in enumerate(self._snapshot.views)
        ]

    def vectors(self, number: int) -> list[Floats]:
        """Any bundle's vector in each view."""
        if number in self._placed:
            return self._placed[number].vectors
        return [view.vectors[number] for view in self._snapshot.views]

    def is_known(self, number: int) -> bool:
        return number not in self._placed or self._placed[number].is_known

    def _place(self, numbers: Rows) -> None:
        snapshot = self._snapshot
        for number in numbers.tolist():
            ids = self._catalogue.bundles[number].items
            items = np.array(snapshot.items.known_rows(ids), np.intp)
            is_trained = number < len(snapshot.bundles) and not snapshot.unproven[number]
            kept = _share_kept(snapshot, number, items, len(ids)) if is_trained else 0.0
            if kept == 1:
                self._placed.pop(number, None)
            else:
                self._placed[number] = place(snapshot, items, number, kept)


def place(snapshot: Snapshot, items: Rows, number: int = 0, kept: float = 0.0) -> Placement:
    """Place a bundle by its items. An edited one keeps the share `kept` of its trained self."""
    vectors, is_known = [], kept > 0
    for view in snapshot.views:
        vector = view.bundles.place(items)
        is_known |= vector is not None
        if vector is None:
            vector = view.vectors[number] if kept else np.zeros(view.vectors.shape[1], np.float32)
        elif kept and view.kind == "bundle":  # the item view follows the contents exactly
            vector = kept * view.vectors[number] + (1 - kept) * vector
        vectors.append(vector)
    bias = float(traits(snapshot, items) @ snapshot.manifest.calibration.new_bundle_bias)
    return Placement(vectors, (1 - kept) * bias if is_known else _UNKNOWN_BIAS)


def traits(snapshot: Snapshot, items: Rows) -> Floats:
    """What foretells a bundle's popularity, which a mean of vectors cannot express.

    In the order of `NewBundleBias`: large bundles, and bundles of sought-after items, sell more.
    """
    demand = snapshot.item_demand[items].sum() / max(len(items), 1)
    return np.array([1, np.log1p(len(items)), np.log1p(demand)])


def _share_kept(snapshot: Snapshot, number: int, known_now: Rows, size_now: int) -> float:
    """The Jaccard index of a bundle's old and new contents."""
    trained = snapshot.items_of(number)
    if len(trained) == 0:
        # If it was trained on its buyers alone, describing it does not change it.
        return float(snapshot.popularity[number] > 0 or len(known_now) == 0)
    common = len(set(trained.tolist()).intersection(known_now.tolist()))
    return common / (len(trained) + size_now - common)
