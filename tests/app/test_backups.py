import os

import pytest
from sqlalchemy import insert, select

from app.service.backups import back_up, restore
from app.settings import Settings
from storage import keys, tables
from storage.errors import ConflictError, InputError

EMBEDDED = {"database_url": None, "redis_url": None, "model_store": None}


def rows(database):
    with database.read() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in tables.metadata.tables.items()
        }


def start_import(database):
    with database.write() as connection:
        statement = insert(tables.imports).values(started_at=0, files=[])
        return connection.execute(statement).inserted_primary_key[0]


def test_a_backup_moves_everything_to_either_stack_and_back(new_service, planted, tmp_path):
    original = new_service(home=tmp_path / "original", **EMBEDDED)
    planted.store(original.database)
    original.train()
    original.ok("DELETE", "/users/u3-0")
    original.ok("POST", "/users/u0-0/merge", {"user_id": "u0-1"})
    start_import(original.database)
    with original.database.write() as connection:
        keys.create(connection, "the shop", "client")

    moved, back = new_service(), new_service(home=tmp_path / "back", **EMBEDDED)
    for source, target in [(original, moved), (moved, back)]:
        folder = target.settings.home.with_suffix(".backup")
        assert back_up(source.settings, folder) == restore(target.settings, folder)
        assert rows(target.database) == rows(original.database)
        assert target.answer("u0-0")["bundles"] == original.answer("u0-0")["bundles"]
        assert folder.stat().st_mode & 0o077 == 0
    assert start_import(moved.database) == 2


def test_nothing_is_overwritten(service, tmp_path):
    service.buy("ann", "kit")
    back_up(service.settings, tmp_path / "backup")
    with pytest.raises(InputError, match="is not empty"):
        back_up(service.settings, tmp_path / "backup")
    with pytest.raises(ConflictError, match="the database is not empty"):
        restore(service.settings, tmp_path / "backup")
    with pytest.raises(InputError, match="not a finished backup"):
        restore(service.settings, tmp_path)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_backup_that_was_cut_short_is_refused(tmp_path, share):
    back_up(Settings(), tmp_path / "backup")
    file = tmp_path / "backup/hyperbundle.db"
    os.truncate(file, int(share * file.stat().st_size))
    with pytest.raises(InputError, match="is damaged"):
        restore(Settings(), tmp_path / "backup")


def test_a_damaged_snapshot_is_reported_and_costs_no_event(trained, planted, tmp_path):
    [version] = trained.stored_versions()
    trained.damage(version)
    events, snapshots, [damage] = back_up(trained.settings, tmp_path / "backup")
    assert (events, snapshots, version in damage) == (len(planted.events()), 0, True)
    assert (
        restore(Settings(home=tmp_path / "new", **EMBEDDED), tmp_path / "backup").events == events
    )
