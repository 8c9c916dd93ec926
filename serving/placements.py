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
            is_trained = number < len(snapshot.bundles) and not snapshot.unproven[number]
            place = _place_edited if is_trained else place_new
            if placement := place(snapshot, self._catalogue, number):
                self._placed[number] = placement
            else:
                self._placed.pop(number, None)


def place_new(snapshot: Snapshot, catalogue: Catalogue, number: int) -> Placement:
    """By its text, if the model reads text and knows a word of it; otherwise by its items."""
    items = _known_items(snapshot, catalogue, number)
    vector = snapshot.text.place(catalogue.text_of(number)) if snapshot.text else None
    if vector is None:
        return _place_by_items(snapshot, items, number, kept=0)
    return Placement([vector] * len(snapshot.views), _new_bundle_bias(snapshot, items))


def _place_edited(snapshot: Snapshot, catalogue: Catalogue, number: int) -> Placement | None:
    """None if the bundle stays where training put it."""
    if snapshot.text:
        text = catalogue.text_of(number)
        if snapshot.text.is_unchanged(number, text):
            return None
        vector = snapshot.text.place(text, trained=number)
        return None if vector is None else Placement([vector] * len(snapshot.views), 0.0)
    items = _known_items(snapshot, catalogue, number)
    kept = _share_kept(snapshot, number, items, len(catalogue.bundles[number].items))
    return None if kept == 1 else _place_by_items(snapshot, items, number, kept)


def _place_by_items(snapshot: Snapshot, items: Rows, number: int, kept: float) -> Placement:
    """An edited bundle keeps the share `kept` of its trained self."""
    vectors, is_known = [], kept > 0
    for view in snapshot.views:
        vector = view.bundles.place(items)
        is_known |= vector is not None
        if vector is None:
            vector = view.vectors[number] if kept else np.zeros(view.vectors.shape[1], np.float32)
        elif kept and view.kind == "bundle":  # the item view follows the contents exactly
            vector = kept * view.vectors[number] + (1 - kept) * vector
        vectors.append(vector)
    bias = (1 - kept) * _new_bundle_bias(snapshot, items) if is_known else _UNKNOWN_BIAS
    return Placement(vectors, bias)


def _known_items(snapshot: Snapshot, catalogue: Catalogue, number: int) -> Rows:
    return np.array(snapshot.items.known_rows(catalogue.bundles[number].items), np.intp)


def _new_bundle_bias(snapshot: Snapshot, items: Rows) -> float:
    return float(traits(snapshot, items) @ snapshot.manifest.calibration.new_bundle_bias)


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
