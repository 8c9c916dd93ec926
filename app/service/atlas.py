"""Keeps the map of the model in service, which is drawn when somebody first asks for it."""

import threading

from serving.bundle_map import BundleMap
from serving.snapshot import Snapshot


class Atlas:
    """For any thread but the event loop's: drawing takes a good part of a second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drawn: tuple[str, BundleMap] | None = None

    def map_of(self, version: str, snapshot: Snapshot) -> BundleMap:
        with self._lock:
            if self._drawn is None or self._drawn[0] != version:
                self._drawn = version, BundleMap(snapshot)
            return self._drawn[1]
