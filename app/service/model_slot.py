"""Holds the model in service, and swaps it whole when the registry names another."""

import logging
import time
from contextlib import suppress
from typing import NamedTuple

from app.service.background import PATIENCE_SECONDS, Background
from serving import sessions, snapshot_files
from serving.catalogue import Catalogue
from serving.ranker import Index, Ranker
from serving.sessions import SessionModel
from serving.snapshot import Snapshot
from serving.snapshot_files import SnapshotError
from storage import registry
from storage.database import Database
from storage.model_store import ModelStore
from training.child import load
from training.repair import load_snapshot
from training.retention import drop_idle_copies

_RETRY_SECONDS = 10

logger = logging.getLogger(__name__)


class _Loaded(NamedTuple):
    version: str
    snapshot: Snapshot
    ann: Index | None
    sessions: SessionModel | None


class ModelSlot:
    def __init__(self, database: Database, store: ModelStore, catalogue: Catalogue) -> None:
        self._database, self._store, self._catalogue = database, store, catalogue
        self._loading: tuple[str, Background[_Loaded]] | None = None
        self._failed, self._retry_at = "", 0.0
        self.version: str | None = None
        self.snapshot: Snapshot | None = None
        self.ranker: Ranker | None = None  # None also for a model that has no views
        self.sessions: SessionModel | None = None

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    def follow(self, version: str | None, *, is_busy: bool = False) -> None:
        """Move to this version if it is ready. One that cannot be loaded changes nothing.

        A busy process does not wait for it, since that would hold up many requests.
        """
        has_failed = version == self._failed
        if version == self.version or (has_failed and time.monotonic() < self._retry_at):
            self._loading = None
            return
        if version is None:
            self.version = self.snapshot = self.ranker = self.sessions = self._loading = None
            return
        if self._loading is None or self._loading[0] != version:
            patience = 0 if has_failed or is_busy else PATIENCE_SECONDS
            self._loading = version, Background(lambda: self._load_best(version), patience)
        loading = self._loading[1]
        is_first = self.version is None and not self._failed  # that one is waited for
        if not is_first and not loading.is_ready():
            return
        self._loading = None
        try:
            self._install(loading.result())
        except Exception as error:
            is_expected = isinstance(error, SnapshotError | OSError)
            logger.error("model %s cannot be served: %s", version, error, exc_info=not is_expected)
        self._failed = "" if self.version == version else version
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _load_best(self, version: str) -> _Loaded:
        """In the background. A process that has no model makes do with an earlier one."""
        try:
            loaded = self._load(version)
        except SnapshotError as error:
            with self._database.read() as connection:
                earlier = registry.predecessors(connection, registry.get(connection, version))
            for model in earlier if self.version is None else ():
                with suppress(SnapshotError):
                    loaded = self._load(model.version)
                    logger.error("%s; serving model %s instead", error, model.version)
                    return loaded
            raise
        drop_idle_copies(self._database, self._store)
        return loaded

    def _load(self, version: str) -> _Loaded:
        snapshot = load_snapshot(self._database, self._store, version)
        folder, record, index = self._store.fetch(version), snapshot.manifest.index, None
        if record.kind != "exact":
            path = folder / snapshot_files.INDEX
            index = load("serving.faiss_index:FaissIndex").load(path, record)
        has_sessions = "sessions" in snapshot.manifest.metrics
        return _Loaded(version, snapshot, index, sessions.load(folder) if has_sessions else None)

    def _install(self, loaded: _Loaded) -> None:
        version, snapshot, index, session_model = loaded
        if snapshot.bundles.ids != self._catalogue.ids.ids[: len(snapshot.bundles)]:
            raise SnapshotError("it was trained on another database's catalogue")
        ranker = Ranker(snapshot, self._catalogue, index) if snapshot.views else None
        self.version, self.snapshot, self.ranker = version, snapshot, ranker
        self.sessions = session_model
