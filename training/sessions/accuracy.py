"""Next-item figures, from the rank of each example's target."""

from collections.abc import Callable

import numpy as np

from serving.arrays import Floats, Rows
from serving.sessions import NO_ITEM
from serving.vocabulary import Vocabulary
from training.accuracy import K
from training.sessions.examples import Examples, SessionData

HIT_RATE, RECIPROCAL_RANK, NDCG = f"hr@{K}", f"mrr@{K}", f"ndcg@{K}"
_HEAD_SHARE = 0.2
_SCORES_AT_ONCE = 2_000_000


def ranks(
    scorer: Callable[[Rows], Floats],
    examples: Examples,
    items: Vocabulary,
    *,
    hide_clicked: bool = False,
) -> Rows:
    """Each target's rank among all items, from 1. Ties go to the lower row, as in serving.

    An unknown target, or one that follows no known click, is a miss.
    """
    clicks, targets = examples
    found = np.full(len(targets), K + 1)
    answerable = np.flatnonzero((clicks[:, 0] != NO_ITEM) & (targets != NO_ITEM))
    block = min(max(16, _SCORES_AT_ONCE // len(items)), 512)
    for start in range(0, len(answerable), block):
        rows = answerable[start : start + block]
        for row, scores in zip(rows, scorer(clicks[rows]), strict=True):
            target = targets[row]
            if hide_clicked:
                scores[clicks[row][clicks[row] != NO_ITEM]] = -np.inf
            behind = np.count_nonzero(scores[:target] < scores[target])
            behind += np.count_nonzero(scores[target + 1 :] <= scores[target])
            found[row] = len(scores) - behind  # so that NaN ranks last
    return found


def gains(ranks: Rows) -> Floats:
    """Each example's NDCG."""
    found: Floats = (ranks <= K) / np.log2(ranks + 1)
    return found


def headline(ranks: Rows) -> dict[str, float]:
    return {
        HIT_RATE: float(np.mean(ranks <= K)),
        RECIPROCAL_RANK: float(np.mean((ranks <= K) / ranks)),
    }


def quality(figures: dict[str, float]) -> float:
    return figures[HIT_RATE] + figures[RECIPROCAL_RANK]


def in_full(ranks: Rows, targets: Rows, data: SessionData) -> dict[str, float]:
    """Also macro-HR, in which each target item counts once, and all three for head and tail.

    The head is the fifth of the items that training clicks most.
    """
    head = np.argsort(-data.clicks, kind="stable")[: round(_HEAD_SHARE * len(data.items))]
    is_head = np.isin(targets, head)
    figures: dict[str, float] = {}
    for prefix, members in ("", np.ones_like(is_head)), ("head_", is_head), ("tail_", ~is_head):
        if members.any():
            _, items = np.unique(targets[members], return_inverse=True)
            by_item = np.bincount(items, ranks[members] <= K) / np.bincount(items)
            own = headline(ranks[members]) | {f"macro_{HIT_RATE}": float(by_item.mean())}
            figures |= {prefix + name: value for name, value in own.items()}
    return figures
