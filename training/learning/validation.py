"""A quick score for each epoch, computed on the training device."""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from serving.arrays import Mask
from training import accuracy
from training.accuracy import K
from training.dataset import Case, Dataset
from training.learning.losses import kl_divergence
from training.learning.model import Scorer

_MAX_USERS = 4000  # more would cost more than the epoch, and choose no better
_SCORES_AT_ONCE = 500_000


class Validator:
    def __init__(
        self, data: Dataset, cases: Sequence[Case], device: torch.device, *, by_view: bool = False
    ) -> None:
        self._by_view = by_view
        known = data.findable(cases)
        self._cases = random.Random(0).sample(known, min(len(known), _MAX_USERS))
        self._bundles = data.bundles.ids
        self._hidden = torch.as_tensor(np.flatnonzero(~data.eligible), device=device)
        self._wanted = np.array([len(case.targets) for case in self._cases])
        rows = max(16, _SCORES_AT_ONCE // len(data.bundles))
        self._blocks = [
            _block(data, self._cases[start : start + rows], device)
            for start in range(0, len(self._cases), rows)
        ]

    def __len__(self) -> int:
        return len(self._cases)

    def __call__(self, scorer: Scorer) -> dict[str, float]:
        lists: dict[str, list[Tensor]] = defaultdict(list)
        divergences = []
        for users, excluded in self._blocks:
            views = scorer(users)
            first, *others = views.values()
            lists["both"].append(self._best(sum(others, first), excluded))
            if self._by_view and len(views) > 1:
                divergences.append(_divergences(views["item"], views["bundle"]))
                for kind, scores in views.items():
                    lists[kind].append(self._best(scores, excluded))
        figures = accuracy.headline(self._hits(lists.pop("both")), self._wanted)
        for name, rows in lists.items():
            recall = accuracy.recall(self._hits(rows), self._wanted, K)
            figures[f"{name}_view_recall@{K}"] = float(recall.mean())
        if divergences:
            means = torch.cat(divergences).mean(0).tolist()
            figures["kl_item_bundle"], figures["kl_bundle_item"] = means
        return figures

    def _best(self, scores: Tensor, excluded: Tensor) -> Tensor:
        """Overwrites `scores`."""
        scores.index_fill_(1, self._hidden, -torch.inf)
        scores[excluded[0], excluded[1]] = -torch.inf
        return scores.topk(min(K, scores.shape[1])).indices

    def _hits(self, lists: list[Tensor]) -> Mask:
        return np.array(
            [
                [self._bundles[row] in case.targets for row in rows]
                for case, rows in zip(self._cases, torch.cat(lists).tolist(), strict=True)
            ]
        )


def _divergences(first: Tensor, second: Tensor) -> Tensor:
    """For each user, the KL between the softmaxes of two views' scores, in both directions."""
    p, q = first.log_softmax(-1), second.log_softmax(-1)
    return torch.stack([kl_divergence(p, q), kl_divergence(q, p)], -1)


def _block(data: Dataset, cases: Sequence[Case], device: torch.device) -> tuple[Tensor, Tensor]:
    """The users' rows, and the (user in block, bundle) pairs to leave out of their lists."""
    users = torch.tensor([data.users.rows[case.user] for case in cases], device=device)
    pairs = [
        (number, row)
        for number, case in enumerate(cases)
        for row in data.bundles.known_rows(case.history.excluded(case.at))
    ]
    return users, torch.tensor(pairs, dtype=torch.int64, device=device).view(-1, 2).T
