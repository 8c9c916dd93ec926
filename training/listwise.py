"""Fits what to add to a model's score, so that held-out bundles come first among candidates."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from serving.arrays import Floats, Mask
from training.dataset import Case

_MOST_CASES = 3000  # more would not fit a handful of weights any better
_PRIOR = 1.0  # a unit Gaussian on each standardised weight, which keeps it finite
_LEAST_TRUST = 0.05  # in the model's own score, which sets the scale of the result


class Choice(NamedTuple):
    """One user's candidates."""

    scores: Floats
    features: Floats  # features × candidates
    is_target: Mask


def sample_cases(cases: Sequence[Case]) -> list[Case]:
    return random.Random(0).sample(cases, min(len(cases), _MOST_CASES))


def fit_weights(choices: Sequence[Choice]) -> list[float]:
    """The features' weights, in units of the score, under a softmax over each user's candidates.

    Every choice needs a target, and each user counts once.
    """
    table = np.concatenate([np.vstack([c.scores, c.features]) for c in choices], axis=1)
    wanted = np.concatenate([c.is_target / c.is_target.sum() for c in choices])
    lengths = np.array([len(choice.scores) for choice in choices])
    starts = np.cumsum(lengths) - lengths

    def by_user(operation: np.ufunc, values: Floats) -> Floats:
        return np.repeat(operation.reduceat(values, starts, axis=-1), lengths, axis=-1)

    table = table - by_user(np.add, table) / np.repeat(lengths, lengths)
    scales = np.maximum(table.std(axis=1), 1e-6)
    table /= scales[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = weights @ table
        logits -= by_user(np.maximum, logits)
        exponentials = np.exp(logits)
        totals = by_user(np.add, exponentials)
        value = wanted @ (np.log(totals) - logits) + _PRIOR / 2 * weights @ weights
        return float(value), table @ (exponentials / totals - wanted) + _PRIOR * weights

    bounds = [(_LEAST_TRUST, None)] + [(None, None)] * (len(table) - 1)
    start = np.eye(len(table))[0]
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    trust, *others = found.x / scales
    return [float(weight / trust) for weight in others]
