"""Sparse bipartite graphs on a device, and products with them."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from training.dataset import Matrix

_REDRAWS = 3


class Operator(NamedTuple):
    """A constant sparse matrix, with its transpose stored for the backward pass."""

    matrix: Tensor
    transpose: Tensor

    def __call__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(self.matrix, self.transpose, dense)
        return product

    def transposed(self) -> "Operator":
        return Operator(self.transpose, self.matrix)


class Graph:
    """Weighted edges from rows to columns, such as users to bundles."""

    def __init__(self, matrix: Matrix, device: torch.device) -> None:
        edges = matrix.tocoo()
        self.shape = (int(matrix.shape[0]), int(matrix.shape[1]))
        self.rows = torch.as_tensor(edges.row.astype(np.int64), device=device)
        self.columns = torch.as_tensor(edges.col.astype(np.int64), device=device)
        self.weights = torch.as_tensor(edges.data, dtype=torch.float32, device=device)
        self._by_column = self.columns.argsort(stable=True)

    def __len__(self) -> int:
        return len(self.weights)

    def sample_edges(self, dropout: float) -> Tensor:
        """Which edges survive edge dropout. Without dropout, no random number is drawn."""
        return torch.rand_like(self.weights) >= dropout if dropout else self.weights > 0

    def sample_unlinked(self, rows: Tensor) -> Tensor:
        """For each row, a uniform column that it has no edge to, if a few draws can find one."""
        width = self.shape[1]
        edges = self.rows * width + self.columns  # in rising order
        columns = torch.randint_like(rows, width)
        for _ in range(_REDRAWS):
            drawn = rows * width + columns
            is_edge = edges[torch.searchsorted(edges, drawn).clamp(max=len(edges) - 1)] == drawn
            columns = torch.where(is_edge, torch.randint_like(rows, width), columns)
        return columns

    def message_weights(self) -> Tensor:
        """Each column's factor in `symmetric` on the whole graph; 0 for a column with no edges."""
        degrees = _sum_by(self.columns, self.weights, self.shape[1])
        return torch.where(degrees > 0, degrees.rsqrt(), 0)

    def symmetric(self, kept: Tensor, self_loops: float = 0) -> Operator:
        """The kept edges, each divided by √(deg row · deg column)."""
        weights = self.weights * kept
        row_degrees, column_degrees = self.degrees(kept)
        degrees = (row_degrees[self.rows] + self_loops) * (
            column_degrees[self.columns] + self_loops
        )
        return self._operator(weights * degrees.rsqrt(), kept)

    def mean(self, kept: Tensor) -> Operator:
        """Averages, for each row, the columns that kept edges join it to."""
        return self._operator(self.weights / self.degrees(kept)[0][self.rows], kept)

    def total(self, kept: Tensor) -> Operator:
        """Adds up, for each row, the columns that kept edges join it to."""
        return self._operator(self.weights, kept)

    def degrees(self, kept: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.weights * kept
        return _sum_by(self.rows, weights, self.shape[0]), _sum_by(
            self.columns, weights, self.shape[1]
        )

    def _operator(self, values: Tensor, kept: Tensor) -> Operator:
        edges = kept.nonzero().squeeze(1)
        by_column = self._by_column[kept[self._by_column]]
        return Operator(
            _csr(self.rows[edges], self.columns[edges], values[edges], self.shape),
            _csr(
                self.columns[by_column], self.rows[by_column], values[by_column], self.shape[::-1]
            ),
        )


def gather(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, with a backward pass that is quicker and gives the same sums on every run."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def unit(vectors: Tensor) -> Tensor:
    """Each vector at length 1; a zero vector stays zero."""
    result: Tensor = _Unit.apply(vectors)
    return result


def embedding_table(rows: int, dimension: int, norm: float) -> nn.Parameter:
    """Random vectors whose length is about `norm`."""
    return nn.Parameter(torch.randn(rows, dimension) * (norm / dimension**0.5))


class _Unit(torch.autograd.Function):
    """Half the memory traffic of `normalize`, which matters on whole tables."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        lengths = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
        scale = torch.where(lengths > 1e-12, 1 / lengths, 0)
        result = vectors * scale
        ctx.save_for_backward(result, scale)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        result, scale = ctx.saved_tensors
        radial = torch.linalg.vecdot(gradients[0], result).unsqueeze(-1)
        return torch.addcmul(gradients[0], result, radial, value=-1).mul_(scale)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor, transpose: Tensor, dense: Tensor) -> Tensor:
        ctx.transpose = transpose
        return _multiply(matrix, dense)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, _multiply(ctx.transpose, gradients[0])


def _multiply(matrix: Tensor, dense: Tensor) -> Tensor:
    """`matrix @ dense`, which would fill one table with zeros and copy it into another first."""
    product = dense.new_empty(matrix.shape[0], dense.shape[1])
    return torch.addmm(product, matrix, dense, beta=0, out=product)


def _sum_by(groups: Tensor, values: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).index_add_(0, groups, values)


def _csr(rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    starts = torch.searchsorted(rows, torch.arange(shape[0] + 1, device=rows.device))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            starts.int(), columns.int(), values, shape, check_invariants=False
        )
