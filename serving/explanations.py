"""Why a bundle was recommended: what its score would lose without each part of the history."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Rows
from serving.history import History
from serving.overlap import item_shares
from serving.ranker import Ranker
from serving.second_stage import LINK_KINDS, Edges
from serving.snapshot import View
from serving.vocabulary import Vocabulary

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
    losses = {kind: np.zeros((len(rows), len(ids[kind])), np.float32) for kind in _KINDS}
    scores = []
    for view, points in zip(snapshot.views, ranker.points(rows)[0], strict=True):
        whole, without_each = _queries(view, user_row, edges)
        scores.append(view.metric.score(points @ whole))
        for kind, queries in without_each.items():
            losses[kind] += scores[-1][:, None] - view.metric.score(points @ queries.T)
    for number, row in enumerate(rows.tolist()):
        for kind, lost in _link_losses(ranker, edges, row):
            losses[kind][number] += lost
    ids["item"], losses["item"] = _with_overlap(ranker, history, rows, ids["item"], losses["item"])
    reasons = {kind: _strongest(ids[kind], losses[kind]) for kind in _KINDS}
    return [
        Explanation(
            {
                view.kind: view.metric.distance(float(score[number]))
                for view, score in zip(snapshot.views, scores, strict=True)
            },
            {kind: reasons[kind][number] for kind in _KINDS},
        )
        for number in range(len(rows))
    ]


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


def _strongest(ids: list[str], losses: Floats) -> list[list[Reason]]:
    """For each bundle's row of losses."""
    columns = (-losses).argsort(axis=1, kind="stable")[:, :_REASONS]
    gains = np.take_along_axis(losses, columns, axis=1)
    return [
        [Reason(ids[column], gain) for column, gain in zip(*pair, strict=True) if gain > 0]
        for pair in zip(columns.tolist(), gains.tolist(), strict=True)
    ]


def _link_losses(ranker: Ranker, edges: dict[str, Edges], row: int) -> Iterator[tuple[str, Floats]]:
    """For each table of the second stage, what the bundle would lose without each edge."""
    stage = ranker.snapshot.manifest.calibration.second_stage
    if stage is None or ranker.is_new[row]:
        return
    for name, kind in LINK_KINDS.items():
        links = ranker.snapshot.links[name]
        whole = links.affinity(edges[kind], np.array([row]))
        yield kind, stage.weights[name] * (whole - links.affinity_without_each(edges[kind], row))


def _with_overlap(
    ranker: Ranker, history: History, rows: Rows, ids: list[str], losses: Floats
) -> tuple[list[str], Floats]:
    """Adds what each item gives by being in the bundle, which even an untrained item can."""
    weight = ranker.blend_for(history).overlap
    if not weight:
        return ids, losses
    shares = item_shares(ranker.catalogue, history.items)
    columns = Vocabulary([*ids, *shares])
    losses = np.pad(losses, ((0, 0), (0, len(columns) - len(ids))))
    for number, row in enumerate(rows.tolist()):
        items = ranker.catalogue.bundles[row].items
        for item in shares.keys() & items:
            losses[number, columns.rows[item]] += weight * shares[item] / len(items) ** 0.5
    return columns.ids, losses
