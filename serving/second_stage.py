"""The second stage: a linear correction that reorders the first stage's best bundles.

Training fits its weights on the features that this module computes for serving.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Rows

DEPTH = 200  # candidates that are reordered
# The tables of links, and which edges of a history each is looked up by.
LINK_KINDS = {
    "shared_buyers": "bundle",
    "shared_items": "bundle",
    "item_buyers": "item",
    "item_holders": "item",
}
FEATURES = ("popularity", *LINK_KINDS)


class Edges(NamedTuple):
    """The bundles, or the items, of a history that a snapshot knows."""

    rows: Rows
    weights: Floats


@dataclass(frozen=True)
class Links:
    """For each bundle or item (a row), the few bundles that go with it most, and how strongly."""

    bundles: Rows
    strengths: Floats

    def affinity(self, edges: Edges, candidates: Rows) -> Floats:
        """√(Σ weight × strength / ‖weights‖) over the edges, for each candidate."""
        totals = np.bincount(*self._links_from(edges), minlength=candidates.max(initial=0) + 1)
        return _scaled(totals[candidates].astype(float), edges.weights @ edges.weights)

    def affinity_without_each(self, edges: Edges, candidate: int) -> Floats:
        """For each edge, what the candidate's affinity would be without it."""
        bundles, strengths = self._links_from(edges)
        parts = (strengths * (bundles == candidate)).reshape(-1, self.bundles.shape[1]).sum(axis=1)
        squares = np.square(edges.weights)
        return _scaled(np.maximum(parts.sum() - parts, 0), squares.sum() - squares)

    def _links_from(self, edges: Edges) -> tuple[Rows, Floats]:
        strengths = self.strengths[edges.rows] * edges.weights[:, None]
        return self.bundles[edges.rows].ravel(), strengths.ravel()


def features(
    links: Mapping[str, Links], prior: Floats, history: Mapping[str, Edges], candidates: Rows
) -> Floats:
    """One row for each of `FEATURES`, and one column for each candidate."""
    affinities = (
        links[name].affinity(history[kind], candidates) for name, kind in LINK_KINDS.items()
    )
    return np.array([prior[candidates], *affinities], np.float32)


def _scaled(totals: Floats, square: Floats | float) -> Floats:
    affinity: Floats = np.sqrt(totals / np.sqrt(np.maximum(square, 1e-12)))
    return affinity
