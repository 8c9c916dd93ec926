"""Trains and scores a model on a dataset folder, with no database."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from serving.ranker import Ranker
from serving.snapshot import Manifest
from training import evaluation, models
from training.dataset import Case
from training.exporter import export
from training.fitted import Progress, Recipe, Report
from training.folder import Folder, read_folder


class Experiment(NamedTuple):
    folder: Folder
    ranker: Ranker
    summary: dict[str, Any]

    def top_bundles(self, user: str) -> list[str]:
        case = Case(user, self.folder.histories[user], frozenset())
        rows = evaluation.recommend(self.ranker, case, evaluation.K)
        return [self.folder.catalogue.ids.ids[row] for row in rows.tolist()]


def run_experiment(path: Path, recipe: Recipe, device: str, report: Report) -> Experiment:
    """The epoch is chosen on the tune split; the test split is scored once, at the end."""
    settings = models.resolve(recipe).settings.model_dump()
    report(Progress("reading"))
    folder = read_folder(path)
    started = time.perf_counter()
    fitted = models.fit(recipe, folder.data, folder.tune, device=device, report=report)
    summary: dict[str, Any] = {
        "model": recipe.model,
        "epochs": fitted.epochs,
        "training_seconds": round(time.perf_counter() - started, 2),
    }
    report(Progress("scoring"))
    snapshot = export(fitted, folder.data, Manifest(model=recipe.model, settings=settings))
    ranker = Ranker(snapshot, folder.catalogue)
    for name, cases in (("tune", folder.tune), ("test", folder.test)):
        if cases:
            summary[name] = evaluation.full_report(ranker, cases, folder.data)
    return Experiment(folder, ranker, summary | {"settings": settings, "curve": fitted.curve})
