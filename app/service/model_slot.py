"""Holds the model in service, and swaps it whole when the registry names another."""

import logging
import time
from pathlib import Path

from app.service.background import Background
from serving import snapshot_files
from serving.catalogue import Catalogue
from serving.ranker import Index, Ranker
from serving.snapshot import Snapshot
from serving.snapshot_files import SnapshotError
from training.child import load

_RETRY_SECONDS = 10

logger = logging.getLogger(__name__)


class ModelSlot:
    def __init__(self, models_folder: Path, catalogue: Catalogue) -> None:
        self._models_folder, self._catalogue = models_folder, catalogue
        self._loading: tuple[str, Background[tuple[Snapshot, Index | None]]] | None = None
        self._failed, self._retry_at = "", 0.0
        self.version: str | None = None
        self.snapshot: Snapshot | None = None
        self.ranker: Ranker | None = None  # None also for a model that has no views

    def follow(self, version: str) -> None:
        """Move to this version if it is ready. One that cannot be loaded changes nothing."""
        if version == self._failed and time.monotonic() < self._retry_at:
            return
        if self._loading is None or self._loading[0] != version:
            self._loading = version, Background(lambda: _load(self._models_folder / version))
        loading = self._loading[1]
        if self.version is not None and not loading.is_ready():
            return
        self._loading = None
        try:
            self._install(version, *loading.result())
        except Exception:
            logger.exception("model %s cannot be served; staying with %s", version, self.version)
            self._failed, self._retry_at = version, time.monotonic() + _RETRY_SECONDS

    def _install(self, version: str, snapshot: Snapshot, index: Index | None) -> None:
        if snapshot.bundles.ids != self._catalogue.ids.ids[: len(snapshot.bundles)]:
            raise SnapshotError("it was trained on another database's catalogue")
        ranker = Ranker(snapshot, self._catalogue, index) if snapshot.views else None
        self.version, self.snapshot, self.ranker = version, snapshot, ranker


def _load(folder: Path) -> tuple[Snapshot, Index | None]:
    snapshot = snapshot_files.load(folder)
    record = snapshot.manifest.index
    if record.kind == "exact":
        return snapshot, None
    faiss_index = load("serving.faiss_index:FaissIndex")
    return snapshot, faiss_index.load(folder / snapshot_files.INDEX, record)
