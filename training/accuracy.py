"""Recall and NDCG, one value for each user."""

import numpy as np

from serving.arrays import Floats, Mask, Rows


def recall(hits: Mask, wanted: Rows, k: int) -> Floats:
    """Hits in the top k over the number of held-out bundles. `hits` is users × ranks."""
    found: Floats = hits[:, :k].sum(axis=1) / wanted
    return found


def ndcg(hits: Mask, wanted: Rows, k: int) -> Floats:
    """With binary gains, against an ideal list of min(k, held-out) hits."""
    discounts = 1 / np.log2(np.arange(2, k + 2))
    top = hits[:, :k]
    gain: Floats = top @ discounts[: top.shape[1]] / np.cumsum(discounts)[np.minimum(wanted, k) - 1]
    return gain
