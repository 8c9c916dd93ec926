"""A local copy of the compose stack, with the planted data and a model, for each module."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest

from storage import catalogue, log
from storage.database import Database
from tests.backends.clients import client_for
from tests.backends.programs import wait_for
from tests.planted import plant
from tests.stack.compose import Stack
from tests.stack.operator import Operator
from tests.stack.shop import ONE_ORDER, Traffic


@pytest.fixture(scope="module")
def stack():
    # Not under pytest's own folder, which the user `postgres` cannot enter.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        Path(folder).chmod(0o755)
        stack = Stack(Path(folder), {"HYPERBUNDLE_RETRAIN_SCHEDULE": "off", "OMP_NUM_THREADS": "1"})
        if os.geteuid() == 0:  # a disk small enough to fill
            models = stack.volumes["models"]
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", models], check=True)
            cleanup.callback(subprocess.run, ["umount", "--lazy", models], check=True)
        yield cleanup.enter_context(stack.up())


def _client(stack, address, port):
    url, key = f"http://{address}:{stack.ports[port]}", stack.secret("admin_key")
    return client_for(url, key)


@pytest.fixture(scope="module")
def operator(stack):
    with (
        closing(Database(stack.secret("database_url"))) as database,
        _client(stack, "127.0.0.1", "8080") as proxy,
    ):
        with database.write() as connection:
            planted = plant()
            catalogue.put(
                connection, "bundle", {b: {"items": i} for b, i in planted.contents.items()}
            )
            log.append(connection, [e._replace(order_id=ONE_ORDER) for e in planted.events()])
        operator = Operator(database, proxy)
        operator.promote_a_new_model()
        yield operator


@pytest.fixture
def replicas(stack):
    with ExitStack() as cleanup:
        yield [cleanup.enter_context(_client(stack, a, "8000")) for a in stack.api_addresses]


@pytest.fixture
def traffic(operator, replicas):
    """Runs throughout the test. Afterwards, the stack must be whole and nothing lost."""
    with Traffic(replicas).flowing() as traffic:
        yield traffic
        for replica in replicas:
            wait_for(partial(operator.is_current, replica))
    traffic.audit(operator.database)
