"""A backup is laid out as an embedded home: a SQLite file, and the snapshots that it names."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from app.settings import DATABASE_FILE, MODELS_FOLDER, Settings
from storage import histories, registry
from storage.copying import copy_database, require_empty
from storage.database import Database
from storage.errors import InputError
from storage.files import archive
from storage.model_store import ModelStore
from training.repair import find_damage


class Contents(NamedTuple):
    events: int
    snapshots: int
    damaged: list[str]  # what is wrong with each snapshot that could not be copied whole


def back_up(settings: Settings, folder: Path) -> Contents:
    """The service may be running: the rows are those of one instant."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; a backup needs a folder of its own")
    with closing(settings.open_database()) as database:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
            with closing(_embedded_database(Path(partial))) as copy:
                with database.read() as source, copy.write() as target:
                    copy_database(source, target)
                contents = _copy_snapshots(copy, settings.open_model_store(), _store_in(folder))
            if Path(partial, f"{DATABASE_FILE}-wal").exists():  # closing does not report this
                raise OSError(f"{folder} has no room to finish the backup")
            Path(partial, DATABASE_FILE).rename(folder / DATABASE_FILE)  # last: it is now whole
    return contents


def restore(settings: Settings, folder: Path) -> Contents:
    """Fill an empty database, all or nothing. The backup is only read."""
    if not (folder / DATABASE_FILE).is_file():
        hint = "; an export is read by `import`" if archive.is_export(folder) else ""
        raise InputError(f"{folder} is not a finished backup: it has no {DATABASE_FILE}{hint}")
    with closing(settings.open_database()) as database, TemporaryDirectory() as scratch:
        with database.read() as connection:
            require_empty(connection)
        # Opening a backup from an earlier release migrates it, so a copy is opened. The pattern
        # takes in a write-ahead log, which a home that was not shut down cleanly has.
        for file in folder.glob(f"{DATABASE_FILE}*"):
            shutil.copyfile(file, Path(scratch, file.name))
        if not _is_intact(Path(scratch, DATABASE_FILE)):
            raise InputError(f"{folder / DATABASE_FILE} is damaged; copy the backup again")
        with closing(_embedded_database(Path(scratch))) as backup:
            contents = _copy_snapshots(backup, _store_in(folder), settings.open_model_store())
            with backup.read() as source, database.write() as target:
                copy_database(source, target)
    return contents


def _is_intact(file: Path) -> bool:
    """An empty file is a sound database to SQLite, so its schema is asked for too."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file)) as connection:
        connection.execute("SELECT version_num FROM alembic_version")
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return False


def _embedded_database(home: Path) -> Database:
    return Settings(home=home, database_url=None).open_database()


def _store_in(home: Path) -> ModelStore:
    return ModelStore(home / MODELS_FOLDER)


def _copy_snapshots(database: Database, source: ModelStore, target: ModelStore) -> Contents:
    with database.read() as connection:
        events = histories.count_after(connection, 0)
        versions = [model.version for model in registry.list_all(connection, pruned=False)]
    damaged = []
    for version in versions:
        with source.as_stored(version) as snapshot:
            if snapshot.exists():
                target.shelf.upload(version, snapshot)
        if damage := find_damage(target, version):
            damaged.append(damage)
    return Contents(events, len(versions) - len(damaged), damaged)
