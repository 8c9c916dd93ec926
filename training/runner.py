"""Carries one claimed job to its end."""

import importlib.util
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from serving.snapshot_files import SnapshotError
from storage import jobs, registry
from storage.database import Database
from storage.errors import HyperbundleError
from storage.jobs import Job, LeaseLostError
from storage.model_store import ModelStore
from storage.registry import ModelRecord
from storage.state import read_state
from storage.values import now
from training.child import ChildFailedError, run_in_child
from training.curves import with_curves
from training.fitted import Progress, Recipe, Report
from training.lease import Lease
from training.repair import find_damage, load_snapshot
from training.tasks import (
    PLACEHOLDER,
    SESSION_MODEL,
    IndexingTask,
    Outcome,
    ScrubbingTask,
    TrainingTask,
)

# Below this, an exact scan is about as quick as the index.
INDEX_FROM_BUNDLES = 20_000
_POLL_SECONDS = 0.25

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workplace:
    """Where and how jobs run."""

    database_url: str
    store: ModelStore
    device: str = "auto"
    index: Literal["auto", "exact", "faiss"] = "auto"
    train_sessions: bool = True


class _StoppingError(Exception):
    pass


class JobRunner:
    def __init__(
        self,
        database: Database,
        workplace: Workplace,
        job: Job,
        report: Report = lambda progress: None,
        stopping: threading.Event | None = None,
    ) -> None:
        self._database, self._workplace, self._job = database, workplace, job
        self._report, self._stopping = report, stopping or threading.Event()
        self._folder = workplace.store.folder / job.version
        self._progress: dict[str, Any] | None = None
        self._lease = Lease(database, job)

    def run(self) -> None:
        """Whatever happens, the job's row says so afterwards, unless the lease was lost."""
        job = self._job
        try:
            self._workplace.store.prepare()
            self._scrub() if job.trigger == "erasure" else self._train()
        except LeaseLostError as error:
            logger.info("%s", error)
        except _StoppingError:
            self._record(
                lambda c: jobs.release(c, job, "will be tried again: its worker was stopped")
            )
        except HyperbundleError as error:
            reason = str(error)
            self._record(lambda c: jobs.finish(c, job, "failed", reason))
        except (ChildFailedError, SnapshotError, OSError) as error:
            reason = str(error)
            self._record(lambda c: jobs.retry(c, job, reason))

    def _train(self) -> None:
        place, job = self._workplace, self._job
        with self._database.read() as connection:
            serving = registry.in_service(connection)
        standing = serving.recipe if serving and PLACEHOLDER not in serving.metrics else {}
        recipe = Recipe(**(job.recipe or standing))
        if serving is not None:
            with suppress(SnapshotError):  # the gate then fits a stand-in for it
                self._fetch(serving.version)
        task = TrainingTask(
            place.database_url,
            self._folder,
            recipe,
            place.device,
            serving,
            job.trigger == "command",
            place.train_sessions,
        )
        outcome: Outcome = run_in_child("training.version:make_version", task, self._watch)
        metrics = outcome.metrics
        if outcome.passed:
            if "index" not in metrics:  # else the bundle model was carried over, with its index
                metrics = metrics | {"index": self._index(metrics["bundles"])}
            self._publish()
        with self._database.write() as connection:
            results: dict[str, Any] = {"metrics": metrics, "progress": self._progress}
            if outcome.refused:
                results["metrics"] = metrics | {"refused": outcome.refused}
            if recipe.model == SESSION_MODEL:
                results["covers"] = None  # the schedule still owes the bundle model these events
            reason = outcome.reason
            if outcome.passed:
                obstacle = _obstacle(connection, serving)
                reason += f"; not promoted, because {obstacle}" if obstacle else ""
                results |= {"model_version": job.version, "promoted": not obstacle}
                model = ModelRecord(
                    job.version,
                    outcome.recipe.model_dump(),
                    outcome.position,
                    now(),
                    outcome.read_at,
                    metrics,
                    reason,
                )
                registry.register(connection, model)
                if not obstacle:
                    registry.promote(connection, job.version)
            jobs.finish(connection, job, "succeeded", reason, **results)

    def _index(self, bundles: int) -> dict[str, Any]:
        place = self._workplace
        pays = bundles >= INDEX_FROM_BUNDLES and importlib.util.find_spec("faiss") is not None
        if place.index == "exact" or (place.index == "auto" and not pays):
            return {"kind": "exact", "recall": 1.0}
        task = IndexingTask(place.database_url, self._folder)
        record = run_in_child("training.indexing:add_index", task, self._watch)
        return dict(record.model_dump(exclude={"slopes"}, exclude_none=True))

    def _scrub(self) -> None:
        """Replace the model in service with a copy that lacks the users erased since."""
        with self._database.read() as connection:
            serving = registry.in_service(connection)
        assert serving is not None
        read_at = now()
        self._fetch(serving.version)
        task = ScrubbingTask(
            self._workplace.database_url, self._folder.with_name(serving.version), self._folder
        )
        run_in_child("training.retention:copy_without_erased_users", task, self._watch)
        self._publish()
        reason = f"model {serving.version} without the users erased since it was trained"
        copy = serving._replace(
            version=self._job.version, created_at=now(), read_at=read_at, reason=reason
        )
        with self._database.write() as connection:
            registry.substitute(connection, serving.version, copy)
            promoted = read_state(connection).model_version == copy.version
            jobs.finish(
                connection,
                self._job,
                "succeeded",
                reason,
                model_version=copy.version,
                promoted=promoted,
            )

    def _fetch(self, version: str) -> None:
        """Put a stored snapshot beside the new one's folder, where the child looks for it."""
        self._watching(lambda: load_snapshot(self._database, self._workplace.store, version))

    def _publish(self) -> None:
        """Store the new snapshot, and read it back as a replica will."""
        store, version = self._workplace.store, self._job.version

        def publish() -> None:
            store.publish(version)
            if damage := find_damage(store, version):
                raise SnapshotError(damage)

        self._watching(publish)

    def _watching(self, transfer: Callable[[], object]) -> None:
        """A transfer can take longer than the lease."""
        executor = ThreadPoolExecutor(1)
        future = executor.submit(transfer)
        executor.shutdown(wait=False)
        while not wait([future], _POLL_SECONDS).done:
            self._watch(None)
        future.result()

    def _watch(self, progress: Progress | None) -> None:
        if self._stopping.is_set():
            raise _StoppingError
        if progress is not None:
            self._progress = with_curves(self._progress, progress)
            self._report(progress)
        self._lease.keep(self._progress)

    def _record(self, change: Callable[[Connection], None]) -> None:
        try:
            with self._database.write() as connection:
                change(connection)
        except LeaseLostError as error:
            logger.info("%s", error)


def _obstacle(connection: Connection, judged_against: ModelRecord | None) -> str | None:
    state = read_state(connection)
    if state.pinned:
        return f"a rollback pinned model {state.model_version}"
    if state.model_version != (judged_against and judged_against.version):
        return f"model {state.model_version} was put in service meanwhile"
    return None
