"""A picture of a model: its most popular bundles in the Poincaré disk, and others among them."""

from collections.abc import Sequence

import numpy as np

from serving import disk
from serving.arrays import Floats, Rows, top, unit
from serving.metrics import InnerProduct
from serving.snapshot import Snapshot

MAX_BUNDLES = 400  # the layout's time and memory grow with the square of this


class BundleMap:
    """Of a snapshot that has views. It copies what it needs, so the snapshot can be let go."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.rows: Rows = top(snapshot.popularity, MAX_BUNDLES)
        self._metrics = [view.metric for view in snapshot.views]
        vectors = [view.vectors[self.rows] for view in snapshot.views]
        self._points = [m.points(v) for m, v in zip(self._metrics, vectors, strict=True)]
        distances = self._distances(self._queries(vectors))
        np.fill_diagonal(distances, -1)  # a bundle is its own nearest, even beside a twin
        self._places = disk.lay_out(distances)
        self.coordinates = disk.to_disk(self._places)
        self.neighbours_kept = disk.neighbours_kept(distances, self._places)

    def locate_bundles(self, vectors: Sequence[Floats]) -> Floats:
        """Coordinates for more bundles, from a table of their vectors for each view."""
        return self._locate(self._queries(vectors))

    def locate_user(self, queries: Sequence[Floats]) -> Floats:
        """Coordinates from the user's query in each view."""
        coordinates: Floats = self._locate([query[None] for query in queries])[0]
        return coordinates

    def _locate(self, queries: Sequence[Floats]) -> Floats:
        return disk.to_disk(disk.place_among(self._places, self._distances(queries)))

    def _queries(self, vectors: Sequence[Floats]) -> list[Floats]:
        return [m.query(table) for m, table in zip(self._metrics, vectors, strict=True)]

    def _distances(self, queries: Sequence[Floats]) -> Floats:
        """Squared, and summed over the views. An inner product is no distance, but its angle is."""
        first, *others = (
            2 - 2 * unit(query) @ unit(points).T
            if isinstance(metric, InnerProduct)
            else -metric.score(query @ points.T)
            for metric, query, points in zip(self._metrics, queries, self._points, strict=True)
        )
        return sum(others, first)
