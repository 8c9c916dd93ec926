"""Answers requests for lists from the current catalogue, model and histories."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from app.service.model_slot import ModelSlot
from app.service.next_items import ItemAnswer, NextItems
from app.service.options import Cart, Clicks, ListOptions, UserOptions
from app.service.popularity import Popularity
from serving import cursors
from serving.catalogue import Catalogue
from serving.diversity import diversify, pool_size
from serving.explanations import explain
from serving.filters import without
from serving.history import FULL_EDGE, History, summarise
from serving.strategies import Strategies, Strategy
from storage import products, request_ids, visitors
from storage.database import Database
from storage.errors import NotFoundError
from storage.model_store import ModelStore
from storage.reader import Freshness, Reader
from storage.values import now
from training.stored import refresh_catalogue, to_events

_USERS_IN_STEP = 16
_BUSY_RATE = 300  # requests a second
_POLL_SECONDS = 0.005


class Answer(NamedTuple):
    bundles: list[dict[str, Any]]
    source: str
    model_version: str | None
    next_cursor: str | None
    valid_until: float = math.inf  # if nothing is written meanwhile

    @property
    def answered_by(self) -> str:
        """Who is credited with the interactions that follow."""
        return (self.source == "model" and self.model_version) or request_ids.POPULAR


class Recommender:
    """For one thread. Each request starts with `refresh`, which makes one cheap query."""

    def __init__(self, database: Database, store: ModelStore) -> None:
        self._database, self._store = database, store
        self.reader = Reader(database)
        self._latest_requests = deque([-math.inf], maxlen=_BUSY_RATE)
        self.is_busy = False
        self._start_over(None)

    def refresh(self, user_id: str | None = None) -> Freshness:
        """Take in whatever any process has committed."""
        fresh = self.reader.freshness("" if user_id is None else visitors.of_user(user_id))
        if fresh.lineage != self._lineage:
            self._start_over(fresh.lineage)
        if fresh.state.catalogue_revision > self.catalogue.revision:
            with self._database.read() as connection:
                refresh_catalogue(connection, self.catalogue)
            if self.model.ranker is not None:
                self.model.ranker.follow_catalogue()
        self._latest_requests.append(instant := time.monotonic())
        self.is_busy = instant - self._latest_requests[0] < 1
        self.model.follow(fresh.state.model_version, is_busy=self.is_busy)
        return fresh

    async def take_up_model(self) -> None:
        """Return once the model in service is loaded, or has failed to load."""
        self.refresh()
        while self.model.is_loading:
            await asyncio.sleep(_POLL_SECONDS)
            self.refresh()

    def for_user(self, fresh: Freshness, options: UserOptions) -> Answer:
        return next(self.for_users([(fresh, options)]))

    def for_users(self, requests: Sequence[tuple[Freshness, UserOptions]]) -> Iterator[Answer]:
        """Takes each step for several users in a row: a scan empties the processor's cache."""
        for start in range(0, len(requests), _USERS_IN_STEP):
            group = requests[start : start + _USERS_IN_STEP]
            histories = [self.history(fresh) for fresh, _ in group]
            strategies = [
                self._strategies(fresh).for_user(fresh.visitor, history)
                for (fresh, _), history in zip(group, histories, strict=True)
            ]
            yield from [
                self._personal_answer(*request, history, strategy)
                for request, history, strategy in zip(group, histories, strategies, strict=True)
            ]

    def for_cart(self, cart: Cart) -> Answer:
        fresh = self.refresh(cart.user_id)
        history = self.history(fresh)
        excluded = history.excluded(now(), include_purchased=cart.include_purchased)
        history.items |= dict.fromkeys(cart.items, FULL_EDGE)
        history.bundles |= {
            id_: FULL_EDGE for id_ in cart.bundles if id_ in self.catalogue.ids.rows
        }
        user = None if fresh.revision is None else fresh.visitor
        strategy = self._strategies(fresh).for_cart(user, history, cart.items, self.model.sessions)
        answer = self._answer(strategy, cart, excluded.union(cart.bundles))
        had = set(cart.items).union(*map(self.catalogue.items_of, cart.bundles))
        for entry in answer.bundles:
            entry["adds"] = [i for i in self.catalogue.items_of(entry["bundle_id"]) if i not in had]
        return answer

    def next_items(self, clicks: Clicks) -> ItemAnswer:
        strategies = self._strategies(self.refresh())
        return self._next_items.after(clicks, strategies)

    def similar_to(self, bundle_id: str, options: ListOptions) -> Answer:
        with self._database.read() as connection:
            product = products.load(connection, "bundle", [bundle_id]).get(bundle_id)
        if product is None or product.status not in products.LIVE:
            raise NotFoundError(f"there is no bundle {bundle_id!r}")
        strategies = self._strategies(self.refresh())
        return self._answer(
            strategies.similar_to(self.catalogue.ids.rows[bundle_id]), options, [bundle_id]
        )

    def popular(self, options: ListOptions) -> Answer:
        return self._answer(self._strategies(self.refresh()).popular(), options, ())

    def close(self) -> None:
        self.reader.close()

    def _start_over(self, lineage: str | None) -> None:
        self._lineage = lineage
        self.catalogue = Catalogue()
        self.model = ModelSlot(self._database, self._store, self.catalogue)
        self._popularity = Popularity(self._database, self.catalogue)
        self._next_items = NextItems(self._database, self.model)

    def history(self, fresh: Freshness) -> History:
        if fresh.revision is None:
            return History()
        return summarise(to_events(self.reader.events(fresh.visitor)), self.catalogue)

    def _strategies(self, fresh: Freshness) -> Strategies:
        return Strategies(
            self.catalogue,
            self.model.ranker,
            lambda: self._popularity.votes(fresh.state, self.model.snapshot),
        )

    def _personal_answer(
        self, fresh: Freshness, options: UserOptions, history: History, strategy: Strategy
    ) -> Answer:
        instant = now()
        excluded = history.excluded(instant, include_purchased=options.include_purchased)
        answer = self._answer(strategy, options, excluded)
        if options.explain and answer.source == "model":
            self._add_explanations(answer, fresh.visitor, history)
        return answer._replace(valid_until=history.next_change(instant))

    def _answer(self, strategy: Strategy, options: ListOptions, excluded: Iterable[str]) -> Answer:
        catalogue, k = self.catalogue, options.k
        allowed = without(options.filters.allowed(catalogue), catalogue, excluded)
        served = cursors.decode(options.cursor) if options.cursor else ()
        if served:
            allowed[[number for number in served if number < len(allowed)]] = False
        if options.diversity:
            pool = strategy.rank(allowed, pool_size(k))
            ranked = diversify(pool, k, options.diversity, catalogue, self.model.ranker)
        else:
            ranked = strategy.rank(allowed, k)
        rows = ranked.rows.tolist()
        entries = []
        for row, score in zip(rows, ranked.scores.tolist(), strict=True):
            bundle = catalogue.bundles[row]
            entry = {"bundle_id": bundle.id, "score": score}
            if bundle.title is not None:
                entry["title"] = bundle.title
            entries.append(entry)
        has_more = np.count_nonzero(allowed) > len(rows)
        cursor = cursors.encode([*served, *rows]) if has_more else None
        return Answer(entries, strategy.source, self.model.version, cursor)

    def _add_explanations(self, answer: Answer, visitor: str, history: History) -> None:
        assert self.model.ranker is not None
        rows = np.array(
            self.catalogue.ids.known_rows(e["bundle_id"] for e in answer.bundles), np.intp
        )
        for entry, found in zip(
            answer.bundles, explain(self.model.ranker, visitor, history, rows), strict=True
        ):
            entry["explanation"] = {"distances": found.distances} | {
                f"{kind}s": [{f"{kind}_id": id_, "contribution": gain} for id_, gain in reasons]
                for kind, reasons in found.reasons.items()
            }
