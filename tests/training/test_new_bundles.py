"""Held-out demand for bundles that nobody took in training."""

import random
from dataclasses import replace

import numpy as np
import pytest

from serving.snapshot import Calibration
from serving.vocabulary import Vocabulary
from tests.planted import GROUPS, group_of
from tests.service import QUICK
from training.calibration import calibrate
from training.dataset import Case
from training.experiment import run_experiment
from training.fitted import Recipe
from training.folder import read_folder
from training.new_bundles import are_in_demand


def with_launches(planted):
    """Each group gets five new bundles of six items, and five of two, which nobody will want."""
    draw, launches = random.Random(0), {}
    for group in range(GROUPS):
        items = [f"i{group}-{n}" for n in range(10)]
        launches |= {f"n{group}-{n}": draw.sample(items, 6 if n < 5 else 2) for n in range(10)}
    return replace(planted, contents=planted.contents | launches)


def run(planted, folder):
    splits = read_folder(planted.write_folder(folder))
    return run_experiment(splits, Recipe(settings=QUICK), "cpu", lambda progress: None)


def test_when_demand_goes_to_new_bundles_the_right_ones_are_lifted(planted, tmp_path):
    draw = random.Random(0)
    held_out = {user: f"n{group_of(user)}-{draw.randrange(5)}" for user in planted.held_out}
    splits, ranker, summary = run(replace(with_launches(planted), held_out=held_out), tmp_path)
    # Ten new bundles of the user's group, in any order, would give 0.5.
    assert summary["test"]["recall@5"] > 0.8
    assert summary["test"]["cold_recall@20"] == 1

    bias = ranker.snapshot.manifest.calibration.new_bundle_bias
    in_service = calibrate(ranker.calibrated(Calibration()), splits.data, splits.tune)
    assert in_service.new_bundle_bias == pytest.approx(bias, rel=0.01)


def test_with_no_such_demand_nothing_is_lifted(planted, tmp_path):
    _, ranker, summary = run(with_launches(planted), tmp_path)
    assert not ranker.is_new.any()
    assert summary["test"]["recall@5"] > 0.8


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [(range(60), 100, True), ([0] * 900, 100, False), (range(60), 200, False)],
    ids=["broad", "one hit", "less than a fair share"],
)
def test_what_counts_as_demand(new, old, expected):
    """Half of the catalogue is new, so a quarter of the demand is its fair share."""
    cases = [Case("ann", None, frozenset([str(row)])) for row in [*new, *[199] * old]]
    assert are_in_demand(np.arange(200) < 100, Vocabulary(map(str, range(200))), cases) is expected
