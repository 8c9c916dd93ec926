"""Choosing the model in service by hand. A snapshot that cannot be loaded is refused."""

from storage import registry
from storage.database import Database
from storage.errors import ConflictError
from storage.model_store import ModelStore
from storage.registry import ModelRecord
from storage.state import State, read_state
from training.repair import find_damage


def promote(database: Database, store: ModelStore, version: str) -> State:
    with database.read() as connection:
        model = registry.get(connection, version)
    _verify(store, model)
    with database.write() as connection:
        registry.promote(connection, version)
        return read_state(connection)


def roll_back(database: Database, store: ModelStore) -> State:
    with database.read() as connection:
        model = registry.previous(connection)
    _verify(store, model)
    with database.write() as connection:
        registry.roll_back(connection)
        return read_state(connection)


def release(database: Database) -> State:
    with database.write() as connection:
        registry.release(connection)
        return read_state(connection)


def _verify(store: ModelStore, model: ModelRecord | None) -> None:
    """Outside the write lock, since it reads every file. The registry explains a missing model."""
    if model is not None and not model.pruned and (damage := find_damage(store, model.version)):
        raise ConflictError(damage)
