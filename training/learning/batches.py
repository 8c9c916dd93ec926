"""Edges, shuffled and dealt into the steps of an epoch."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from training.learning import team

# The rows of a block share their sampled negatives, so distances come from one batched matrix
# product. One set for a whole batch would be cheaper still, but trains unstably.
BLOCK = 64


class Batch(NamedTuple):
    """Edges as (blocks, `BLOCK`) tensors."""

    users: Tensor
    targets: Tensor
    weights: Tensor

    def negatives(self, count: int, population: int) -> Tensor:
        """Uniform samples, one set for each block."""
        return torch.randint(population, (len(self.users), count), device=self.users.device)


class Distinct(NamedTuple):
    """A batch's rows without their repeats. Finding them waits for a GPU, so no step does it."""

    rows: Tensor
    where: Tensor  # each of the batch's rows, among those
    counts: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "Distinct":
        return cls(*rows.unique(return_inverse=True, return_counts=True))


def deal(users: Tensor, targets: Tensor, weights: Tensor, steps: int) -> list[Batch | None]:
    """One batch for each step, which together hold every edge, or in a team a random share.

    Edges come round again to fill the last blocks. With no edges, every batch is None.
    """
    count = len(users)
    if count == 0:
        return [None] * steps
    blocks = math.ceil(count / team.size() / steps / BLOCK)
    order = torch.randperm(count, device=users.device)
    edges = order[torch.arange(steps * blocks * BLOCK, device=users.device) % count]
    return [Batch(users[e], targets[e], weights[e]) for e in edges.view(steps, blocks, BLOCK)]
