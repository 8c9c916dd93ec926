"""SMDG's losses. Shapes are named as in `encoder`."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from training.sessions.encoder import NEVER, Encoded, first_clicks


class Negatives:
    """A uniform sample of the items. It stands for all of them in one step's softmax."""

    def __init__(self, rows: Tensor, vectors: Tensor, population: int) -> None:
        self.mean = vectors.mean(0)
        self._log_share = math.log(len(rows) / population)
        # A spare last column takes the items that are left out but were not sampled.
        self._vectors = functional.pad(vectors, (0, 0, 0, 1))
        self._columns = rows.new_full((population + 1,), len(rows))
        self._columns[rows] = torch.arange(len(rows), device=rows.device)

    def log_sum(self, queries: Tensor, left_out: Tensor, dtype: torch.dtype) -> Tensor:
        """(k, b): an estimate of log Σ exp(logit), over all items but each session's `left_out`."""
        total: Tensor = _ExpSum.apply(
            queries.to(dtype), self._vectors.to(dtype), self._columns[left_out]
        )
        return (total + 1e-20).log() - self._log_share


class _ExpSum(torch.autograd.Function):
    """In place, with a third of autograd's memory traffic. Cosines keep `exp` in range."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, items: Tensor, left_out: Tensor) -> Tensor:
        terms = (queries @ items.T).exp_()
        terms.scatter_(2, left_out.expand(len(queries), -1, -1), 0)
        terms[..., -1] = 0
        ctx.save_for_backward(queries, items, terms)
        return terms.sum(-1).float()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, items, terms = ctx.saved_tensors
        gradient = gradient[..., None].to(terms.dtype)
        to_items = terms.flatten(0, 1).T @ (gradient * queries).flatten(0, 1)
        return gradient * (terms @ items), to_items, None


def next_item(
    encoded: Encoded,
    rows: Tensor,
    vectors: Tensor,
    negatives: Negatives,
    smoothing: float,
    dtype: torch.dtype,
) -> Tensor:
    """Cross-entropy with label smoothing, for each session.

    `rows` (b, 1 + n) holds the target and then the clicks, and `vectors` their unit vectors.
    """
    queries, gate = encoded.queries, encoded.gate
    clicks = rows[:, 1:]
    logits = torch.einsum("kbd,bnd->kbn", queries, vectors)
    target = logits[..., 0]
    is_repeat = (clicks == rows[:, :1]).any(-1)
    own = logits[..., 1:].masked_fill(~first_clicks(clicks), NEVER).logsumexp(-1)
    others = negatives.log_sum(queries, rows, dtype).logaddexp(target.masked_fill(is_repeat, NEVER))
    repeating, exploring = gate[..., 0] - own, gate[..., 1] - others
    by_density = target + torch.where(is_repeat, repeating, exploring)
    of_target = by_density.logsumexp(0) - math.log(len(queries))
    of_any_item = (queries @ negatives.mean + exploring).mean(0)
    return -(1 - smoothing) * of_target - smoothing * of_any_item


def contrast(originals: Tensor, shortened: Tensor) -> Tensor:
    """The auxiliary loss: each of 2b global vectors should pick its twin out of the others."""
    both = torch.cat([originals, shortened], 1)
    count, dimension = both.shape[1:]
    itself = torch.eye(count, dtype=torch.bool, device=both.device)
    logits = (both @ both.mT).float() / math.sqrt(dimension)
    choices = logits.masked_fill(itself, NEVER).log_softmax(-1).roll(count // 2, -1)
    return -choices.diagonal(dim1=1, dim2=2).mean()
