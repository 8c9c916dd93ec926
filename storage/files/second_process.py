"""Lets an import use a second core."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import TypeVar

T = TypeVar("T")
Result = TypeVar("Result")

_AHEAD = 3


class SecondProcess:
    """It starts when it is first needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def map(self, function: Callable[[T], Result], values: Iterable[T]) -> Iterator[Result]:
        """`map`, which works a few values ahead of its caller."""
        self._pool = self._pool or ProcessPoolExecutor(1, get_context("spawn"), _prepare)
        pending: deque[Future[Result]] = deque()
        for value in values:
            pending.append(self._pool.submit(function, value))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's worker would outlive a parent that is killed."""
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
