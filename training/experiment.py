"""Trains and scores a model without putting it in service."""

import copy
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from serving.ranker import Ranker
from serving.snapshot import Calibration, Manifest, NewBundleBias
from training import evaluation, models, new_bundles
from training.dataset import Case, Splits
from training.exporter import export
from training.fitted import Fitted, Progress, Recipe, Report
from training.learning.device_scan import scan_on
from training.reordering import fit_second_stage

_SPLITS = ("tune", "test")
_BASELINES: dict[str, evaluation.Chooser] = {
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
    splits: Splits,
    recipe: Recipe,
    device: str,
    report: Report,
    *,
    detailed: bool = False,
    rivals: Mapping[str, Recipe] | None = None,
) -> Experiment:
    """All is chosen on the tune split. `detailed` adds the baselines and each view's curve.

    `rivals` are trained too, and scored among the baselines.
    """
    started = time.perf_counter()
    fitted = models.fit(
        recipe, splits.data, splits.tune, device=device, report=report, by_view=detailed
    )
    seconds = round(time.perf_counter() - started, 2)
    report(Progress("scoring"))
    experiment = assess(splits, recipe, fitted, device, detailed=detailed)
    experiment.summary["training_seconds"] = seconds
    for name, rival in (rivals or {}).items():
        summary = run_experiment(splits, rival, device, partial(_report_as, name, report)).summary
        experiment.summary["baselines"][name] = {s: summary[s] for s in _SPLITS if s in summary}
    return experiment


def assess(
    splits: Splits, recipe: Recipe, fitted: Fitted, device: str, *, detailed: bool = False
) -> Experiment:
    settings = models.resolve(recipe).settings.model_dump()
    # A split has no launch dates, so bundles that nobody took are new if tune has buyers for them.
    data = splits.data
    first_new = 0 if new_bundles.are_in_demand(~data.taken, data.bundles, splits.tune) else None
    snapshot = export(fitted, data, Manifest(model=recipe.model, settings=settings), first_new)
    ranker = Ranker(snapshot, splits.catalogue, scan_on(device, snapshot))
    bias = new_bundles.bias_by_demand(ranker, splits.tune) or NewBundleBias()
    ranker = ranker.calibrated(Calibration(new_bundle_bias=bias))
    baselines = {}
    if second_stage := fit_second_stage(ranker, splits.tune):
        baselines["first_stage"] = _scores(ranker, splits)
        ranker = ranker.calibrated(Calibration(new_bundle_bias=bias, second_stage=second_stage))
    for name, rule in _BASELINES.items():
        if detailed or (snapshot.text and name == "popularity"):
            baselines[name] = _scores(ranker, splits, rule)
    summary = {
        "model": recipe.model,
        "epochs": fitted.epochs,
        **_scores(ranker, splits),
        "baselines": baselines,
        "settings": settings,
        "calibration": ranker.snapshot.manifest.calibration.model_dump(mode="json"),
        "curve": fitted.curve,
    }
    return Experiment(splits, ranker, summary)


def _report_as(name: str, report: Report, progress: Progress) -> None:
    report(progress._replace(stage=f"{name}, {progress.stage}"))


def _cold_recall(ranker: Ranker, cases: list[Case]) -> dict[str, float]:
    """Recall when only the new bundles are ranked, which no lift of them all can raise."""
    narrowed = copy.copy(ranker.catalogue)
    narrowed.eligible = narrowed.eligible & ranker.is_new
    new = {narrowed.ids.ids[row] for row in np.flatnonzero(ranker.is_new)}
    cases = [c._replace(targets=wanted) for c in cases if (wanted := c.targets & new)]
    if not cases:
        return {}
    lists = evaluation.score(Ranker(ranker.snapshot, narrowed), cases)
    return {f"cold_recall@{evaluation.K}": float(lists.recall().mean())}


def _scores(
    ranker: Ranker, splits: Splits, choose: evaluation.Chooser = evaluation.recommend
) -> dict[str, dict[str, float]]:
    retrieval = splits.is_retrieval or ranker.snapshot.text is not None
    return {
        name: evaluation.full_report(ranker, cases, splits.data, choose, retrieval=retrieval)
        | (_cold_recall(ranker, cases) if choose is evaluation.recommend else {})
        for name, cases in zip(_SPLITS, (splits.tune, splits.test), strict=True)
        if cases
    }
