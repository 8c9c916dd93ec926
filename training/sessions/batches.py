"""Examples, dealt into the steps of an epoch.

Most sessions are short, so a batch comes in groups of like length, each padded on its own.
"""

from itertools import pairwise

import torch
from torch import Tensor

from serving.sessions import NO_ITEM
from training.learning import team

_GROUP_BOUNDS = (0, 1, 3, 6, 10)


def deal(examples: Tensor, steps: int) -> list[list[Tensor]]:
    """For each step, an equal share of every group. A row is a target, and then the clicks."""
    window = examples.shape[1] - 1
    lengths = (examples[:, 1:] != NO_ITEM).sum(1)
    shares = []
    for shortest, longest in pairwise([*(n for n in _GROUP_BOUNDS if n < window), window]):
        group = examples[(shortest < lengths) & (lengths <= longest), : 1 + longest]
        shares.append(group.long().tensor_split(steps))
    return [list(groups) for groups in zip(*shares, strict=True)]


def shuffled(examples: Tensor) -> Tensor:
    """All of them or, in a team, a random share."""
    return examples[torch.randperm(len(examples), device=examples.device)[:: team.size()]]


def drawn(examples: Tensor, count: int, *, favour_rare: bool) -> Tensor:
    """With replacement. The paper's inverse sampler gives every target item the same chance."""
    targets = examples[:, 0].long()
    weights = 1 / targets.bincount()[targets] if favour_rare else torch.ones_like(targets).float()
    return examples[weights.multinomial(count, replacement=True)]


def without_one_click(clicks: Tensor) -> Tensor:
    """Each session loses a random click, unless it has only one."""
    lengths = (clicks != NO_ITEM).sum(1, keepdim=True)
    lost = (torch.rand(lengths.shape, device=clicks.device) * lengths).long()
    is_after = (torch.arange(clicks.shape[1], device=clicks.device) >= lost) & (lengths > 1)
    moved_up = torch.nn.functional.pad(clicks[:, 1:], (0, 1), value=NO_ITEM)
    return torch.where(is_after, moved_up, clicks)
