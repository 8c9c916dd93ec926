"""`evaluate --model smdg`: train as the worker does, and score beside item co-occurrence."""

import time
from typing import Any

from training.fitted import Progress, Report
from training.sessions import accuracy, cooccurrence, fitting
from training.sessions.examples import Examples, SessionData, make_examples
from training.sessions.holdout import Slices
from training.sessions.settings import SmdgSettings
from training.sessions.smdg import Smdg
from training.tasks import SESSION_MODEL, in_stage


def run_experiment(
    slices: Slices, settings: SmdgSettings, device: str, report: Report, *, last_only: bool
) -> dict[str, Any]:
    """`tune` chooses the epoch. A second fit, on those sessions too, is scored on `test`.

    With `last_only`, a test session is one example, for its last click.
    """
    started = time.monotonic()
    figures, baseline = {}, {}

    def score(split: str, model: Smdg, data: SessionData, examples: Examples) -> None:
        report(Progress(f"scoring {split}"))
        figures[split], baseline[split] = (
            accuracy.in_full(accuracy.ranks(scorer, examples, data.items), examples.targets, data)
            for scorer in (fitting.scorer(model), cooccurrence.scorer(data))
        )

    data = SessionData.of(slices.training, settings.window)
    tune = make_examples(slices.stop, data.items, settings.window)
    model, epochs, curve = fitting.fit(settings, data, tune, device=device, report=report)
    score("tune", model, data, tune)
    if slices.judge:
        data = SessionData.of(slices.training + slices.stop, settings.window)
        again = in_stage("training with the tune sessions", report)
        model = fitting.fit(settings, data, epochs=epochs, device=device, report=again).model
        test = make_examples(slices.judge, data.items, settings.window, last_only=last_only)
        score("test", model, data, test)
    return {
        "model": SESSION_MODEL,
        "settings": settings.model_dump(),
        "epochs": epochs,
        "training_seconds": round(time.monotonic() - started, 1),
        **figures,
        "baselines": {"cooccurrence": baseline},
        "curve": curve,
    }
