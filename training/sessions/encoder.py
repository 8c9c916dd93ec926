"""SMDG's multi-density session encoder.

A session is a row of clicks, the latest first. Each click stands for its item's node: clicks on
one item have the same neighbours, and so always the same state. In the shapes below, k counts
densities, b sessions, n clicks, h heads and d dimensions.
"""

import math
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from serving.sessions import NO_ITEM
from training.sessions.settings import SmdgSettings

NEVER = -1e4  # a logit that softmax ignores; −∞ would make an empty softmax NaN
_ATTENTION_WIDTH = 32


class Encoded(NamedTuple):
    queries: Tensor  # (k, b, d): an item's logit is its unit vector's product with these
    gate: Tensor  # (k, b, 2): the log probabilities of repeating and of exploring
    overall: Tensor  # (k, b, d): the paper's global vectors


def first_clicks(clicks: Tensor) -> Tensor:
    """(b, n): one click for each distinct item."""
    ages = torch.arange(clicks.shape[1], device=clicks.device)
    repeats = (clicks[:, :, None] == clicks[:, None, :]) & (ages[:, None] > ages)
    return (clicks != NO_ITEM) & ~repeats.any(-1)


def neighbours(clicks: Tensor, densities: int) -> Tensor:
    """(k, n, 2, n, b): 1 for each node's in- and out-neighbours, in the graph of each density.

    The graph of density k has an edge from each item to those up to k clicks later.
    """
    ages = torch.arange(clicks.shape[1], device=clicks.device)
    reach = torch.arange(1, densities + 1, device=clicks.device).view(-1, 1, 1, 1)
    earlier_by = ages - ages[:, None]
    follows = ((earlier_by > 0) & (earlier_by <= reach)).float()
    same = ((clicks[:, :, None] == clicks[:, None, :]) & (clicks != NO_ITEM)[:, None]).float()
    inward = (same @ follows @ same).clamp(max=1).permute(0, 2, 3, 1)
    return torch.stack([inward, inward.transpose(1, 2)], 2) * first_clicks(clicks).t().float()


class DensityLinear(nn.Module):
    """A linear map with weights of its own for each density, the first axis of its input."""

    def __init__(self, densities: int, inputs: int, outputs: int, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(densities, inputs, outputs) * gain / inputs**0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = inputs.flatten(1, -2) @ self.weight
        return outputs.view(*inputs.shape[:-1], -1)


class TargetAttention(nn.Module):
    """Passes messages along the aggregation edges, from every click to the virtual target node."""

    def __init__(self, settings: SmdgSettings) -> None:
        super().__init__()
        k, d = settings.densities, settings.dimension
        self.positions = nn.Parameter(torch.zeros(k, 1, settings.window, _ATTENTION_WIDTH))
        self.keys = DensityLinear(k, d, _ATTENTION_WIDTH)
        self.query = DensityLinear(k, d, _ATTENTION_WIDTH)
        self.logit = DensityLinear(k, _ATTENTION_WIDTH, 1)

    def forward(self, target: Tensor, nodes: Tensor, clicks: Tensor) -> Tensor:
        edges = self.keys(nodes) + self.positions[:, :, : clicks.shape[1]].to(nodes.dtype)
        logits = self.logit(torch.tanh(edges + self.query(target)[:, :, None])).squeeze(-1)
        weights = (logits + NEVER * (clicks == NO_ITEM)).softmax(-1).to(nodes.dtype)
        gathered: Tensor = (weights[..., None] * nodes).sum(2)
        return gathered


class ItemAttention(nn.Module):
    """Passes messages along the item edges: residual, directions summed, heads max-pooled."""

    def __init__(self, settings: SmdgSettings) -> None:
        super().__init__()
        k, d, h = settings.densities, settings.dimension, settings.heads
        self.logits = DensityLinear(k, d, 4 * h)  # as receiver and as sender, in each direction
        self.heads = nn.ModuleList(DensityLinear(k, 2 * d, d, gain=0.3) for _ in range(h))

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        k, b, n, d = nodes.shape
        # Sessions go last here: a short last axis makes every elementwise operation slow.
        ends = self.logits(nodes).float().view(k, b, n, 2, -1, 2).permute(3, 4, 0, 2, 5, 1)
        receivers, senders = ends.contiguous()
        pairs = receivers[..., None, :] + senders.transpose(2, 3)[:, :, None]
        terms = functional.leaky_relu(pairs, 0.2).clamp(-30, 30).exp() * edges
        weights = (terms / (terms.sum(4, keepdim=True) + 1e-20)).to(nodes.dtype)
        messages = (
            head((own.flatten(1, 2).permute(0, 3, 1, 2) @ nodes).view(k, b, n, 2 * d))
            for head, own in zip(self.heads, weights, strict=True)
        )
        # max(a, b) as a + relu(b − a), whose backward pass is several times quicker.
        pooled: Tensor = reduce(lambda best, other: best + (other - best).relu(), messages)
        return nodes + pooled


class SessionEncoder(nn.Module):
    def __init__(self, settings: SmdgSettings) -> None:
        super().__init__()
        self._settings = settings
        k, d = settings.densities, settings.dimension
        self.first_target = nn.Parameter(torch.zeros(k, 1, d))
        self.to_target = nn.ModuleList(
            TargetAttention(settings) for _ in range(settings.layers + 1)
        )
        self.to_items = nn.ModuleList(ItemAttention(settings) for _ in range(settings.layers))
        self.join = DensityLinear(k, 2 * d, d)
        self.gate = nn.Sequential(DensityLinear(k, d, d), nn.ReLU(), DensityLinear(k, d, 2))
        # Untrained, a session lies among its own items, which saves several epochs.
        self.join.weight.data.copy_(torch.cat([torch.eye(d) * 0.75, torch.eye(d) * 0.25]))

    def forward(self, clicks: Tensor, vectors: Tensor) -> Encoded:
        """`vectors` (b, n, d) are those of the clicked items, at length 1."""
        settings = self._settings
        edges = neighbours(clicks, settings.densities)
        nodes = (vectors * math.sqrt(settings.dimension)).repeat(settings.densities, 1, 1, 1)
        targets = [self.to_target[0](self.first_target, nodes, clicks)]
        for to_items, to_target in zip(self.to_items, self.to_target[1:], strict=True):
            nodes = to_items(nodes, edges)
            targets.append(to_target(targets[-1], nodes, clicks))
        overall = torch.stack(targets).mean(0)
        session = self.join(torch.cat([overall, nodes[:, :, 0]], -1))
        queries = settings.scale * functional.normalize(session.float(), dim=-1)
        return Encoded(queries, self.gate(session).float().log_softmax(-1), overall)
