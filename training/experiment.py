"""Trains and scores a model without putting it in service."""

import time
from functools import partial
from typing import Any, NamedTuple

from serving.ranker import Ranker
from serving.snapshot import Manifest
from training import evaluation, models
from training.dataset import Case, Splits
from training.exporter import export
from training.fitted import Fitted, Progress, Recipe, Report

_BASELINES = {
    "popularity": partial(evaluation.recommend, personalised=False),
    "item_overlap": evaluation.by_item_overlap,
}


class Experiment(NamedTuple):
    splits: Splits
    ranker: Ranker
    summary: dict[str, Any]

    def top_bundles(self, user: str) -> list[str]:
        case = Case(user, self.splits.histories[user], frozenset())
        rows = evaluation.recommend(self.ranker, case, evaluation.K)
        return [self.splits.catalogue.ids.ids[row] for row in rows.tolist()]


def run_experiment(
    splits: Splits, recipe: Recipe, device: str, report: Report, *, detailed: bool = False
) -> Experiment:
    """All is chosen on the tune split. `detailed` adds the baselines and each view's curve."""
    started = time.perf_counter()
    fitted = models.fit(
        recipe, splits.data, splits.tune, device=device, report=report, by_view=detailed
    )
    seconds = round(time.perf_counter() - started, 2)
    report(Progress("scoring"))
    experiment = assess(splits, recipe, fitted, detailed=detailed)
    experiment.summary["training_seconds"] = seconds
    return experiment


def assess(splits: Splits, recipe: Recipe, fitted: Fitted, *, detailed: bool = False) -> Experiment:
    settings = models.resolve(recipe).settings.model_dump()
    snapshot = export(fitted, splits.data, Manifest(model=recipe.model, settings=settings))
    ranker = Ranker(snapshot, splits.catalogue)
    baselines = {}
    if detailed:
        baselines |= {name: _scores(ranker, splits, rule) for name, rule in _BASELINES.items()}
    summary = {
        "model": recipe.model,
        "epochs": fitted.epochs,
        **_scores(ranker, splits),
        "baselines": baselines,
        "settings": settings,
        "curve": fitted.curve,
    }
    return Experiment(splits, ranker, summary)


def _scores(
    ranker: Ranker, splits: Splits, choose: evaluation.Chooser = evaluation.recommend
) -> dict[str, dict[str, float]]:
    return {
        name: evaluation.full_report(ranker, cases, splits.data, choose)
        for name, cases in (("tune", splits.tune), ("test", splits.test))
        if cases
    }
