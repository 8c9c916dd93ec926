"""Choosing the model in service by hand. A snapshot that cannot be loaded is refused."""

from pathlib import Path

from serving import snapshot_files
from serving.snapshot_files import SnapshotError
from storage import registry
from storage.database import Database
from storage.errors import ConflictError
from storage.registry import ModelRecord
from storage.state import State, read_state


def promote(database: Database, models_folder: Path, version: str) -> State:
    with database.read() as connection:
        model = registry.get(connection, version)
    _verify(models_folder, model)
    with database.write() as connection:
        registry.promote(connection, version)
        return read_state(connection)


def roll_back(database: Database, models_folder: Path) -> State:
    with database.read() as connection:
        model = registry.previous(connection)
    _verify(models_folder, model)
    with database.write() as connection:
        registry.roll_back(connection)
        return read_state(connection)


def release(database: Database) -> State:
    with database.write() as connection:
        registry.release(connection)
        return read_state(connection)


def _verify(models_folder: Path, model: ModelRecord | None) -> None:
    """Outside the write lock, since it reads every file. The registry explains a missing model."""
    if model is not None and not model.pruned:
        try:
            snapshot_files.load(models_folder / model.version)
        except SnapshotError as error:
            raise ConflictError(str(error)) from error
