import os
from contextlib import ExitStack

import pytest
import torch
from hypothesis import HealthCheck, settings

from app.settings import Settings
from storage.database import Database
from tests.planted import plant
from tests.service import ADMIN_KEY, CLIENT_KEY, Service, run_here

pytest_plugins = ["tests.backends.fixtures", "tests.skips"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the test models are too small for threads to pay


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request, tmp_path):
    """An empty database, of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres_server").new_database()


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    yield database
    database.close()


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("HYPERBUNDLE_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HYPERBUNDLE_HOME", str(tmp_path / "home"))


@pytest.fixture
def backends(database_url, request, monkeypatch):
    """Sets each stack in turn in the environment: SQLite, and PostgreSQL with Redis and S3."""
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", database_url)
    if not database_url.startswith("sqlite"):
        request.getfixturevalue("redis")
        monkeypatch.setenv("HYPERBUNDLE_REDIS_URL", request.getfixturevalue("redis_server"))
        monkeypatch.setenv("HYPERBUNDLE_MODEL_STORE", request.getfixturevalue("bucket"))


@pytest.fixture
def new_service(backends, tmp_path, monkeypatch):
    """Starts API replicas that share a database and a home."""
    monkeypatch.setattr("training.runner.run_in_child", run_here)
    monkeypatch.setattr("app.service.model_slot.PATIENCE_SECONDS", 60)  # the machine may be busy
    with ExitStack() as stack:

        def start(**overrides):
            keys = {"api_key": CLIENT_KEY, "admin_key": ADMIN_KEY}
            return stack.enter_context(Service(Settings(**keys | overrides)))

        yield start


@pytest.fixture
def service(new_service):
    return new_service()


@pytest.fixture
def planted():
    return plant()


@pytest.fixture
def trained(service, planted):
    """The service with the planted data, and a model in service."""
    planted.store(service.database)
    assert service.train()["promoted"]
    return service


@pytest.fixture(autouse=True)
def _never_busy(monkeypatch):
    """A busy process changes model gradually, and a quick machine must not make one so."""
    monkeypatch.setattr("app.service.recommender._BUSY_RATE", 10**9)
