from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from storage import schema, tables
from storage.database import Database
from storage.errors import ConflictError, InputError
from storage.state import read_state


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # compared on PostgreSQL only
def test_migrations_build_the_declared_tables(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_newer_schema_is_refused(database, database_url):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer hyperbundle"):
        Database(database_url)


def test_processes_that_start_together_migrate_once(database_url):
    code = f"from storage.database import Database; Database({database_url!r})"
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        list(pool.map(exec, [code] * 4))
    with Database(database_url).read() as connection:
        assert read_state(connection).position == 0


@pytest.mark.parametrize("url", ["mysql://root:secret@host/db", "secret"])
def test_a_bad_url_is_named_without_its_password(url):
    with pytest.raises(InputError, match="database URL") as error:
        Database(url)
    assert "secret" not in str(error.value)
