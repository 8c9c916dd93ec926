"""Fits the second stage's weights on held-out cases."""

from collections.abc import Sequence

import numpy as np

from serving.ranker import Ranker
from serving.second_stage import DEPTH, FEATURES
from serving.snapshot import SecondStage
from training.accuracy import K
from training.dataset import Case
from training.evaluation import allowed_for
from training.listwise import Choice, fit_weights, sample_cases

_CHOICES_NEEDED = 50


def fit_second_stage(ranker: Ranker, cases: Sequence[Case]) -> SecondStage | None:
    """None if the snapshot has no links, or too few cases have a target among their candidates."""
    if not ranker.snapshot.links:
        return None
    choices = [choice for case in sample_cases(cases) if (choice := _choice(ranker, case))]
    if len(choices) < _CHOICES_NEEDED:
        return None
    weights = fit_weights(choices)
    # The constant keeps the head of a list level with new bundles, which get no correction.
    typical = np.mean([choice.features[:, :K].mean(axis=1) for choice in choices], axis=0)
    return SecondStage(
        weights=dict(zip(FEATURES, weights, strict=True)), constant=-float(typical @ weights)
    )


def _choice(ranker: Ranker, case: Case) -> Choice | None:
    query = ranker.query(case.user, case.history)
    if query is None:
        return None
    allowed = allowed_for(ranker, case.history, case.at) & ~ranker.is_new
    rows, scores = ranker.first_stage(query, allowed, DEPTH)
    is_target = np.isin(rows, ranker.catalogue.ids.known_rows(case.targets))
    return Choice(scores, ranker.features(query, rows), is_target) if is_target.any() else None
