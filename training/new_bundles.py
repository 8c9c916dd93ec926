"""The bias that lets a bundle placed by its items compete with trained ones."""

from collections.abc import Sequence

import numpy as np

from serving.arrays import Mask, top
from serving.placements import traits
from serving.ranker import Ranker
from serving.snapshot import NewBundleBias
from serving.vocabulary import Vocabulary
from training.dataset import Case
from training.evaluation import allowed_for
from training.listwise import Choice, fit_weights, sample_cases

# Of an average bundle's. Less than all, because a bundle that nobody has taken is a guess.
FAIR_EXPOSURE = 0.5
_SOLD_NEEDED = 40  # distinct new bundles: one hit says little about the next launch
_POOL = 300


def are_in_demand(is_new: Mask, bundles: Vocabulary, cases: Sequence[Case]) -> bool:
    """Whether many new bundles were taken in these cases, and more than their fair share."""
    taken = np.array([row for case in cases for row in bundles.known_rows(case.targets)], np.intp)
    new = taken[is_new[taken]]
    is_broad = len(np.unique(new)) >= _SOLD_NEEDED
    return is_broad and bool(len(new) / len(taken) > FAIR_EXPOSURE * is_new.mean())


def bias_by_demand(ranker: Ranker, cases: Sequence[Case]) -> NewBundleBias | None:
    """The bias that best predicts these cases, if new bundles are in demand in them.

    `ranker` must have no such bias yet.
    """
    snapshot, is_new = ranker.snapshot, ranker.is_new
    if not (snapshot.views and are_in_demand(is_new, ranker.catalogue.ids, cases)):
        return None
    table = np.zeros((len(NewBundleBias._fields), len(is_new)), np.float32)
    is_placed = np.zeros_like(is_new)
    for row in np.flatnonzero(snapshot.unproven).tolist():
        table[:, row] = traits(snapshot, snapshot.items_of(row))
        is_placed[row] = ranker.placements.is_known(row)
    choices = []
    for case in sample_cases(cases):
        if query := ranker.query(case.user, case.history):
            scores, allowed = ranker.scan(query), allowed_for(ranker, case.history, case.at)
            pools = (np.where(allowed & side, scores, -np.inf) for side in (is_placed, ~is_new))
            rows = np.concatenate([top(pool, _POOL) for pool in pools])
            is_target = np.isin(rows, ranker.catalogue.ids.known_rows(case.targets))
            if is_target.any():
                choices.append(Choice(scores[rows], table[:, rows], is_target))
    return NewBundleBias(*fit_weights(choices)) if len(choices) >= _SOLD_NEEDED else None
