"""What one training job makes: a snapshot with a bundle model, and perhaps a session model.

Each is trained and judged apart. The one that is not replaced is copied from the snapshot in
service, so promotion, rollback and backup treat the two as one. This runs in a process of its own.
"""

import logging
import shutil
from contextlib import suppress

from serving import sessions, snapshot_files
from serving.snapshot import Manifest
from serving.snapshot_files import SnapshotError
from training.candidate import NothingToLearnError, train_candidate
from training.fitted import Recipe, Report
from training.sessions.candidate import Incumbent, SessionOutcome, train_sessions
from training.tasks import PLACEHOLDER, SESSION_MODEL, Outcome, TrainingTask

logger = logging.getLogger(__name__)


def make_version(task: TrainingTask, report: Report) -> Outcome:
    version = _Version(task, report)
    return version.for_sessions() if task.recipe.model == SESSION_MODEL else version.for_both()


class _Version:
    def __init__(self, task: TrainingTask, report: Report) -> None:
        self._task, self._report = task, report
        self._source = task.folder.with_name(task.serving.version if task.serving else "none")
        self._incumbent = self._load_incumbent()

    def for_sessions(self) -> Outcome:
        """A shop that has no model at all also gets its first bundle model."""
        task = self._task
        found = train_sessions(task, self._incumbent, self._report)
        assert found is not None
        if found.weights is None:
            return Outcome(found.reason, {"sessions": found.metrics})
        if task.serving is None:
            with suppress(NothingToLearnError):
                return self._join(
                    train_candidate(task._replace(recipe=Recipe()), self._report), found
                )
        return self._join(None, found)

    def for_both(self) -> Outcome:
        try:
            bundles = train_candidate(self._task, self._report)
        except NothingToLearnError as error:
            found = self._sessions_if_due()
            if found is None:
                raise
            return self._join(Outcome(str(error), {}), found)
        if not bundles.passed and self._task.is_named:
            return bundles
        return self._join(bundles, self._sessions_if_due())

    def _sessions_if_due(self) -> SessionOutcome | None:
        """Its failure does not cost the shop its new bundle model."""
        if not self._task.train_sessions:
            return None
        try:
            return train_sessions(self._task, self._incumbent, self._report)
        except Exception as error:
            logger.exception("the session model failed")
            return SessionOutcome(f"the session model failed: {error}", {})

    def _join(self, bundles: Outcome | None, found: SessionOutcome | None) -> Outcome:
        reason = "; ".join(part.reason for part in (bundles, found) if part)
        weights = found and found.weights
        is_retired = bool(self._incumbent and found and found.retires_incumbent)
        refused = None
        if bundles is None or not bundles.passed:
            refused = bundles.metrics if bundles else {}
            if weights is None and not is_retired:
                return Outcome(reason, refused)
            bundles = self._without_new_bundle_model()
            reason += f"; bundles are still ranked by {bundles.recipe.model}"

        folder, metrics = self._task.folder, dict(bundles.metrics)
        metrics.pop("sessions", None)
        if found and weights:
            weights.save(folder)
            metrics["sessions"] = found.metrics
        elif is_retired:
            reason += "; the session model is withdrawn"
        elif self._incumbent:
            sessions.carry_over(self._source, folder)
            metrics["sessions"] = self._incumbent.metrics
        manifest = Manifest.model_validate_json((folder / snapshot_files.MANIFEST).read_bytes())
        if manifest.metrics != metrics:
            snapshot_files.seal(folder, manifest.model_copy(update={"metrics": metrics}))
        return bundles._replace(reason=reason, metrics=metrics, refused=refused)

    def _without_new_bundle_model(self) -> Outcome:
        """Fill the folder with the one in service or, if there is none, with the popular list."""
        task, serving = self._task, self._task.serving
        if serving is None:
            popular = task._replace(recipe=Recipe(model="popularity"))
            outcome = train_candidate(popular, self._report, even_if_empty=True)
            return outcome._replace(metrics=outcome.metrics | {PLACEHOLDER: True, "gate": {}})
        snapshot_files.load(self._source)  # a new seal must not cover up damage
        shutil.copytree(self._source, task.folder, ignore=shutil.ignore_patterns(*sessions.FILES))
        recipe = Recipe(**serving.recipe)
        return Outcome("", serving.metrics, True, serving.position, serving.read_at, recipe)

    def _load_incumbent(self) -> Incumbent | None:
        serving = self._task.serving
        if serving and "sessions" in serving.metrics:
            with suppress(SnapshotError):
                snapshot_files.load(self._source)
                return Incumbent(sessions.load(self._source), serving.metrics["sessions"])
        return None
