"""Sparse bipartite graphs on a device, and products with them."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.dataset import Matrix

_REDRAWS = 3


class SparseRows(NamedTuple):
    """A matrix in CSR form."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    @classmethod
    def of(cls, rows: Tensor, columns: Tensor, values: Tensor, height: int) -> "SparseRows":
        starts = torch.searchsorted(rows, torch.arange(height, device=rows.device))
        return cls(starts, columns, values)

    def times(self, dense: Tensor) -> Tensor:
        """Several times quicker on a CPU than a product with torch's own sparse tensors."""
        return functional.embedding_bag(
            self.columns, dense.detach(), self.starts, mode="sum", per_sample_weights=self.values
        )


class Operator(NamedTuple):
    """A constant sparse matrix, with its transpose stored for the backward pass."""

    matrix: SparseRows
    transpose: SparseRows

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

    def symmetric(self, kept: Tensor) -> Operator:
        """The kept edges, each divided by √(deg row · deg column)."""
        row_degrees, column_degrees = self.degrees(kept)
        degrees = row_degrees[self.rows] * column_degrees[self.columns]
        return self._operator(self.weights * degrees.rsqrt(), kept)

    def joined(self, kept: Tensor) -> Operator:
        """`symmetric` with self-loops, on one table that holds the rows and then the columns."""
        size = sum(self.shape)
        loops = torch.arange(size, device=kept.device)
        left, right, weights = (
            self.rows[kept],
            self.columns[kept] + self.shape[0],
            self.weights[kept],
        )
        rows, order = torch.cat([left, right, loops]).sort(stable=True)
        columns = torch.cat([right, left, loops])[order]
        weights = torch.cat([weights, weights, weights.new_ones(size)])[order]
        scale = _sum_by(rows, weights, size).rsqrt()
        matrix = SparseRows.of(rows, columns, weights * scale[rows] * scale[columns], size)
        return Operator(matrix, matrix)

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
        rows, columns, (height, width) = self.rows, self.columns, self.shape
        return Operator(
            SparseRows.of(rows[edges], columns[edges], values[edges], height),
            SparseRows.of(columns[by_column], rows[by_column], values[by_column], width),
        )


def gather(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, with a backward pass that is quicker and gives the same sums on every run."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def unit(vectors: Tensor, length: float = 1) -> Tensor:
    """Each vector at that length; a zero vector stays zero."""
    result: Tensor = _Unit.apply(vectors, length)
    return result


def embedding_table(rows: int, dimension: int, norm: float) -> nn.Parameter:
    """Random vectors whose length is about `norm`."""
    return nn.Parameter(torch.randn(rows, dimension) * (norm / dimension**0.5))


class _Unit(torch.autograd.Function):
    """Half the memory traffic of `normalize`, which matters on whole tables."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, length: float) -> Tensor:
        lengths = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
        inverse = torch.where(lengths > 1e-12, 1 / lengths, 0)
        scale = length * inverse
        ctx.save_for_backward(vectors, inverse, scale)
        return vectors * scale

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        vectors, inverse, scale = ctx.saved_tensors
        buffer = gradients[0] * vectors
        radial = buffer.sum(-1, keepdim=True) * inverse * inverse
        torch.addcmul(gradients[0], vectors, radial, value=-1, out=buffer)
        return buffer.mul_(scale), None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseRows, transpose: SparseRows, dense: Tensor) -> Tensor:
        ctx.transpose = transpose
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transpose.times(gradients[0].contiguous())


def _sum_by(groups: Tensor, values: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).index_add_(0, groups, values)
