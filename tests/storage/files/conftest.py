import shutil
from contextlib import closing

import pytest

from storage.database import Database
from tests.storage.files.home import Home


@pytest.fixture(scope="session")
def empty_database_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "empty.db"
    Database(f"sqlite:///{path}").close()
    return path


@pytest.fixture
def home(empty_database_file, tmp_path):
    """On SQLite only: for tests of reading, where the database makes no difference."""
    path = shutil.copy(empty_database_file, tmp_path / "home.db")
    with closing(Database(f"sqlite:///{path}")) as database:
        yield Home(database, tmp_path / "files")


@pytest.fixture
def any_home(database, tmp_path):
    """On each kind of database in turn."""
    return Home(database, tmp_path / "files")
