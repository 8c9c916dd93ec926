"""Finding, starting and waiting for other programs."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

# Debian keeps servers off the PATH, and .ci/run installs into the environment's `tools`.
_FOLDERS = [
    Path(sys.executable).parent,
    Path(sys.prefix, "tools/bin"),
    *Path("/usr/lib/postgresql").glob("*/bin"),
    Path("/usr/sbin"),
]
PATH = os.pathsep.join([*map(str, _FOLDERS), os.environ["PATH"]])


def find(program):
    return shutil.which(program, path=PATH) or pytest.fail(
        f"the slow suite needs {program}; .ci/run shows how to install it"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not come true in {seconds} s")


def start(program, *arguments, **options):
    return subprocess.Popen(
        [find(program), *map(str, arguments)], start_new_session=True, **options
    )


def descendants(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [pid for child in map(int, found.split()) for pid in (child, *descendants(child))]


def signal_all(process, number):
    """To a running process and everything that it started."""
    for pid in (process.pid, *descendants(process.pid)):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def kill(process):
    if process.poll() is None:
        signal_all(process, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def started(program, *arguments, **options):
    process = start(program, *arguments, **options)
    try:
        yield process
    finally:
        kill(process)


@contextmanager
def frozen(process):
    """Its sockets stay open, and nothing answers on them."""
    signal_all(process, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(process, signal.SIGCONT)
