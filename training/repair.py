"""Reading stored snapshots, and recovering when the one in service is damaged."""

import logging
from contextlib import suppress

from serving import snapshot_files
from serving.snapshot import Snapshot
from serving.snapshot_files import SnapshotError
from storage import jobs, registry
from storage.database import Database
from storage.model_store import ModelStore
from storage.state import read_state

logger = logging.getLogger(__name__)


def load_snapshot(database: Database, store: ModelStore, version: str) -> Snapshot:
    """From this host's copy, which is fetched if it is missing or damaged.

    If the stored snapshot cannot be read either, its model is marked as suspect.
    """
    if version in store.copies():
        with suppress(SnapshotError):
            return snapshot_files.load(store.fetch(version))
        store.drop_copies([version])
    try:
        return snapshot_files.load(store.fetch(version))
    except SnapshotError:
        with database.write() as connection:
            registry.set_suspect(connection, version, suspect=True)
        raise


def find_damage(store: ModelStore, version: str) -> str | None:
    """What is wrong with the stored snapshot. A store that is out of reach raises OSError."""
    with store.as_stored(version) as folder:
        try:
            snapshot_files.load(folder)
        except SnapshotError as error:
            return str(error)
    return None


def repair(database: Database, store: ModelStore) -> None:
    """If the model in service is suspect and proves damaged, withdraw it and train it again.

    The process that raised the suspicion does not decide, since the fault may be its own.
    """
    with database.read() as connection:
        model = registry.in_service(connection)
        if model is None or not model.suspect:
            return
        earlier = [other.version for other in registry.predecessors(connection, model)]
    damage = find_damage(store, model.version)
    intact = next((v for v in earlier if not find_damage(store, v)), None) if damage else None
    with database.write() as connection:
        registry.set_suspect(connection, model.version, suspect=False)
        if damage and read_state(connection).model_version == model.version:
            registry.fall_back(connection, intact)
            jobs.enqueue(connection, "repair", model.recipe)
            logger.error("%s; serving %s until it is trained again", damage, intact or "no model")
