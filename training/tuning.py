"""Searches a model's settings with Optuna, on validation data only."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from storage.errors import InputError
from training import accuracy, models
from training.dataset import Case, Dataset
from training.fitted import DivergedError, Progress, Recipe, Report


def _log(low: float, high: float) -> FloatDistribution:
    return FloatDistribution(low, high, log=True)


_PAPER_RANGES: dict[str, BaseDistribution] = {
    "margin": FloatDistribution(0.5, 2),
    "bundle_curvature": FloatDistribution(1, 4),
    "item_curvature": FloatDistribution(1, 4),
    "mask_weight": FloatDistribution(0, 2),
    "mutual_weight": _log(0.05, 2),
    "alpha": FloatDistribution(0.1, 0.9),
    "temperature": FloatDistribution(0.8, 1.2),
}
_TOWER_RANGES: dict[str, BaseDistribution] = {
    "learning_rate": _log(0.001, 0.01),
    "negative_weight": _log(2, 64),
    "layers": IntDistribution(1, 3),
}
SPACES: dict[str, dict[str, BaseDistribution]] = {
    "hypermlbr": {
        "learning_rate": _log(0.003, 0.03),
        "regularisation": _log(1, 40),
        "edge_dropout": FloatDistribution(0, 0.7),
        "reach": FloatDistribution(0.3, 1),
        "margin": FloatDistribution(1, 2.5),
        "contrast_weight": _log(0.02, 0.5),
        "mask_weight": _log(0.01, 0.5),
        "mutual_weight": _log(0.05, 2),
    },
    "hypermlbr-paper": _PAPER_RANGES,
    "crosscbr": {
        "weight_decay": _log(1e-6, 1e-3),
        "layers": IntDistribution(1, 3),
        "dropout": FloatDistribution(0, 0.5),
        "contrast_weight": _log(0.01, 1),
        "contrast_temperature": FloatDistribution(0.1, 0.5),
    },
    "calbrec": {
        "weight_decay": _log(1e-6, 1e-3),
        "layers": IntDistribution(1, 3),
        "adapter_weight": _log(0.01, 1),
        "head_penalty": _log(1e-3, 1),
        "prototype_weight": _log(1e-3, 0.3),
        "prototype_temperature": FloatDistribution(0.1, 0.5),
    },
    "tsn": _TOWER_RANGES
    | {"compatibility_weight": _log(0.003, 1), "cnn_ratio": FloatDistribution(0.4, 2)},
    "dssm": _TOWER_RANGES,
}
# Pruning waits for a few whole trials, and for a slow starter to show what it can do.
_TRIALS_BEFORE_PRUNING = 3
_EPOCHS_BEFORE_PRUNING = 10


class Trial(NamedTuple):
    recipe: Recipe
    figures: dict[str, float]  # on the validation cases, at the best epoch


def tune(
    start: Recipe,
    data: Dataset,
    validation: Sequence[Case],
    *,
    seconds: float,
    most_trials: int | None = None,
    device: str = "cpu",
    report: Report = lambda progress: None,
    clock: Callable[[], float] = time.monotonic,
) -> list[Trial]:
    """The trials that finished. The first is `start`, which runs to its end whatever the budget.

    What `start` sets is held fixed. Any other trial is dropped at the epoch when time runs out.
    """
    defaults = models.resolve(start).settings
    space = _space(start)
    if not data.findable(validation):
        raise InputError("tuning needs held-out bundles and users that are in the training data")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=defaults.seed),
        pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING, _EPOCHS_BEFORE_PRUNING),
    )
    study.enqueue_trial({name: getattr(defaults, name) for name in space})
    deadline = clock() + seconds

    def run(trial: optuna.Trial) -> Trial:
        def follow(progress: Progress) -> None:
            report(progress._replace(stage=f"trial {trial.number + 1}"))
            trial.report(accuracy.quality(progress.figures or {}), progress.epoch)
            if trial.number and (trial.should_prune() or clock() >= deadline):
                raise optuna.TrialPruned

        recipe = Recipe(model=start.model, settings=start.settings | _rounded(trial.params))
        fitted = models.fit(recipe, data, validation, device=device, report=follow)
        return Trial(recipe, fitted.curve[fitted.epochs - 1])

    finished: list[Trial] = []
    while not finished or (clock() < deadline and len(study.trials) != most_trials):
        trial = study.ask(space)
        try:
            finished.append(run(trial))
        except (optuna.TrialPruned, DivergedError):
            if not finished:
                raise
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            study.tell(trial, accuracy.quality(finished[-1].figures))
    return finished


def _space(start: Recipe) -> dict[str, BaseDistribution]:
    ranges = SPACES.get(start.model, {})
    if free := {name: found for name, found in ranges.items() if name not in start.settings}:
        return free
    raise InputError(f"{start.model} has no settings left to tune")


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    """Three digits are as good as seventeen, and can be read."""
    return {k: float(f"{v:.3g}") if isinstance(v, float) else v for k, v in values.items()}
