"""From a history to the best bundles under one snapshot."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from serving import second_stage
from serving.arrays import Floats, Mask, Rows, top
from serving.catalogue import Catalogue
from serving.history import History
from serving.overlap import item_shares, overlap
from serving.placements import Placements
from serving.second_stage import DEPTH, FEATURES, Edges
from serving.snapshot import Blend, Calibration, Snapshot

INDEX_K = 20  # the list length that an index's effort is measured for
CANDIDATES = 100  # that are rescored for a list of that length
_MAX_BREADTH = 40  # past this, a scan is quicker than the index
_POPULARITY_FLOOR = 1e-3


class Query(NamedTuple):
    vectors: list[Floats]  # `metric.query` of the user's vector in each view
    popularity_weight: float = 0.0
    bonus: Floats | None = None  # added to each bundle's score
    edges: Mapping[str, Edges] | None = None  # by kind; with none, there is no second stage


class Ranked(NamedTuple):
    rows: Rows
    scores: Floats


class Index(Protocol):
    def candidates(self, query: Query, breadth: float) -> Rows:
        """Up to `breadth` × `CANDIDATES` rows that probably hold the best bundles."""


def best(scores: Floats, allowed: Mask, k: int) -> Ranked:
    rows = top(np.where(allowed, scores, -np.inf), k)
    return Ranked(rows, scores[rows])


def log_popularity(popularity: Floats) -> Floats:
    """0 for the most popular bundle, and about −7 for one that nobody took."""
    shares = popularity / (popularity.max(initial=0) or 1)
    return np.log(shares + _POPULARITY_FLOOR).astype(np.float32)


def edges_of(history: History, kind: str) -> Mapping[str, float]:
    return history.bundles if kind == "bundle" else history.items


class Ranker:
    def __init__(
        self, snapshot: Snapshot, catalogue: Catalogue, index: Index | None = None
    ) -> None:
        self.snapshot, self.catalogue, self._index = snapshot, catalogue, index
        self.placements = Placements(snapshot, catalogue)
        self._trained_prior = log_popularity(snapshot.popularity)
        self._cover_catalogue()

    def calibrated(self, calibration: Calibration) -> "Ranker":
        manifest = self.snapshot.manifest.model_copy(update={"calibration": calibration})
        return Ranker(replace(self.snapshot, manifest=manifest), self.catalogue, self._index)

    def follow_catalogue(self) -> None:
        self.placements.follow_catalogue()
        self._cover_catalogue()

    def query(self, user: str | None, history: History, blend: Blend | None = None) -> Query | None:
        """Fold the history in. None if the model knows nothing that is in it."""
        snapshot = self.snapshot
        row = None if user is None else snapshot.users.rows.get(user)
        edges = {kind: self.known_edges(history, kind) for kind in ("bundle", "item")}
        vectors, is_known = [], False
        for view in snapshot.views:
            rows = edges[view.kind].rows
            is_known = is_known or any(view.users.messages[each].any() for each in rows)
            vectors.append(
                view.metric.query(view.users.place(row, edges[view.kind], edges["bundle"]))
            )
        blend = blend or self.blend_for(history)
        shares = item_shares(self.catalogue, history.items) if blend.overlap else None
        if not vectors or not (is_known or shares):
            return None
        bonus = blend.overlap * overlap(self.catalogue, shares) if shares else None
        return Query(vectors, blend.popularity, bonus, edges)

    def blend_for(self, history: History) -> Blend:
        blends = self.snapshot.manifest.calibration.blends
        length = history_length(history)
        return blends[length] if length < len(blends) else Blend()

    def known_edges(self, history: History, kind: str) -> Edges:
        edges, rows = edges_of(history, kind), self.snapshot.vocabulary(kind).rows
        found = list(map(rows.get, edges))
        weights = np.fromiter(edges.values(), np.float32, len(edges))
        if None in found:
            weights = weights[[row is not None for row in found]]
            found = [row for row in found if row is not None]
        return Edges(np.fromiter(found, np.intp, len(found)), weights)

    def rank(self, query: Query, allowed: Mask, k: int) -> Ranked:
        """The best k allowed bundles, by exact score; fewer only if fewer are allowed."""
        stage = self.snapshot.manifest.calibration.second_stage
        if stage is None or query.edges is None:
            return self.first_stage(query, allowed, k)
        rows, scores = self.first_stage(query, allowed, max(k, DEPTH))
        weights = np.array([stage.weights[name] for name in FEATURES], np.float32)
        scores += (weights @ self.features(query, rows) + stage.constant) * ~self.is_new[rows]
        chosen = top(scores, k)
        return Ranked(rows[chosen], scores[chosen])

    def features(self, query: Query, rows: Rows) -> Floats:
        assert query.edges is not None
        return second_stage.features(self.snapshot.links, self.prior, query.edges, rows)

    def first_stage(self, query: Query, allowed: Mask, k: int) -> Ranked:
        rows = None if self._index is None else self._candidates(self._index, query, allowed, k)
        if rows is None:
            return best(self.scan(query), allowed, k)
        scores = self.score(query, rows)
        chosen = top(scores, k)
        return Ranked(rows[chosen], scores[chosen])

    def scan(self, query: Query) -> Floats:
        """Every bundle's score."""
        placed = self.placements
        scores = self._model_scores(query, [view.points for view in self.snapshot.views])
        if len(placed.rows):
            scores = np.concatenate(
                [scores, np.empty(len(self.catalogue) - len(scores), np.float32)]
            )
            scores[placed.rows] = self._model_scores(query, placed.points) + placed.bias
        return self._blended(scores, query, slice(None))

    def score(self, query: Query, rows: Rows) -> Floats:
        points, bias = self.points(rows)
        return self._blended(self._model_scores(query, points) + bias, query, rows)

    def points(self, rows: Rows) -> tuple[list[Floats], Floats]:
        """These bundles' points in each view, and their biases."""
        placed = self.placements
        trained = np.minimum(rows, len(self.snapshot.bundles) - 1)
        points = [view.points[trained] for view in self.snapshot.views]
        bias = np.zeros(len(rows), np.float32)
        if len(placed.rows):
            where = np.minimum(np.searchsorted(placed.rows, rows), len(placed.rows) - 1)
            is_placed = placed.rows[where] == rows
            bias[is_placed] = placed.bias[where[is_placed]]
            for target, source in zip(points, placed.points, strict=True):
                target[is_placed] = source[where[is_placed]]
        return points, bias

    def _model_scores(self, query: Query, points: list[Floats]) -> Floats:
        views = zip(self.snapshot.views, points, query.vectors, strict=True)
        first, *others = (view.metric.score(table @ vector) for view, table, vector in views)
        return sum(others, first)

    def _blended(self, scores: Floats, query: Query, rows: Rows | slice) -> Floats:
        if query.popularity_weight:
            scores += query.popularity_weight * self.prior[rows]
        if query.bonus is not None:
            bonus, unknown = query.bonus, self.placements.unknown
            if len(unknown):
                bonus = bonus.copy()
                bonus[unknown] += self.placements.reprieve * (bonus[unknown] > 0)
            scores += bonus[rows]
        return scores

    def _candidates(self, index: Index, query: Query, allowed: Mask, k: int) -> Rows | None:
        """Allowed rows, in rising order, that hold the best k; None if only a scan can tell."""
        passing = int(np.count_nonzero(allowed))
        wanted = max(k / INDEX_K, 1)
        breadth = wanted * len(allowed) / max(passing, 1)
        if breadth <= _MAX_BREADTH:
            found = index.candidates(query, breadth)
            found = found[allowed[found]]
            # Too few survivors mean that the filter or the history removed the user's best region.
            if len(found) >= wanted * CANDIDATES / 2:
                boosted = () if query.bonus is None else (np.flatnonzero(query.bonus != 0),)
                rows: Rows = np.unique(np.concatenate([found, self.placements.rows, *boosted]))
                return rows[allowed[rows]]
        return np.flatnonzero(allowed) if passing * 5 < len(allowed) else None

    def _cover_catalogue(self) -> None:
        added = len(self.catalogue) - len(self._trained_prior)
        self.is_new = np.pad(self.snapshot.unproven, (0, added), constant_values=True)
        # A new bundle has had no chance to sell, so it counts as one of typical popularity.
        proven = self._trained_prior[~self.snapshot.unproven]
        self.prior = np.pad(self._trained_prior, (0, added))
        self.prior[self.is_new] = proven.mean() if len(proven) else 0


def history_length(history: History) -> int:
    """The number of bundles in a history, with carts and views counting for their weight."""
    return math.ceil(sum(history.bundles.values()))
