"""Fits, on held-out cases, the few numbers that serving adds to a model's score."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from serving.arrays import Floats, top
from serving.history import History
from serving.overlap import item_shares, overlap
from serving.ranker import Ranker, history_length
from serving.snapshot import Blend, Calibration
from training import accuracy
from training.dataset import Case, Dataset
from training.evaluation import K, allowed_for

SHORT_HISTORY = 3  # with this many bundles, the model stands alone

_CASES_WANTED = 400
_CASES_NEEDED = 50
_MOST_CASES = 1000
_POOL = 100
# In standard deviations of the model's score. The last popularity weight is the popular list.
_POPULARITY_WEIGHTS = (0, 0.125, 0.25, 0.5, 1, 2, 4, 64)
_OVERLAP_WEIGHTS = (0, 1, 2, 4, 8, 16, 32)
_UNVALIDATED = Blend(popularity=0.25, overlap=4)


def calibrate(ranker: Ranker, data: Dataset, cases: Sequence[Case]) -> Calibration:
    """With too few cases, the blends get cautious defaults."""
    if not ranker.snapshot.views:
        return Calibration()
    cases = random.Random(0).sample(list(cases), len(cases))
    scans = _sample_scans(ranker, data)
    spread = float(np.median([scan.std() for scan in scans])) or 1.0
    blends = [_best_blend(ranker, _of_length(cases, n), spread) for n in range(SHORT_HISTORY)]
    return Calibration(blends=blends, spread=spread)


def _sample_scans(ranker: Ranker, data: Dataset) -> list[Floats]:
    queries = (ranker.query(user, history) for user, history in data.sample_histories(50))
    return [ranker.scan(query) for query in queries if query is not None] or [np.zeros(1)]


def _of_length(cases: Sequence[Case], length: int) -> list[tuple[str | None, Case]]:
    """Cases with this many bundles in their history, and whose own vector may be used.

    If they are few, longer histories are cut down to stand for users that training never saw.
    """
    chosen: list[tuple[str | None, Case]] = [
        (case.user, case) for case in cases if history_length(case.history) == length
    ]
    for case in cases:
        if len(chosen) < _CASES_WANTED and history_length(case.history) > length:
            chosen.append((None, case._replace(history=_cut(case.history, length))))
    return chosen[:_MOST_CASES]


def _cut(history: History, length: int) -> History:
    return replace(
        history, bundles=dict(random.Random(0).sample(list(history.bundles.items()), length))
    )


def _best_blend(ranker: Ranker, cases: list[tuple[str | None, Case]], spread: float) -> Blend:
    grid = spread * np.array(
        list(itertools.product(_POPULARITY_WEIGHTS, _OVERLAP_WEIGHTS)), np.float32
    )
    gains = [gain for user, case in cases if (gain := _gains(ranker, user, case, grid)) is not None]
    if len(gains) < _CASES_NEEDED:
        return Blend(*(spread * weight for weight in _UNVALIDATED))
    return Blend(*grid[np.mean(gains, axis=0).argmax()].tolist())


def _gains(ranker: Ranker, user: str | None, case: Case, grid: Floats) -> Floats | None:
    """One case's NDCG and recall, added, under each blend."""
    query = ranker.query(user, case.history, Blend())
    if query is None:
        return None
    catalogue = ranker.catalogue
    allowed = allowed_for(ranker, case.history, case.at)
    features = np.stack(
        [
            ranker.scan(query),
            ranker.prior,
            overlap(catalogue, item_shares(catalogue, case.history.items)),
        ]
    )
    mixed = features[0] + grid[len(grid) // 2] @ features[1:]
    pool = np.unique([top(np.where(allowed, f, -np.inf), _POOL) for f in (*features, mixed)])
    scores = features[0, pool] + grid @ features[1:, pool]
    is_target = np.isin(pool, catalogue.ids.known_rows(case.targets))
    hits = is_target[np.argsort(-scores, axis=1)[:, :K]]
    wanted = np.full(len(grid), len(case.targets))
    return accuracy.ndcg(hits, wanted, K) + accuracy.recall(hits, wanted, K)
