"""The `hyperbundle` command as real processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.service import ADMIN_KEY, bearer

COMMAND = str(Path(sys.executable).with_name("hyperbundle"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not come true in {seconds} s")


@contextmanager
def running(*arguments, **options):
    process = subprocess.Popen([COMMAND, *map(str, arguments)], start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(*options):
    """Yields the process, and a client with the admin key."""
    port, environment = free_port(), os.environ | {"HYPERBUNDLE_ADMIN_KEY": ADMIN_KEY}
    with (
        running("serve", "--port", port, *options, env=environment) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=bearer(ADMIN_KEY), timeout=60
        ) as client,
    ):
        wait_for(lambda: client.get("/readyz").is_success)
        yield process, client


def descendants(pid):
    children = subprocess.run(
        ["pgrep", "-P", str(pid)], capture_output=True, text=True
    ).stdout.split()
    return [found for child in map(int, children) for found in (child, *descendants(child))]


def resident_kilobytes(pid):
    """0 for a process that has ended."""
    return int(
        subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, text=True).stdout
        or 0
    )
