"""A quick score for each epoch, computed on the training device."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from training import accuracy
from training.dataset import Case, Dataset

K = 20
_MAX_USERS = 4000  # more would cost more than the epoch, and choose no better
_SCORES_AT_ONCE = 500_000


class Validator:
    def __init__(self, data: Dataset, cases: Sequence[Case], device: torch.device) -> None:
        known = [case for case in cases if case.user in data.users.rows]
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

    def __call__(self, scorer: Callable[[Tensor], Tensor]) -> dict[str, float]:
        lists = []
        for users, excluded in self._blocks:
            scores = scorer(users).index_fill_(1, self._hidden, -torch.inf)
            scores[excluded[0], excluded[1]] = -torch.inf
            lists.append(scores.topk(min(K, scores.shape[1])).indices)
        hits = np.array(
            [
                [self._bundles[row] in case.targets for row in rows]
                for case, rows in zip(self._cases, torch.cat(lists).tolist(), strict=True)
            ]
        )
        return {
            f"recall@{K}": float(accuracy.recall(hits, self._wanted, K).mean()),
            f"ndcg@{K}": float(accuracy.ndcg(hits, self._wanted, K).mean()),
        }


def _block(data: Dataset, cases: Sequence[Case], device: torch.device) -> tuple[Tensor, Tensor]:
    """The users' rows, and the (user in block, bundle) pairs to leave out of their lists."""
    users = torch.tensor([data.users.rows[case.user] for case in cases], device=device)
    pairs = [
        (number, row)
        for number, case in enumerate(cases)
        for row in data.bundles.known_rows(case.history.excluded(case.at))
    ]
    return users, torch.tensor(pairs, dtype=torch.int64, device=device).view(-1, 2).T
