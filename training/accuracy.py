"""Recall, NDCG, hit rate and reciprocal rank, one value for each user."""

from collections.abc import Mapping

import numpy as np

from serving.arrays import Floats, Mask, Rows

K = 20
HEADLINE = (f"recall@{K}", f"ndcg@{K}")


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


def hit_rate(hits: Mask, k: int) -> Floats:
    """1 for a user with any hit in the top k."""
    return hits[:, :k].any(axis=1).astype(float)


def reciprocal_rank(hits: Mask, k: int) -> Floats:
    """Of the first hit; 0 if the top k has none."""
    top = hits[:, :k]
    best: Floats = (top / np.arange(1, top.shape[1] + 1)).max(axis=1, initial=0)
    return best


def headline(hits: Mask, wanted: Rows) -> dict[str, float]:
    means = (float(measure(hits, wanted, K).mean()) for measure in (recall, ndcg))
    return dict(zip(HEADLINE, means, strict=True))


def quality(figures: Mapping[str, float]) -> float:
    """What epochs and settings are chosen by. The two together are steadier than either."""
    return sum(figures[name] for name in HEADLINE)
