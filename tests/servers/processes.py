"""The `hyperbundle` command as real processes on loopback."""

import os
import subprocess
from contextlib import contextmanager
from functools import partial

from tests.backends.clients import client_for
from tests.backends.programs import find, free_port, started, wait_for
from tests.service import ADMIN_KEY

COMMAND = find("hyperbundle")
running = partial(started, "hyperbundle")


@contextmanager
def serving(*options):
    """Yields the process, and a client with the admin key."""
    port, environment = free_port(), os.environ | {"HYPERBUNDLE_ADMIN_KEY": ADMIN_KEY}
    with (
        running("serve", "--port", port, *options, env=environment) as process,
        client_for(f"http://127.0.0.1:{port}", ADMIN_KEY) as client,
    ):
        wait_for(lambda: client.get("/readyz").is_success)
        yield process, client


def resident_kilobytes(pid):
    """0 for a process that has ended."""
    return int(
        subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, text=True).stdout
        or 0
    )
