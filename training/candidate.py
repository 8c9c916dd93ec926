"""From the event log to a judged snapshot on disk. This runs in a process of its own."""

import random
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from serving import snapshot_files
from serving.catalogue import Catalogue
from serving.history import DAY
from serving.ranker import Ranker
from serving.snapshot import Calibration, Manifest
from storage import histories, registry
from storage.database import Database
from storage.errors import InputError
from storage.state import read_state
from storage.values import now
from training import calibration, contest, evaluation, gate, models, stored
from training.dataset import Case, Dataset
from training.exporter import export
from training.fitted import Fitted, Progress, Recipe, Report
from training.gate import Verdict
from training.tasks import Outcome, TrainingTask, in_stage
from training.text import refit

IN_SERVICE = "the model in service"
_MAX_JUDGED = 5000
_NEW_FOR_MS = 30 * DAY


class NothingToLearnError(InputError):
    pass


def train_candidate(task: TrainingTask, report: Report, *, even_if_empty: bool = False) -> Outcome:
    """Fit on the earlier events and judge; if that passes, fit on everything and write it."""
    models.resolve(task.recipe)
    report(Progress("reading"))
    database = Database(task.database_url)
    try:
        with database.read() as connection:
            run = _Run(task, connection, report)
    finally:
        database.close()
    if not (run.is_learnable or even_if_empty):
        raise NothingToLearnError(
            "there is nothing to learn from: store bundle events, "
            "or item events and the bundles' contents"
        )
    return run.finish()


class _Run:
    def __init__(self, task: TrainingTask, connection: Connection, report: Report) -> None:
        """Reads all that the run needs, so that no transaction stays open while it trains."""
        self._task, self._report = task, report
        self._read_at = now()
        self._state = read_state(connection)
        self._catalogue = Catalogue()
        stored.refresh_catalogue(connection, self._catalogue)
        self._first_new = _first_new_bundle(connection)
        self._serving = registry.in_service(connection)
        self._events = histories.count_after(connection, 0)
        self._split, self._rival, self._stand_in_data = contest.arrange(
            connection, self._catalogue, task.recipe, self._serving, task.folder
        )
        self.is_learnable = self._split.everything.is_learnable

    def finish(self) -> Outcome:
        split = self._split
        if len(split.judge) < gate.MIN_CASES:
            reason = (
                f"too little data to judge: {len(split.judge)} of {gate.MIN_CASES} users needed"
            )
            serving = self._serving
            if (
                serving
                and serving.metrics["gate"]
                and Recipe(**serving.recipe) != self._task.recipe
            ):
                return Outcome(f"{reason}, and another recipe is in service that was judged", {})
            fitted, ranker = self._fit_and_calibrate(
                "training", self._task.recipe, split.everything, []
            )
            return self._accept(ranker, Verdict(True, reason, {}), fitted)

        cases = random.Random(0).sample(split.judge, min(len(split.judge), _MAX_JUDGED))
        fitted, candidate = self._fit_and_calibrate(
            "training", self._task.recipe, split.training, split.stop
        )
        rivals = {"popularity": evaluation.score(candidate, cases, personalised=False)}
        if rival := self._model_in_service():
            rivals[IN_SERVICE] = evaluation.score(rival, cases)
        self._report(Progress("judging"))
        lists = evaluation.score(candidate, cases)
        known = rival.snapshot.users.rows if rival else {}
        verdict = gate.judge(cases, lists, rivals, np.array([case.user in known for case in cases]))
        if not verdict.passed:
            return Outcome(verdict.reason, _metrics(verdict, fitted))

        refitted = self._fit(
            "training on all events", self._task.recipe, split.everything, epochs=fitted.epochs
        )
        final = self._ranker(
            self._task.recipe, refitted, split.everything, candidate.snapshot.manifest.calibration
        )
        if final.snapshot.text:
            is_broken = refit.is_broken(final, candidate, cases)
        else:  # it has now seen the answers, so only a broken fit can do worse than before
            is_broken = gate.is_worse(evaluation.score(final, cases).ndcg(), lists.ndcg())
        if is_broken:
            reason = "the candidate passed, but came out worse when fitted again on all events"
            return Outcome(reason, _metrics(verdict, fitted))
        return self._accept(final, verdict, fitted)

    def _model_in_service(self) -> Ranker | None:
        if self._rival is not None:
            return Ranker(self._rival, self._catalogue)
        if self._serving is None or self._stand_in_data is None:
            return None
        recipe = Recipe(**self._serving.recipe)
        return self._fit_and_calibrate(
            "training the model in service again", recipe, self._stand_in_data, self._split.stop
        )[1]

    def _fit_and_calibrate(
        self, stage: str, recipe: Recipe, data: Dataset, cases: list[Case]
    ) -> tuple[Fitted, Ranker]:
        known = sum(case.user in data.users.rows for case in cases)
        fitted = self._fit(stage, recipe, data, cases if known >= gate.MIN_CASES else [])
        self._report(Progress("calibrating"))
        chosen = calibration.calibrate(
            self._ranker(recipe, fitted, data, Calibration()), data, cases
        )
        return fitted, self._ranker(recipe, fitted, data, chosen)

    def _fit(
        self,
        stage: str,
        recipe: Recipe,
        data: Dataset,
        validation: list[Case] | None = None,
        epochs: int | None = None,
    ) -> Fitted:
        return models.fit(
            recipe,
            data,
            validation or [],
            epochs=epochs,
            device=self._task.device,
            report=in_stage(stage, self._report),
        )

    def _ranker(self, recipe: Recipe, fitted: Fitted, data: Dataset, chosen: Calibration) -> Ranker:
        manifest = Manifest(
            model=recipe.model,
            settings=models.resolve(recipe).settings.model_dump(),
            position=self._state.position,
            catalogue_revision=self._state.catalogue_revision,
            calibration=chosen,
        )
        return Ranker(export(fitted, data, manifest, self._first_new), self._catalogue)

    def _accept(self, ranker: Ranker, verdict: Verdict, fitted: Fitted) -> Outcome:
        self._report(Progress("exporting"))
        data = self._split.everything
        metrics = _metrics(verdict, fitted) | {
            "trained_at": now(),
            "events": self._events,
            "users": len(data.users),
            "bundles": len(data.bundles),
            "items": len(data.items),
            "bundle_edges": data.bundle_edges.nnz,
            "item_edges": data.item_edges.nnz,
        }
        manifest = ranker.snapshot.manifest.model_copy(update={"metrics": metrics})
        self._task.folder.mkdir(parents=True)
        snapshot_files.save(replace(ranker.snapshot, manifest=manifest), self._task.folder)
        return Outcome(
            verdict.reason, metrics, True, self._state.position, self._read_at, self._task.recipe
        )


def _metrics(verdict: Verdict, fitted: Fitted) -> dict[str, Any]:
    return {"gate": verdict.figures, "epochs": fitted.epochs, "curve": fitted.curve}


def _first_new_bundle(connection: Connection) -> int | None:
    """Bundles are new for 30 days after a model first lacks them; none is to the first model."""
    earlier = registry.list_all(connection)
    old = [model for model in earlier if model.created_at < now() - _NEW_FOR_MS] or earlier[-1:]
    return int(old[0].metrics["bundles"]) if old else None
