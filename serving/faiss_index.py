"""Candidates from faiss, for catalogues too large to scan.

A sum of squared hyperbolic distances is not an inner product, but near a user's best bundles it
is close to one: each view's inner product, weighted by the slope of its score there. The index
finds candidates by that, and the ranker rescores them exactly.
"""

from pathlib import Path

import faiss
import numpy as np

from serving.arrays import Rows
from serving.ranker import Query, log_popularity
from serving.snapshot import Snapshot

_LINKS = 32
_BUILD_EFFORT = 100
_PRIOR_SCALE = 0.1  # brings log popularity to the size of the other coordinates


class FaissIndex:
    def __init__(self, index: faiss.Index, slopes: list[float]) -> None:
        self._index, self._slopes = index, slopes

    @classmethod
    def build(cls, snapshot: Snapshot, slopes: list[float]) -> "FaissIndex":
        prior = log_popularity(snapshot.popularity)[:, None] * _PRIOR_SCALE
        vectors = np.hstack([*(view.points for view in snapshot.views), prior])
        # Centring changes no ranking. Without it, the time coordinates swamp the graph's links.
        vectors -= vectors.mean(axis=0)
        index = faiss.IndexHNSWFlat(vectors.shape[1], _LINKS, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efConstruction = _BUILD_EFFORT
        index.add(vectors)
        return cls(index, slopes)

    @classmethod
    def load(cls, path: Path, slopes: list[float]) -> "FaissIndex":
        # Unlike IO_FLAG_MMAP, this flag lets processes share the pages of an HNSW index.
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), slopes)

    def save(self, path: Path) -> None:
        faiss.write_index(self._index, str(path))

    def candidates(self, query: Query, count: int) -> Rows:
        parts = [slope * vector for slope, vector in zip(self._slopes, query.vectors, strict=True)]
        vector = np.concatenate(
            [*parts, [query.popularity_weight / _PRIOR_SCALE]], dtype=np.float32
        )
        parameters = faiss.SearchParametersHNSW()
        parameters.efSearch = count
        found: Rows = self._index.search(vector[None], count, params=parameters)[1][0]
        return found[found >= 0]  # faiss pads with −1
