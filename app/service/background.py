"""Slow preparation that requests wait for, but only briefly."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, TypeVar

T = TypeVar("T")

# Within this time a change shows on the very next request. Past it, requests go on as before.
PATIENCE_SECONDS = 1.0


class Background(Generic[T]):
    def __init__(self, work: Callable[[], T], patience: float = PATIENCE_SECONDS) -> None:
        self._deadline = time.monotonic() + patience
        executor = ThreadPoolExecutor(1)
        self._future = executor.submit(work)
        executor.shutdown(wait=False)

    def is_ready(self) -> bool:
        """Waits for what is left of the patience."""
        return bool(wait([self._future], max(self._deadline - time.monotonic(), 0)).done)

    def result(self) -> T:
        return self._future.result()
