"""Keeps callers from waiting, one after another, for a server that is down."""

import logging
import threading
from collections.abc import Callable

_PROBE_SECONDS = 0.2

logger = logging.getLogger(__name__)


class Breaker:
    """After `trip`, `cause` says what is wrong, until a probe in the background succeeds."""

    def __init__(self, name: str, probe: Callable[[], object]) -> None:
        self._name, self._probe = name, probe
        self._lock, self._closed = threading.Lock(), threading.Event()
        self.cause: Exception | None = None

    def trip(self, cause: Exception) -> None:
        with self._lock:
            if self.cause is None:
                self.cause = cause
                threading.Thread(target=self._await_recovery, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _await_recovery(self) -> None:
        if not self._closed.wait(_PROBE_SECONDS):  # a command that ends here reports it itself
            logger.error("%s is unavailable: %s", self._name, self.cause)
        while not self._closed.is_set():
            try:
                self._probe()
            except Exception as error:
                self.cause = error
                self._closed.wait(_PROBE_SECONDS)
            else:
                self.cause = None
                logger.info("%s is available again", self._name)
                return
