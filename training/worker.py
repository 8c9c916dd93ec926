"""The worker: takes jobs, keeps the schedule and prunes snapshots."""

import logging
import threading
import time

from sqlalchemy import Connection

from storage import jobs, registry
from storage.database import OUTAGES, Database
from storage.jobs import Job, Trigger
from training.repair import repair
from training.retention import Retention, prune
from training.runner import JobRunner, Workplace
from training.schedule import Schedule

_POLL_SECONDS = 0.5
_PRUNE_SECONDS = 60
_SCRUB_AGAIN_MS = 3_600_000

logger = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, database: Database, workplace: Workplace, schedule: Schedule, retention: Retention
    ) -> None:
        self._database, self._workplace = database, workplace
        self._schedule, self._retention = schedule, retention
        self._prune_at = 0.0
        self.stopping = threading.Event()

    def run(self) -> None:
        """Work until `stopping` is set. A job in progress then goes back to the queue."""
        while not self.stopping.is_set():
            try:
                self.step()
            except Exception as error:
                # An abandoned job's lease runs out by itself.
                is_outage = isinstance(error, (*OUTAGES, OSError))
                logger.error("the worker will go on after: %s", error, exc_info=not is_outage)
                self.stopping.wait(10 * _POLL_SECONDS)
            self.stopping.wait(_POLL_SECONDS)

    def step(self) -> None:
        """Queue what is due, and run at most one job."""
        repair(self._database, self._workplace.store)
        with self._database.read() as connection:
            waiting, instant = jobs.unfinished(connection), jobs.clock(connection)
            trigger = None if waiting else self._due(connection)
        job = None
        if trigger or any(other.lease_until <= instant for other in waiting):
            with self._database.write() as connection:
                if trigger and not jobs.unfinished(connection):
                    jobs.enqueue(connection, trigger)
                job = jobs.claim(connection)
        if job is not None:
            logger.info("job %s started (%s)", job.id, job.trigger, extra=_fields(job))
            JobRunner(self._database, self._workplace, job, stopping=self.stopping).run()
            with self._database.read() as connection:
                job = jobs.get(connection, job.id)
            outcome = job.id, job.status, bool(job.promoted), job.reason
            logger.info("job %s %s, promoted: %s; %s", *outcome, extra=_fields(job))
        if job is not None or time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_SECONDS
            prune(self._database, self._workplace.store, self._retention)

    def _due(self, connection: Connection) -> Trigger | None:
        serving = registry.in_service(connection)
        if (
            serving
            and self._retention.is_overdue(connection, serving)
            and not _scrub_just_failed(connection)
        ):
            return "erasure"
        return self._schedule.due(connection)


def _fields(job: Job) -> dict[str, object]:
    return {"job_id": job.id, "attempt": job.attempts, "status": job.status}


def _scrub_just_failed(connection: Connection) -> bool:
    return any(
        job.trigger == "erasure"
        and job.status != "succeeded"
        and job.created_at > jobs.clock(connection) - _SCRUB_AGAIN_MS
        for job in jobs.find(connection, limit=1)
    )
