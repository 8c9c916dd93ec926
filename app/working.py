"""Runs the worker under the settings: for good, as a supervised child, or for one job."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from multiprocessing.process import BaseProcess

from app.logs import configure_logging
from app.settings import Settings
from storage import jobs
from storage.jobs import Job
from training.child import SPAWN, when_parent_dies
from training.fitted import Progress, Recipe, Report
from training.retention import Retention, prune
from training.runner import JobRunner, Workplace
from training.schedule import Schedule
from training.worker import Worker

_RESTART_SECONDS = 2
_STOP_SECONDS = 10

logger = logging.getLogger(__name__)


def workplace_of(settings: Settings) -> Workplace:
    return Workplace(
        settings.prepare_database_url(),
        settings.open_model_store(),
        settings.device,
        settings.index,
        settings.train_sessions,
    )


def schedule_of(settings: Settings) -> Schedule:
    if settings.retrain_schedule == "off":
        return Schedule(None, settings.retrain_after_events or 0)
    return Schedule(settings.retrain_schedule, settings.retrain_after_events)


def retention_of(settings: Settings) -> Retention:
    return Retention(settings.keep_models, settings.erasure_days)


def run_worker(settings: Settings, *, is_child: bool = False) -> None:
    """Work until SIGTERM or Ctrl-C."""
    configure_logging(settings)
    with closing(settings.open_database()) as database:
        worker = Worker(
            database, workplace_of(settings), schedule_of(settings), retention_of(settings)
        )
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: worker.stopping.set())
        if is_child:
            when_parent_dies(worker.stopping.set)
            os.nice(10)  # it shares the API's cores, and requests come first
        worker.run()


@contextmanager
def child_worker(settings: Settings) -> Iterator[None]:
    stopping = threading.Event()

    def start() -> BaseProcess:
        process = SPAWN.Process(target=run_worker, args=(settings,), kwargs={"is_child": True})
        process.start()
        return process

    def supervise() -> None:
        process = start()
        while not stopping.wait(_RESTART_SECONDS):
            if not process.is_alive():
                logger.error("the worker ended with code %s; starting another", process.exitcode)
                process = start()
        process.terminate()
        process.join(_STOP_SECONDS)
        process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def train_now(settings: Settings, recipe: Recipe, report: Report) -> Job:
    """Run one job here, after any that is running, and return its final row."""
    with closing(settings.open_database()) as database:
        workplace = workplace_of(settings)
        with database.write() as connection:
            job_id = jobs.enqueue(connection, "command", recipe.model_dump()).id
            job = jobs.claim(connection, job_id) or jobs.get(connection, job_id)
            is_ours = job.status == "running"
        try:
            while job.status in ("queued", "running"):
                if is_ours:
                    JobRunner(database, workplace, job, report).run()
                else:
                    report(
                        Progress(**job.progress)
                        if job.progress
                        else Progress("waiting for its turn")
                    )
                    time.sleep(1)
                with database.write() as connection:
                    claimed = jobs.claim(connection, job_id)
                    job, is_ours = claimed or jobs.get(connection, job_id), claimed is not None
        except KeyboardInterrupt:
            with database.write() as connection:
                jobs.cancel(connection, job_id)
            raise
        finally:
            prune(database, workplace.store, retention_of(settings))
        return job
