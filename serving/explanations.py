"""Why a bundle was recommended: what its score would lose without each part of the history."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Rows
from serving.history import History
from serving.overlap import item_shares
from serving.ranker import Ranker
from serving.second_stage import LINK_KINDS, Edges
from serving.snapshot import View

_REASONS = 3
_KINDS = ("bundle", "item")


class Reason(NamedTuple):
    id: str
    contribution: float


class Explanation(NamedTuple):
    distances: dict[str, float | None]  # by view
    reasons: dict[str, list[Reason]]  # by kind: "bundle" or "item"


def explain(ranker: Ranker, user: str | None, history: History, rows: Rows) -> list[Explanation]:
    snapshot = ranker.snapshot
    user_row = None if user is None else snapshot.users.rows.get(user)
    edges = {kind: ranker.known_edges(history, kind) for kind in _KINDS}
    ids = {kind: [snapshot.vocabulary(kind).ids[r] for r in edges[kind].rows] for kind in _KINDS}
    views = [
        (view, points, *_queries(view, user_row, edges))
        for view, points in zip(snapshot.views, ranker.points(rows)[0], strict=True)
    ]
    explanations = []
    for number, shared in enumerate(_overlap_contributions(ranker, history, rows)):
        distances, losses = {}, list(_link_losses(ranker, edges, int(rows[number])))
        for view, points, whole, without_each in views:
            score = view.metric.score(points[number, None] @ whole)
            distances[view.kind] = view.metric.distance(float(score[0]))
            for kind, queries in without_each.items():
                losses.append((kind, score - view.metric.score(queries @ points[number])))
        totals = {"bundle": defaultdict[str, float](float), "item": defaultdict(float, shared)}
        for kind, lost in losses:
            for id_, loss in zip(ids[kind], lost.tolist(), strict=True):
                totals[kind][id_] += loss
        explanations.append(Explanation(distances, {k: _strongest(totals[k]) for k in _KINDS}))
    return explanations


def _queries(
    view: View, user: int | None, edges: dict[str, Edges]
) -> tuple[Floats, dict[str, Floats]]:
    """The user's query in one view; and by kind, what it would be without each edge."""
    vector = view.users.place(user, edges[view.kind], edges["bundle"])
    shifts = {"bundle": view.users.shifts_without_each_bundle(user, edges["bundle"])}
    shifts[view.kind] = shifts.get(view.kind, 0) + view.users.shifts_without_each_own(
        edges[view.kind]
    )
    return view.metric.query(vector), {k: view.metric.query(vector + s) for k, s in shifts.items()}


def _strongest(contributions: dict[str, float]) -> list[Reason]:
    helpful = (Reason(id_, gain) for id_, gain in contributions.items() if gain > 0)
    return sorted(helpful, key=lambda reason: -reason.contribution)[:_REASONS]


def _link_losses(ranker: Ranker, edges: dict[str, Edges], row: int) -> Iterator[tuple[str, Floats]]:
    """For each table of the second stage, what the bundle would lose without each edge."""
    stage = ranker.snapshot.manifest.calibration.second_stage
    if stage is None or ranker.is_new[row]:
        return
    for name, kind in LINK_KINDS.items():
        links = ranker.snapshot.links[name]
        whole = links.affinity(edges[kind], np.array([row]))
        yield kind, stage.weights[name] * (whole - links.affinity_without_each(edges[kind], row))


def _overlap_contributions(ranker: Ranker, history: History, rows: Rows) -> list[dict[str, float]]:
    """For each bundle, what each of the user's items adds by being in it."""
    weight = ranker.blend_for(history).overlap
    shares = item_shares(ranker.catalogue, history.items) if weight else {}
    contents = [ranker.catalogue.bundles[row].items for row in rows.tolist()]
    return [
        {item: weight * shares[item] / len(items) ** 0.5 for item in items if item in shares}
        for items in contents
    ]
