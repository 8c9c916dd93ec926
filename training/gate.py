"""The promotion gate: is a candidate no worse than its rivals, allowing for sampling noise?"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from serving.arrays import Floats, Mask
from serving.ranker import history_length
from training.dataset import Case
from training.evaluation import K, Lists

MIN_CASES = 50
# Below this share of new events, the same recipe gives the model in service over again.
NEGLIGIBLE_SHARE = 0.02
_STANDARD_ERRORS = 2  # an equally good candidate is refused about one time in 40
_LENGTHS = {"0": (0, 0), "1-2": (1, 2), "3-9": (3, 9), "10+": (10, math.inf)}


class Verdict(NamedTuple):
    passed: bool
    reason: str
    figures: dict[str, Any]


def is_worse(candidate: Floats, rival: Floats) -> bool:
    """A paired test on each user's NDCG."""
    differences = candidate - rival
    noise = differences.std(ddof=1) / math.sqrt(len(differences))
    return bool(differences.mean() < -_STANDARD_ERRORS * noise)


def judge(
    cases: Sequence[Case], candidate: Lists, rivals: Mapping[str, Lists], established: Mask
) -> Verdict:
    """`established` marks the users that the model in service knows.

    They are also judged apart, since a flood of new accounts could drown out what they lose.
    """
    figures = _figures(cases, {"candidate": candidate, **rivals})
    everyone = _compare("held-out users", candidate, rivals, np.ones(len(cases), bool))
    if everyone.passed and MIN_CASES <= established.sum() < len(cases):
        apart = _compare("established users", candidate, rivals, established)
        if not apart.passed:
            return apart._replace(figures=figures)
    return everyone._replace(figures=figures)


def _compare(who: str, candidate: Lists, rivals: Mapping[str, Lists], members: Mask) -> Verdict:
    own, others = candidate.ndcg()[members], {name: r.ndcg()[members] for name, r in rivals.items()}
    lost_to = [name for name, other in others.items() if is_worse(own, other)]
    against = " and ".join(f"{name} ({others[name].mean():.4f})" for name in lost_to or others)
    verdict = "worse" if lost_to else "no worse"
    reason = f"NDCG@{K} on {len(own)} {who} is {own.mean():.4f}, {verdict} than {against}"
    return Verdict(not lost_to, reason, {})


def _figures(cases: Sequence[Case], contenders: Mapping[str, Lists]) -> dict[str, Any]:
    lengths = np.array([history_length(case.history) for case in cases])
    groups = {name: (low <= lengths) & (lengths <= high) for name, (low, high) in _LENGTHS.items()}

    def summary(members: Mask) -> dict[str, Any]:
        return {"users": int(members.sum())} | {
            name: {
                f"recall@{K}": float(lists.recall()[members].mean()),
                f"ndcg@{K}": float(lists.ndcg()[members].mean()),
            }
            for name, lists in contenders.items()
        }

    by_length = {name: summary(members) for name, members in groups.items() if members.any()}
    return summary(lengths >= 0) | {"by_bundles_in_history": by_length}
