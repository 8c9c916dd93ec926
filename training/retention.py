"""Which snapshots are kept, and how erased users leave them."""

import shutil
from typing import NamedTuple

from sqlalchemy import Connection, select

from serving import sessions, snapshot_files
from serving.history import DAY
from storage import identity, jobs, registry, tables
from storage.database import Database
from storage.model_store import ModelStore
from storage.registry import ModelRecord
from storage.state import read_state
from storage.values import now
from training.exporter import keep_users
from training.fitted import Progress, Report
from training.tasks import ScrubbingTask


class Retention(NamedTuple):
    keep_models: int = 5
    erasure_days: float = 30

    def is_overdue(self, connection: Connection, model: ModelRecord) -> bool:
        """Whether the model may hold a user who was erased too long ago."""
        erased_at = identity.first_erasure_since(connection, model.read_at)
        return erased_at is not None and erased_at + self.erasure_days * DAY <= now()

    def expired(self, connection: Connection) -> list[str]:
        """The versions to prune. The one in service never is; it is replaced by a clean copy."""
        serving, previous = registry.in_service(connection), registry.previous(connection)
        kept = registry.list_all(connection, pruned=False)
        return [
            model.version
            for age, model in enumerate(kept)
            if model != serving
            and (
                (age >= self.keep_models and model != previous)
                or self.is_overdue(connection, model)
            )
        ]


def prune(database: Database, store: ModelStore, retention: Retention) -> None:
    """Delete expired snapshots, and what failed or refused attempts left behind."""
    with database.read() as connection:
        any_expired = bool(retention.expired(connection))
    if any_expired:
        with database.write() as connection:
            registry.mark_pruned(connection, retention.expired(connection))
    drop_idle_copies(database, store)
    # Listed first: a folder that appears later belongs to a job that this read may not see.
    stored = set(store.shelf.versions())
    with database.read() as connection:
        wanted = {model.version for model in registry.list_all(connection, pruned=False)}
        unwanted = [
            version
            for version in stored - wanted - _being_made(connection)
            if jobs.find(connection, tables.jobs.c.id == version.rpartition("-")[0])  # it is ours
        ]
    for version in unwanted:
        store.shelf.delete(version)


def drop_idle_copies(database: Database, store: ModelStore) -> None:
    """A host needs copies only of the model in service and of one that it is making."""
    if copies := set(store.copies()):
        with database.read() as connection:
            wanted = {read_state(connection).model_version, *_being_made(connection)}
        store.drop_copies(copies - wanted)


def _being_made(connection: Connection) -> set[str]:
    return {job.version for job in jobs.unfinished(connection) if job.status == "running"}


def copy_without_erased_users(task: ScrubbingTask, report: Report) -> None:
    report(Progress("removing erased users"))
    database = Database(task.database_url)
    with database.read() as connection:
        present = list(connection.scalars(select(tables.visitors.c.visitor)))
    database.close()
    snapshot = keep_users(snapshot_files.load(task.source), present)
    task.folder.mkdir()
    if snapshot.manifest.index.kind == "faiss":
        shutil.copy(task.source / snapshot_files.INDEX, task.folder)
    sessions.carry_over(task.source, task.folder)  # it holds nothing of any one user
    snapshot_files.save(snapshot, task.folder)
