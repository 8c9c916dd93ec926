"""Answers requests for the items that a visitor may want next."""

from typing import Any, Literal, NamedTuple

import numpy as np

from app.service.model_slot import ModelSlot
from app.service.options import Clicks
from serving.arrays import Floats, Rows
from serving.catalogue import Bundle, Catalogue
from serving.filters import without
from serving.history import FULL_EDGE, History
from serving.item_catalogue import ItemCatalogue
from serving.ranker import best
from serving.strategies import Strategies
from storage import request_ids
from storage.database import Database
from storage.item_rows import items_since

_LENDING_BUNDLES = 50


class ItemAnswer(NamedTuple):
    items: list[dict[str, Any]]
    source: Literal["session", "model", "popular"]
    model_version: str | None

    @property
    def answered_by(self) -> str:
        return (self.source != "popular" and self.model_version) or request_ids.POPULAR


class NextItems:
    """Reads the items at its first request, so a shop that makes none spends no memory on them."""

    def __init__(self, database: Database, model: ModelSlot) -> None:
        self._database, self._model = database, model
        self._items = ItemCatalogue()
        self._version: str | None = None
        self._session_rows: Rows = np.zeros(0, np.intp)
        self._snapshot_rows: Rows = np.zeros(0, np.intp)

    def after(self, clicks: Clicks, strategies: Strategies) -> ItemAnswer:
        self._follow(strategies.catalogue)
        items, sessions = self._items, self._model.sessions
        chances = sessions.after(clicks.items) if sessions else None
        if chances is None:
            source, scores = self._from_bundles(clicks, strategies)
        else:
            source, scores = "session", np.zeros(len(items), np.float32)
            scores[self._session_rows] = chances
        allowed = clicks.filters.allowed(items)
        ranked = best(
            scores, without(allowed, items, () if clicks.include_seen else clicks.items), clicks.k
        )
        entries = []
        for row, score in zip(ranked.rows.tolist(), ranked.scores.tolist(), strict=True):
            item = items.bundles[row]
            title = {} if item.title is None else {"title": item.title}
            entries.append({"item_id": item.id, "score": score} | title)
        return ItemAnswer(entries, source, self._model.version)

    def _from_bundles(
        self, clicks: Clicks, strategies: Strategies
    ) -> tuple[Literal["session", "model", "popular"], Floats]:
        """The items of the bundles that suit these clicks, and then those most in demand."""
        catalogue, snapshot = strategies.catalogue, self._model.snapshot
        scores = np.zeros(len(self._items), np.float32)
        if snapshot is not None:
            demand = snapshot.item_demand / (snapshot.item_demand.max(initial=0) + 1)
            scores[self._snapshot_rows] = demand / _LENDING_BUNDLES**2
        history = History(items=dict.fromkeys(clicks.items, FULL_EDGE))
        strategy = strategies.for_cart(None, history, clicks.items)
        lenders = strategy.rank(catalogue.eligible, _LENDING_BUNDLES).rows
        for rank, row in enumerate(lenders, 1):
            scores[self._items.ids.known_rows(catalogue.bundles[row].items)] += 1 / rank**2
        return strategy.source, scores

    def _follow(self, catalogue: Catalogue) -> None:
        items, model = self._items, self._model
        if (since := items.revision) < catalogue.revision:
            with self._database.read() as connection:
                rows = list(items_since(connection, since))
            described = [
                Bundle(0, r.id, r.offered, tags=r.tags, price=r.price, title=r.title) for r in rows
            ]
            items.describe(catalogue.revision, described)
            changed = catalogue.changed_since(since)
            items.numbers(item for row in changed for item in catalogue.bundles[row].items)
        if self._version != model.version:
            self._version = model.version
            self._session_rows = items.numbers(model.sessions.items.ids if model.sessions else ())
            self._snapshot_rows = items.numbers(model.snapshot.items.ids if model.snapshot else ())
