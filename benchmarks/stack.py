"""A throwaway PostgreSQL and Redis, started as the slow suite starts them."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from tests.backends.postgres import running_postgres
from tests.backends.programs import free_port, is_listening, started, wait_for


@contextmanager
def scaled_out() -> Iterator[dict[str, str]]:
    """The settings for `new_home`. PostgreSQL has its default settings, so commits are durable."""
    port = free_port()
    redis = "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
    with running_postgres(durable=True) as postgres, started(*redis, stdout=subprocess.DEVNULL):
        wait_for(lambda: is_listening(port))
        yield {"database_url": postgres.new_database(), "redis_url": f"redis://127.0.0.1:{port}"}
