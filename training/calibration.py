"""Fits, on held-out cases, the few numbers that serving adds to a model's score."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, top
from serving.history import History
from serving.overlap import item_shares, overlap
from serving.placements import place_new
from serving.ranker import Query, Ranker, history_length
from serving.snapshot import Blend, Calibration, NewBundleBias
from training import accuracy
from training.dataset import Case, Dataset
from training.evaluation import K, allowed_for
from training.exporter import can_be_placed, imputing_placer
from training.new_bundles import FAIR_EXPOSURE, bias_by_demand
from training.reordering import fit_second_stage

SHORT_HISTORY = 3  # with this many bundles, the model stands alone

_CASES_WANTED = 400
_CASES_NEEDED = 50
_MOST_CASES = 1000
_POOL = 100
_SAMPLED_USERS = 300
_SAMPLED_BUNDLES = 1000
# In standard deviations of the model's score. The last popularity weight is the popular list.
_POPULARITY_WEIGHTS = (0, 0.125, 0.25, 0.5, 1, 2, 4, 64)
_OVERLAP_WEIGHTS = (0, 1, 2, 4, 8, 16, 32)
_UNVALIDATED = Blend(popularity=0.25, overlap=4)


def calibrate(ranker: Ranker, data: Dataset, cases: Sequence[Case]) -> Calibration:
    """With too few cases, the blends get cautious defaults."""
    if not ranker.snapshot.views:
        return Calibration()
    cases = random.Random(0).sample(list(cases), len(cases))
    users = _sample_users(ranker, data)
    spread = float(np.median([user.spread for user in users])) if users else 0.0
    spread = spread or 1.0
    blends = [_best_blend(ranker, _of_length(cases, n), spread) for n in range(SHORT_HISTORY)]
    bias = bias_by_demand(ranker, cases) or NewBundleBias(_fair_bias(ranker, data, users))
    first_stage = Calibration(blends=blends, new_bundle_bias=bias, spread=spread)
    second_stage = fit_second_stage(ranker.calibrated(first_stage), cases)
    return first_stage.model_copy(update={"second_stage": second_stage})


class _User(NamedTuple):
    query: Query
    spread: float
    entry_score: float  # what it takes to get into their list


def _list_length(bundles: int) -> int:
    return max(min(K, bundles // 4), 1)


def _sample_users(ranker: Ranker, data: Dataset) -> list[_User]:
    users = []
    for user, history in data.sample_histories(_SAMPLED_USERS):
        if query := ranker.query(user, history, Blend()):
            scores = ranker.scan(query)[: len(data.bundles)]
            spread = float(scores.std())
            scores[data.bundles.known_rows(history.bundles)] = scores.min()
            users.append(_User(query, spread, scores[top(scores, _list_length(len(scores)))[-1]]))
    return users


def _fair_bias(ranker: Ranker, data: Dataset, users: list[_User]) -> float:
    """The bias at which a new bundle gets its fair share of users' lists.

    A mean of vectors lies nearer the origin than they do, and so too near every user. Some trained
    bundles stand in for new ones here, placed by their text or by items that are blind to them.
    """
    snapshot = ranker.snapshot
    placeable = np.flatnonzero(can_be_placed(data, by_text=snapshot.text is not None))
    count = min(math.ceil(len(placeable) / 10), _SAMPLED_BUNDLES)
    stand_ins = np.random.default_rng(0).choice(placeable, count, replace=False)
    sources = data.taken
    sources[stand_ins] = False
    views = [
        replace(view, bundles=imputing_placer(view.vectors, data, sources))
        if view.kind == "bundle"
        else view
        for view in snapshot.views
    ]
    blind = replace(snapshot, views=views)
    placed = [place_new(blind, ranker.catalogue, row) for row in stand_ins.tolist()]
    vectors = [placement.vectors for placement in placed if placement.is_known]
    if not vectors or not users:
        return 0.0
    scores = sum(
        view.metric.score(
            np.array([user.query.vectors[n] for user in users])
            @ view.metric.points(np.array([each[n] for each in vectors])).T
        )
        for n, view in enumerate(views)
    )
    shortfalls = np.array([[user.entry_score] for user in users]) - scores
    average_exposure = _list_length(len(data.bundles)) / len(data.bundles)
    return float(np.quantile(shortfalls, FAIR_EXPOSURE * average_exposure))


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
