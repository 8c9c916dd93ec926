"""Recall and NDCG, one value for each user."""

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


def headline(hits: Mask, wanted: Rows) -> dict[str, float]:
    means = (float(measure(hits, wanted, K).mean()) for measure in (recall, ndcg))
    return dict(zip(HEADLINE, means, strict=True))


def quality(figures: Mapping[str, float]) -> float:
    """What epochs and settings are chosen by. The two together are steadier than either."""
    return sum(figures[name] for name in HEADLINE)
