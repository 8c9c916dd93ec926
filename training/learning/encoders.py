"""Encoders turn embedding tables and one graph into tangent vectors for both of its sides."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.learning.graph import Graph, unit
from training.learning.spaces import Space


class Encoder(nn.Module, ABC):
    @abstractmethod
    def connect(self, graph: Graph, kept: Tensor) -> None:
        """Propagate over these edges from now on."""

    @abstractmethod
    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]: ...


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
            users.add(unit(self._adjacency(others)), alpha=self.reach),
            others.add(unit(self._adjacency.transposed()(users)), alpha=self.reach),
        )


class ConvolutionEncoder(Encoder):
    """HyperMBR's hyperbolic graph convolution, which the paper adopts.

    Each layer is a linear map in the tangent space, a bias by Möbius addition, aggregation over
    the symmetrically normalised adjacency with self-loops, and ReLU.
    """

    def __init__(self, space: Space, dimension: int, layers: int, weight_dropout: float) -> None:
        super().__init__()
        self.space = space
        self.weight_dropout = weight_dropout
        self.weights = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(dimension, dimension), gain=2**0.5)
            for _ in range(layers)
        )
        self.biases = nn.ParameterList(torch.zeros(dimension) for _ in range(layers))

    def connect(self, graph: Graph, kept: Tensor) -> None:
        self._adjacency = graph.symmetric(kept, self_loops=1)
        self._self_loops = 1 / (torch.cat(graph.degrees(kept)).unsqueeze(1) + 1)

    def forward(self, users: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
        split = len(users)
        nodes = torch.cat([users, others])
        for weight, bias in zip(self.weights, self.biases, strict=True):
            mapped = nodes @ functional.dropout(weight, self.weight_dropout, self.training).T
            nodes = self.space.add_bias(mapped, bias)
            neighbours = [
                self._adjacency(nodes[split:]),
                self._adjacency.transposed()(nodes[:split]),
            ]
            nodes = (torch.cat(neighbours) + self._self_loops * nodes).relu()
        return nodes[:split], nodes[split:]
