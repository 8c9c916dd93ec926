"""What the towers and the CNN read: in training, for a batch of pairs; afterwards, for everyone."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from serving import arrays
from serving.arrays import Floats
from training.dataset import Matrix
from training.learning.graph import gather, unit
from training.text.walks import Walker
from training.text.whitening import whitening

_NODES_AT_ONCE = 512


class Inputs:
    """`taken` is users × products, and `documents` are the products' vectors."""

    def __init__(
        self, taken: Matrix, documents: Floats, walk_steps: int, device: torch.device
    ) -> None:
        histories = taken @ documents
        users = arrays.unit(histories)
        centre, axes = whitening(users)
        self._walker = Walker(taken, (users - centre) @ axes, documents @ axes, walk_steps, device)
        self._histories = torch.as_tensor(histories, device=device)
        self._centre = torch.as_tensor(centre, device=device)
        self._spread = max(float(np.sqrt(users.var(axis=0).sum())), 0.01)
        self.products = torch.as_tensor(documents, device=device)

    def users(self) -> Tensor:
        return self._standardised(self._histories)

    def users_without(self, users: Tensor, products: Tensor, weights: Tensor) -> Tensor:
        """Each user's document without one of their products, whose edge has that weight."""
        own = weights.unsqueeze(1) * gather(self.products, products)
        return self._standardised(gather(self._histories, users) - own)

    def subgraphs_of_pairs(self, users: Tensor, products: Tensor, share_new: float) -> Tensor:
        """Of the users, then the products. The first products are the users' own, and the rest
        sampled. Some products get an empty subgraph, as a new bundle will.
        """
        void, count = self._walker.void, len(users)
        nodes = products + len(self._histories)
        is_new = torch.rand(len(nodes), device=nodes.device) < share_new
        takers = torch.cat([users, torch.full_like(nodes[count:], void)])
        return self._walker.subgraphs(
            torch.cat([users, nodes.masked_fill(is_new, void)]),
            torch.cat([nodes[:count], takers.masked_fill(is_new, void)]),
        )

    def subgraphs_of_all(self, products: int, generator: torch.Generator) -> Iterator[Tensor]:
        """Of every user and of the first products, a few at a time."""
        nodes = torch.arange(len(self._histories) + products, device=self.products.device)
        for part in nodes.split(_NODES_AT_ONCE):
            yield self._walker.subgraphs(part, torch.full_like(part, self._walker.void), generator)

    def _standardised(self, histories: Tensor) -> Tensor:
        """Long histories all point much the same way, and it is their differences that count."""
        return (unit(histories) - self._centre) / self._spread
