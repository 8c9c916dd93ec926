"""Runs one function in a fresh process.

That keeps torch and faiss apart (their OpenMP runtimes clash on macOS), returns their memory,
and lets the worker outlive a crash.
"""

import multiprocessing
import os
import pkgutil
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from storage.errors import HyperbundleError, InputError
from training.fitted import Progress

SPAWN = multiprocessing.get_context("spawn")
_EXTRAS = {"torch": "train", "faiss": "faiss"}
_POLL_SECONDS = 0.25


class ChildFailedError(Exception):
    """The child crashed or was killed, which may not happen again."""


def run_in_child(function: str, task: object, watch: Callable[[Progress | None], None]) -> Any:
    """Call `module:function(task, report)`, named so that only the child imports it.

    `watch` gets each report, and None several times a second; if it raises, the child is killed.
    """
    receiver, sender = SPAWN.Pipe(duplex=False)
    process = SPAWN.Process(target=_main, args=(function, task, sender))
    process.start()
    sender.close()
    try:
        while True:
            if not receiver.poll(_POLL_SECONDS):
                watch(None)
                continue
            kind, value = receiver.recv()
            if kind == "result":
                return value
            if kind == "error":
                raise value
            watch(value)
    except EOFError:
        process.join()
        raise ChildFailedError(f"the training process ended with code {process.exitcode}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


def when_parent_dies(action: Callable[[], object]) -> None:
    """In a child process, see to it that it does not outlive a killed parent."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        action()

    threading.Thread(target=wait, daemon=True).start()


def load(function: str) -> Any:
    """Import `module:function`, and name the extra to install if its library is missing."""
    try:
        return pkgutil.resolve_name(function)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        raise InputError(
            f"this needs {error.name}: install the `{extra}` extra of hyperbundle"
        ) from None


def _main(function: str, task: object, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    when_parent_dies(lambda: os._exit(1))
    # A job shares its cores with the API, and then OpenMP's spinning threads slow it several times.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        sender.send(("result", load(function)(task, lambda p: sender.send(("progress", p)))))
    except HyperbundleError as error:
        sender.send(("error", error))
    except Exception as error:
        traceback.print_exc()
        sender.send(("error", ChildFailedError(f"{type(error).__name__}: {error}")))
