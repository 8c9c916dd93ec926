"""Scores a snapshot on held-out cases, through the code that serves it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from serving.arrays import Floats, Mask, Rows
from serving.filters import without
from serving.history import History
from serving.overlap import item_shares, overlap
from serving.ranker import Ranker, best
from training import accuracy
from training.accuracy import K as K
from training.dataset import Case, Dataset

CUTOFFS = (5, 10, 20, 40, 80)
RETRIEVAL_CUTOFFS = (10, 50, 100)
_TIE_BREAK = 1e-5

Chooser: TypeAlias = Callable[[Ranker, Case, int], Rows]  # makes a list of some length


class Lists(NamedTuple):
    """Recommendations for some cases, marked against their targets."""

    rows: list[Rows]
    hits: Mask  # cases × ranks
    wanted: Rows

    def recall(self, k: int = K) -> Floats:
        return accuracy.recall(self.hits, self.wanted, k)

    def ndcg(self, k: int = K) -> Floats:
        return accuracy.ndcg(self.hits, self.wanted, k)


def allowed_for(ranker: Ranker, history: History, at: float) -> Mask:
    return without(ranker.catalogue.eligible.copy(), ranker.catalogue, history.excluded(at))


def recommend(ranker: Ranker, case: Case, k: int, *, personalised: bool = True) -> Rows:
    """A user whom the model knows nothing about gets the popular list, as in the service."""
    allowed = allowed_for(ranker, case.history, case.at)
    query = ranker.query(case.user, case.history) if personalised else None
    if query is not None:
        return ranker.rank(query, allowed, k).rows
    popularity = ranker.snapshot.popularity
    return best(np.pad(popularity, (0, len(allowed) - len(popularity))), allowed, k).rows


def by_item_overlap(ranker: Ranker, case: Case, k: int) -> Rows:
    """A baseline with no training: the cosine between the user's items and the bundle's."""
    catalogue = ranker.catalogue
    cosines = overlap(catalogue, item_shares(catalogue, case.history.items))
    ties = _TIE_BREAK * ranker.prior
    return best(cosines + ties, allowed_for(ranker, case.history, case.at), k).rows


def mark(ranker: Ranker, cases: Sequence[Case], lists: list[Rows]) -> Lists:
    ids = ranker.catalogue.ids.ids
    hits = np.zeros((len(cases), max(map(len, lists), default=0)), bool)
    for number, (case, rows) in enumerate(zip(cases, lists, strict=True)):
        hits[number, : len(rows)] = [ids[row] in case.targets for row in rows.tolist()]
    return Lists(lists, hits, np.array([len(case.targets) for case in cases]))


def score(ranker: Ranker, cases: Sequence[Case], k: int = K, *, personalised: bool = True) -> Lists:
    return mark(ranker, cases, [recommend(ranker, c, k, personalised=personalised) for c in cases])


def retrieval_figures(lists: Lists) -> dict[str, float]:
    """What the TSN paper reports."""
    measures: dict[str, Callable[[int], Floats]] = {
        "hr": partial(accuracy.hit_rate, lists.hits),
        "ndcg": lists.ndcg,
        "mrr": partial(accuracy.reciprocal_rank, lists.hits),
    }
    return {
        f"{name}@{k}": float(measure(k).mean())
        for name, measure in measures.items()
        for k in RETRIEVAL_CUTOFFS
    }


def full_report(
    ranker: Ranker,
    cases: Sequence[Case],
    data: Dataset,
    choose: Chooser = recommend,
    *,
    retrieval: bool = False,
) -> dict[str, float]:
    """Recall and NDCG at each cutoff, recall among head and tail bundles, and coverage."""
    length = max(RETRIEVAL_CUTOFFS if retrieval else CUTOFFS)
    lists = mark(ranker, cases, [choose(ranker, case, length) for case in cases])
    figures = retrieval_figures(lists) if retrieval else {}
    figures |= {f"recall@{k}": float(lists.recall(k).mean()) for k in CUTOFFS}
    figures |= {f"ndcg@{k}": float(lists.ndcg(k).mean()) for k in CUTOFFS}
    head = {data.bundles.ids[row] for row in np.flatnonzero(data.head)}
    for name, is_head in (("head", True), ("tail", False)):
        narrowed = [
            case._replace(
                targets=frozenset(id_ for id_ in case.targets if (id_ in head) == is_head)
            )
            for case in cases
        ]
        kept = [number for number, case in enumerate(narrowed) if case.targets]
        if kept:
            part = mark(ranker, [narrowed[n] for n in kept], [lists.rows[n][:K] for n in kept])
            figures[f"{name}_recall@{K}"] = float(part.recall().mean())
    shown = np.unique(np.concatenate([rows[:K] for rows in lists.rows]))
    return figures | {f"coverage@{K}": len(shown) / len(data.bundles), "users": len(cases)}
