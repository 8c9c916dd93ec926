"""CALBRec's dual-view prototype learning."""

import math

import torch
from torch import Tensor

from training.learning.graph import unit

_EPSILON = 0.05  # the smoothing of the assignments, and the rounds, as in SwAV
_ROUNDS = 3


def sinkhorn(scores: Tensor, epsilon: float = _EPSILON, rounds: int = _ROUNDS) -> Tensor:
    """Assignments Q ∝ exp(score/ε): each bundle's sum to 1, and prototypes get equal shares."""
    bundles, prototypes = scores.shape
    log_q = scores.detach() / epsilon
    for _ in range(rounds):
        log_q = (log_q.log_softmax(0) + math.log(bundles / prototypes)).log_softmax(1)
    return log_q.exp()


def prototype_loss(first: Tensor, second: Tensor, prototypes: Tensor, temperature: float) -> Tensor:
    """−Σ Q·log P, with Q from one view and P = softmax(cosine/τ) from the other; both ways."""
    scores = [unit(view) @ unit(prototypes).T for view in (first, second)]
    entropies = [
        -(sinkhorn(own) * (other / temperature).log_softmax(-1)).sum(-1)
        for own, other in (scores, scores[::-1])
    ]
    return torch.stack(entropies).mean()
