"""Density-aware graph masking: eq. 3–6 of the HyperMLBR paper."""

import numpy as np
from scipy.sparse import csr_array

from serving.arrays import Floats, Mask
from training.dataset import Dataset, Matrix

_PAIRS_AT_ONCE = 4_000_000


def important_edges(data: Dataset) -> Mask:
    """Eq. 3 and 4: for each user–item edge, whether a bundle that the user took holds the item.

    XZ can be far larger than any of the graphs, so it is formed for a few users at a time.
    """
    sizes = np.diff(data.contents.indptr).astype(np.float64)
    work = np.cumsum(np.asarray(data.bundle_edges.astype(bool) @ sizes))
    cuts = np.flatnonzero(np.diff(work // _PAIRS_AT_ONCE)) + 1
    edges = data.item_edges
    numbered = csr_array((np.arange(1, edges.nnz + 1), edges.indices, edges.indptr), edges.shape)
    important = np.zeros(numbered.nnz, bool)
    for start, stop in zip([0, *cuts], [*cuts, len(data.users)], strict=True):
        reached = data.bundle_edges[start:stop] @ data.contents
        reached.data[:] = 1
        found = csr_array(numbered[start:stop].multiply(reached))
        important[found.data.astype(np.int64) - 1] = True
    return important


def density(item_edges: Matrix) -> Floats:
    """Eq. 5: (deg u + deg i)/2 for each user–item edge."""
    edges = item_edges.tocoo()
    degrees: Floats = (np.bincount(edges.row)[edges.row] + np.bincount(edges.col)[edges.col]) / 2
    return degrees


def mask_probability(s: Floats, low: float, high: float) -> Floats:
    """Eq. 6: rises linearly with s from p_l to p_u. If all s are equal, it is midway."""
    if len(s) == 0 or s.max() == s.min():
        return np.full_like(s, (low + high) / 2)
    probability: Floats = low + (s - s.min()) / (s.max() - s.min()) * (high - low)
    return probability
