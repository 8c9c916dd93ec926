"""`evaluate --model smdg`: train, and score beside item co-occurrence."""

import time
from typing import Any

from training.fitted import Progress, Report
from training.sessions import accuracy, cooccurrence, fitting
from training.sessions.examples import SessionData, make_examples
from training.sessions.holdout import Slices
from training.sessions.settings import SmdgSettings
from training.tasks import SESSION_MODEL


def run_experiment(
    slices: Slices, settings: SmdgSettings, device: str, report: Report, *, last_only: bool
) -> dict[str, Any]:
    """`tune` chooses the epoch. With `last_only`, a test session is one example: its last click."""
    data = SessionData.of(slices.training, settings.window)
    splits = {"tune": make_examples(slices.stop, data.items, settings.window)}
    if slices.judge:
        splits["test"] = make_examples(
            slices.judge, data.items, settings.window, last_only=last_only
        )
    started = time.perf_counter()
    model, epochs, curve = fitting.fit(settings, data, splits["tune"], device=device, report=report)
    seconds = round(time.perf_counter() - started, 2)
    report(Progress("scoring"))
    own, baseline = (
        {
            name: accuracy.in_full(accuracy.ranks(scorer, split, data.items), split.targets, data)
            for name, split in splits.items()
        }
        for scorer in (fitting.scorer(model), cooccurrence.scorer(data))
    )
    return {
        "model": SESSION_MODEL,
        "epochs": epochs,
        **own,
        "baselines": {"cooccurrence": baseline},
        "settings": settings.model_dump(),
        "curve": curve,
        "training_seconds": seconds,
    }
