"""Candidates from faiss, for catalogues too large to scan.

A sum of squared hyperbolic distances is not an inner product, but near a user's best bundles it
is close to one: each view's inner product, weighted by the slope of its score there. The index
finds candidates by that, and the ranker rescores them exactly.
"""

import math
from pathlib import Path

import faiss
import numpy as np

from serving.arrays import Rows
from serving.ranker import CANDIDATES, Query, log_popularity
from serving.snapshot import IndexRecord, Snapshot

_PRIOR_SCALE = 0.1  # brings log popularity to the size of the other coordinates
# A list's best bundle beats its centre by about this × the list's radius × the query's length.
_OPTIMISM = 0.25


class FaissIndex:
    """Inverted lists. An HNSW graph on these vectors leaves some bundles out of reach at any
    effort, whereas probing more lists always ends at the exact answer."""

    def __init__(self, index: faiss.Index, record: IndexRecord) -> None:
        self._index, self.record = index, record

    @classmethod
    def build(cls, snapshot: Snapshot, record: IndexRecord) -> "FaissIndex":
        prior = log_popularity(snapshot.popularity)[:, None] * _PRIOR_SCALE
        vectors = np.hstack(
            [*(view.points for view in snapshot.views), prior, np.zeros_like(prior)]
        )
        size, dimension = vectors.shape
        lists = min(math.ceil(4 * math.sqrt(size)), size)
        by_distance = faiss.IndexFlatL2(dimension)
        index = faiss.IndexIVFFlat(by_distance, dimension, lists, faiss.METRIC_INNER_PRODUCT)
        index.cp.spherical = False
        index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 64
        if faiss.get_num_gpus():  # k-means is the slow part; the index itself stays a CPU one
            on_gpu = faiss.index_cpu_to_all_gpus(faiss.IndexFlatL2(dimension))
            index.clustering_index = on_gpu
        index.train(vectors)
        index.clustering_index = None  # type: ignore[assignment]
        index.add(vectors)
        # Lists are formed by distance, which keeps them tight, but chosen by inner product. The
        # spare coordinate holds a centre's radius, so that a wide list is not passed over.
        centres = by_distance.reconstruct_n(0, lists)
        squares, nearest = (column[:, 0] for column in by_distance.search(vectors, 1))
        counts = np.maximum(np.bincount(nearest, minlength=lists), 1)
        centres[:, -1] = np.sqrt(np.bincount(nearest, squares, lists).clip(min=0) / counts)
        by_inner_product = faiss.IndexFlatIP(dimension)
        by_inner_product.add(centres)
        index.quantizer = by_inner_product
        return cls(faiss.clone_index(index), record)  # a clone owns its quantizer

    @classmethod
    def load(cls, path: Path, record: IndexRecord) -> "FaissIndex":
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), record)  # shared pages

    def save(self, path: Path) -> None:
        faiss.write_index(self._index, str(path))

    def candidates(self, query: Query, breadth: float) -> Rows:
        slopes = self.record.slopes
        parts = [slope * vector for slope, vector in zip(slopes, query.vectors, strict=True)]
        extras = [query.popularity_weight / _PRIOR_SCALE, 0]
        vector = np.concatenate([*parts, extras], dtype=np.float32)
        vector[-1] = _OPTIMISM * np.linalg.norm(vector)
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = math.ceil(self.record.effort * breadth)
        count = math.ceil(CANDIDATES * breadth)
        found: Rows = self._index.search(vector[None], count, params=parameters)[1][0]
        return found[found >= 0]  # faiss pads with −1
