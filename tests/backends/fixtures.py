"""The servers of the scaled-out stack, each started once, when a test first needs it."""

import subprocess
import uuid

import httpx
import pytest
from redis import Redis

from tests.backends.postgres import running_postgres
from tests.backends.programs import free_port, is_listening, started, wait_for

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    port = free_port()
    with started("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", **_QUIET):
        wait_for(lambda: is_listening(port))
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def s3_server():
    port = free_port()
    with started("moto_server", "--host", "127.0.0.1", "--port", port, **_QUIET):
        wait_for(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def redis(redis_server):
    """A client of the server, which is empty."""
    with Redis.from_url(redis_server) as client:
        client.flushall()
        yield client


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of a place in a new bucket, with the settings that reach it."""
    settings = {
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
    }
    for variable, value in settings.items():
        monkeypatch.setenv(variable, value)
    name = uuid.uuid4().hex
    httpx.put(f"{s3_server}/{name}", timeout=60).raise_for_status()
    return f"s3://{name}/models"
