"""What users stored with any release opens, whole, in this one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from app.service.backups import restore
from app.settings import Settings
from serving import snapshot
from storage import histories, schema
from storage.files import archive
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from tests.formats.make import answers
from tests.service import ADMIN_KEY, Service, run_here

FIXTURES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))
each_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)


def recorded(fixture):
    return json.loads((fixture / "answers.json").read_text(encoding="utf-8"))


def assert_keeps(actual, expected):
    """A later release may add fields, but not change or drop one."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_keeps(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_keeps(*pair)
    else:
        assert actual == (
            pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected
        )


def query(fixture, sql):
    with closing(
        sqlite3.connect(f"{(fixture / 'home/hyperbundle.db').as_uri()}?immutable=1", uri=True)
    ) as db:
        return db.execute(sql).fetchone()[0]


def test_there_is_a_fixture_in_todays_formats():
    def formats(fixture):
        export = json.loads((fixture / "export" / archive.MANIFEST).read_text())["format"]
        model = json.loads(next(fixture.glob("home/models/*/manifest.json")).read_text())["format"]
        return query(fixture, "SELECT version_num FROM alembic_version"), model, export

    assert (schema.REVISION, snapshot.FORMAT, archive.FORMAT) in map(formats, FIXTURES)


@each_fixture
def test_a_home_answers_as_it_did_and_goes_on_working(fixture, tmp_path, monkeypatch):
    monkeypatch.setattr("training.runner.run_in_child", run_here)
    home = shutil.copytree(fixture / "home", tmp_path / "copy")
    with Service(Settings(home=home, admin_key=ADMIN_KEY)) as service:
        assert_keeps(answers(service), recorded(fixture))
        assert service.buy("u3-0", "b0-0")["erased"] == 1
        repeat = {"session_id": "s", "product_id": "b7-0", "event_id": "e1"}
        assert service.send_events(repeat)["duplicates"] == 1
        assert service.train()["promoted"]


@each_fixture
def test_a_backup_restores(fixture, service):
    restore(service.settings, fixture / "home")
    assert_keeps(answers(service), recorded(fixture))


@each_fixture
def test_an_export_imports(fixture, service):
    import_paths(service.database, [fixture / "export"], ImportOptions())
    stored = [path for path in recorded(fixture) if "?" not in path and "/admin" not in path]
    assert_keeps(answers(service), {path: recorded(fixture)[path] for path in stored})
    with service.database.read() as connection:
        assert histories.count_after(connection, 0) == query(fixture, "SELECT count(*) FROM events")
