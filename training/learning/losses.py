"""Losses. Equation numbers are those of the HyperMLBR paper; each returns one value a row."""

import torch
from torch import Tensor
from torch.nn import functional

from training.learning.batches import Distinct
from training.learning.graph import gather, unit


def margin_ranking(positive: Tensor, negatives: Tensor, margin: float) -> Tensor:
    """Eq. 1, 2 and 7: log(1 + Σₖ max(0, μ + D⁺ − Dₖ)), for squared distances D."""
    return ((margin + positive).unsqueeze(-1) - negatives).relu().sum(-1).log1p()


def soft_labels(distances: Tensor, temperature: float, *, favour_nearest: bool) -> Tensor:
    """Eq. 9, as logarithms. As printed, softmax(d/τ), it favours the farthest bundles."""
    return (distances * ((-1 if favour_nearest else 1) / temperature)).log_softmax(-1)


def kl_divergence(log_p: Tensor, log_q: Tensor) -> Tensor:
    """Eq. 10: KL(p‖q) = Σ p · log(p/q)."""
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def mutual_learning(log_item: Tensor, log_bundle: Tensor, alpha: float) -> Tensor:
    """Eq. 11: α·KL(p_I‖p_B) + (1−α)·KL(p_B‖p_I). In each term the teacher gets no gradient."""
    item_teaches = kl_divergence(log_item.detach(), log_bundle)
    bundle_teaches = kl_divergence(log_bundle.detach(), log_item)
    return alpha * item_teaches + (1 - alpha) * bundle_teaches


def info_nce(first: Tensor, second: Tensor, temperature: float, group: int) -> Tensor:
    """CrossCBR's term: each row of `first` should be nearest, by cosine, to its own in `second`.

    A row's negatives are the others in its group of rows, which keeps the cost linear in the batch.
    """
    groups = zip((unit(first) / temperature).split(group), unit(second).split(group), strict=True)
    return torch.cat([-(a @ b.T).log_softmax(-1).diagonal() for a, b in groups])


def batch_info_nce(first: Tensor, second: Tensor, rows: Distinct, temperature: float) -> Tensor:
    """`info_nce` of these rows of two tables, with the whole batch as one group.

    A batch repeats its popular rows, so each is scored once and counted as often as it occurs.
    """
    distinct, where, counts = rows
    a, b = unit(gather(first, distinct)), unit(gather(second, distinct))
    log_counts = counts.to(a.dtype).log()
    logits = torch.addmm(log_counts, a, b.T, alpha=1 / temperature)
    own = torch.arange(len(distinct), device=distinct.device)
    each = functional.cross_entropy(logits, own, reduction="none") + log_counts
    return gather(each.unsqueeze(1), where).squeeze(-1)


def bpr(positive: Tensor, negative: Tensor) -> Tensor:
    """Bayesian personalised ranking, for scores y: −log σ(y⁺ − y⁻)."""
    return -functional.logsigmoid(positive - negative)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-12)
