"""Encoders turn embedding tables and one graph into tangent vectors for both of its sides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.learning.graph import Graph, unit
from training.learning.spaces import MetricSpace


class Encoder(nn.Module, ABC):
    @abstractmethod
    def connect(self, graph: Graph, kept: Tensor) -> None:
        """Propagate over these edges from now on."""

    @abstractmethod
    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]: ...

    @abstractmethod
    def fold_in(self, users: Tensor, others: Tensor) -> tuple[Tensor, float]:
        """What each non-user node sends to its users, and how far their sum moves a user."""


class OneHopEncoder(Encoder):
    """vector = own embedding + reach × the unit-length sum of the neighbours' embeddings.

    The unit length keeps a node's radius independent of its degree and of edge dropout.
    """

    def __init__(self, reach: float) -> None:
        super().__init__()
        self.reach = reach

    def connect(self, graph: Graph, kept: Tensor) -> None:
        self._adjacency = graph.symmetric(kept)

    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        return (
            unit(self._adjacency(others), self.reach).add_(users),
            unit(self._adjacency.transposed()(users), self.reach).add_(others),
        )

    def fold_in(self, users: Tensor, others: Tensor) -> tuple[Tensor, float]:
        return others, self.reach


class LightEncoder(Encoder):
    """LightGCN: a weighted sum of layers, each the propagation of the one before.

    `weights` has one for each propagated layer. CrossCBR scales those to unit length first.
    """

    def __init__(
        self, weights: Sequence[float], *, unit_layers: bool, message_dropout: float = 0
    ) -> None:
        super().__init__()
        self.weights, self.unit_layers, self.message_dropout = weights, unit_layers, message_dropout

    def connect(self, graph: Graph, kept: Tensor) -> None:
        self._adjacency = graph.symmetric(kept)

    def layers(self, users: Tensor, others: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each side's layers, starting with its embeddings."""
        user_layers, other_layers = [users], [others]
        for _ in self.weights:
            users, others = (
                functional.dropout(received, self.message_dropout, self.training)
                for received in (self._adjacency(others), self._adjacency.transposed()(users))
            )
            user_layers.append(users)
            other_layers.append(others)
        return user_layers, other_layers

    def combine(self, layers: Sequence[Tensor]) -> Tensor:
        total = layers[0]
        for weight, layer in zip(self.weights, layers[1:], strict=True):
            total = (unit(layer, weight) if self.unit_layers else weight * layer).add_(total)
        return total

    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        user_layers, other_layers = self.layers(users, others)
        return self.combine(user_layers), self.combine(other_layers)

    def fold_in(self, users: Tensor, others: Tensor) -> tuple[Tensor, float]:
        """Exact for one unit-length layer. Otherwise a history moves a user by the usual length."""
        user_layers, other_layers = self.layers(users, others)
        sent = [w * layer for w, layer in zip(self.weights, other_layers[:-1], strict=True)]
        moved = (self.combine(user_layers) - users).norm(dim=1)
        return torch.stack(sent).sum(0), (moved.sum() / moved.count_nonzero().clamp(min=1)).item()


class ConvolutionEncoder(Encoder):
    """HyperMBR's hyperbolic graph convolution, which the paper adopts.

    Each layer is a linear map in the tangent space, a bias by Möbius addition, aggregation over
    the symmetrically normalised adjacency with self-loops, and ReLU.
    """

    def __init__(
        self, space: MetricSpace, dimension: int, layers: int, weight_dropout: float
    ) -> None:
        super().__init__()
        self.space = space
        self.weight_dropout = weight_dropout
        self.weights = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(dimension, dimension), gain=2**0.5)
            for _ in range(layers)
        )
        self.biases = nn.ParameterList(torch.zeros(dimension) for _ in range(layers))

    def connect(self, graph: Graph, kept: Tensor) -> None:
        self._adjacency = graph.joined(kept)

    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        nodes = torch.cat([users, others])
        for weight, bias in zip(self.weights, self.biases, strict=True):
            mapped = nodes @ functional.dropout(weight, self.weight_dropout, self.training).T
            nodes = self._adjacency(self.space.add_bias(mapped, bias)).relu_()
        users, others = nodes.split([len(users), len(others)])
        return users, others

    def fold_in(self, users: Tensor, others: Tensor) -> tuple[Tensor, float]:
        """An approximation: a user lies among what they took."""
        users, others = self(users, others)
        return others, users.norm(dim=1).mean().item()
