"""The baseline that a session model has to beat: items that were clicked near these."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from serving.arrays import Floats, Rows
from serving.sessions import NO_ITEM
from training.sessions.examples import SessionData

_TIE_BREAK = 1e-6


def scorer(data: SessionData) -> Callable[[Rows], Floats]:
    """Cosine item-kNN, in which nearer clicks count for more. It predicts repeats too."""
    (clicks, targets), count = data.examples, len(data.items)
    followed = _by_recency(targets[:, None], count).T @ _by_recency(clicks, count)
    damping = sparse.diags_array(data.clicks.astype(np.float32) ** -0.5)
    similarity = (damping @ (followed + followed.T) @ damping).tocsr()
    popularity = (_TIE_BREAK * data.clicks / data.clicks.max()).astype(np.float32)
    return lambda rows: (_by_recency(rows, count) @ similarity).toarray() + popularity


def _by_recency(clicks: Rows, items: int) -> sparse.csr_array:
    sessions, ages = np.nonzero(clicks != NO_ITEM)
    weights = 1 / (1 + ages.astype(np.float32))
    return sparse.csr_array((weights, (sessions, clicks[sessions, ages])), (len(clicks), items))
