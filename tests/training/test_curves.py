"""A running job's curves."""

import numpy as np

from training.curves import with_curves
from training.fitted import Progress


def test_each_stage_keeps_its_curve_and_a_long_one_stays_small_and_even():
    stored = with_curves(None, Progress("reading"))
    for epoch in range(1, 2001):
        stored = with_curves(stored, Progress("training", epoch, 2000, {"loss": 1 / epoch}))
    stored = with_curves(stored, Progress("again", 1, 5, {"loss": 2.0}))
    stored = with_curves(stored, Progress("exporting"))
    assert stored["stage"] == "exporting"
    assert stored["curves"]["again"] == [{"epoch": 1, "loss": 2.0}]
    epochs = [point["epoch"] for point in stored["curves"]["training"]]
    assert (epochs[0], epochs[-1], len(epochs)) == (1, 2000, 200)
    assert np.diff(epochs).max() <= 20
