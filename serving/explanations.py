"""Why a bundle was recommended: what its score would lose without each part of the history."""

from typing import NamedTuple

import numpy as np

from serving.arrays import Floats, Rows, top
from serving.history import History
from serving.overlap import item_shares
from serving.ranker import Ranker, edges_of

_REASONS = 3


class Reason(NamedTuple):
    id: str
    contribution: float


class Explanation(NamedTuple):
    distances: dict[str, float | None]  # by view
    reasons: dict[str, list[Reason]]  # by kind: "bundle" or "item"


def explain(ranker: Ranker, user: str | None, history: History, rows: Rows) -> list[Explanation]:
    snapshot = ranker.snapshot
    user_row = None if user is None else snapshot.users.rows.get(user)
    explanations = [Explanation({}, {"bundle": [], "item": []}) for _ in rows]
    shared = _overlap_contributions(ranker, history, rows)
    for view, points in zip(snapshot.views, ranker.points(rows)[0], strict=True):
        edges, weights = ranker.known_edges(history, view)
        scores = view.metric.score(
            points @ view.metric.query(view.users.place(user_row, edges, weights))
        )
        without = view.metric.query(view.users.place_without_each(user_row, edges, weights))
        vocabulary = snapshot.vocabulary(view.kind)
        ids = [id_ for id_ in edges_of(history, view) if id_ in vocabulary.rows]
        position = {id_: number for number, id_ in enumerate(ids)}
        for number, explanation in enumerate(explanations):
            losses: Floats = scores[number] - view.metric.score(without @ points[number])
            if view.kind == "item":
                for item in shared[number].keys() & position.keys():
                    losses[position[item]] += shared[number].pop(item)
            explanation.distances[view.kind] = view.metric.distance(float(scores[number]))
            strongest = top(np.where(losses > 0, losses, -np.inf), _REASONS)
            explanation.reasons[view.kind] = [Reason(ids[n], float(losses[n])) for n in strongest]
    for explanation, rest in zip(explanations, shared, strict=True):
        reasons = [*explanation.reasons["item"], *map(Reason._make, rest.items())]
        explanation.reasons["item"] = sorted(reasons, key=lambda r: -r.contribution)[:_REASONS]
    return explanations


def _overlap_contributions(ranker: Ranker, history: History, rows: Rows) -> list[dict[str, float]]:
    """For each bundle, what each of the user's items adds by being in it."""
    weight = ranker.blend_for(history).overlap
    shares = item_shares(ranker.catalogue, history.items) if weight else {}
    contents = [ranker.catalogue.bundles[row].items for row in rows.tolist()]
    return [
        {item: weight * shares[item] / len(items) ** 0.5 for item in items if item in shares}
        for items in contents
    ]
