"""Alternating random walks over the graph of users and products, laid out as square matrices."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from serving.arrays import Floats, unit
from training.dataset import Matrix
from training.learning.graph import gather

SIDE = 32
MOST_STEPS = SIDE // 2 - 1
_CONTRAST = 4  # a mean of many documents is short, and would be lost beside the degrees
_PRIOR_NEIGHBOURS = 3  # blank ones that every node has, so that a few real ones say little


class Walker:
    """Nodes are the users, then the products, then a void in which a walk with no edge ends."""

    def __init__(
        self, taken: Matrix, users: Floats, products: Floats, steps: int, device: torch.device
    ) -> None:
        """`users` and `products` are their documents' vectors, with the best columns first."""
        graph = sparse.block_array([[None, taken], [taken.T, None]], format="csr")
        graph.data[:] = 1
        self.void, self._steps = graph.shape[0], steps
        degrees = np.diff(graph.indptr)
        self._usual_level = float(np.log1p(degrees)[graph.indices].mean())
        self._starts = torch.as_tensor(graph.indptr.astype(np.int64), device=device)
        self._degrees = torch.as_tensor(np.append(degrees, 0), device=device)
        self._neighbours = torch.as_tensor(np.append(graph.indices, self.void), device=device)
        documents = unit(np.vstack([users, products])[:, :SIDE]) * SIDE**0.5
        margins = (0, 1), (0, SIDE - documents.shape[1])
        self._documents = torch.as_tensor(np.pad(documents, margins), device=device)
        self._around = torch.as_tensor(np.pad(graph @ documents, margins), device=device)

    def subgraphs(
        self, origins: Tensor, avoided: Tensor, generator: torch.Generator | None = None
    ) -> Tensor:
        """A matrix for each origin, as if it had no edge to its node in `avoided`.

        Each visited node gives two rows: the logarithm of its degree, and the mean of its
        neighbours' documents. The origin's rows repeat, to fill the matrix.
        """
        nodes = torch.cat([origins.unsqueeze(1), self.walk(origins, avoided, generator)], 1)
        is_origin = nodes == nodes[:, :1]
        degrees = self._degrees[nodes] - (is_origin & (avoided != self.void).unsqueeze(1)).long()
        unseen = gather(self._documents, avoided).unsqueeze(1) * is_origin.unsqueeze(-1)
        means = (gather(self._around, nodes) - unseen) / (degrees + _PRIOR_NEIGHBOURS).unsqueeze(-1)
        levels = (degrees.log1p() - self._usual_level) * (nodes != self.void)
        rows = torch.stack([levels.unsqueeze(-1).expand_as(means), _CONTRAST * means], 2)
        filling = rows[:, :1].expand(-1, MOST_STEPS - self._steps, -1, -1)
        return torch.cat([filling, rows], 1).flatten(1, 2)

    def walk(
        self, origins: Tensor, avoided: Tensor, generator: torch.Generator | None = None
    ) -> Tensor:
        """Origins × steps. `avoided` has a neighbour for each origin, or the void."""
        shape = self._steps, len(origins)
        draws = torch.rand(shape, generator=generator, device=origins.device, dtype=torch.float64)
        # The last edge is never drawn, and takes the place of the avoided one.
        others = self._degrees[origins] - (avoided != self.void).long()
        first = self._step(origins, others, draws[0])
        last = self._neighbours[self._starts[origins] + others]
        visited = [torch.where((first == avoided) & (others > 0), last, first)]
        for draw in draws[1:]:
            visited.append(self._step(visited[-1], self._degrees[visited[-1]], draw))
        return torch.stack(visited, -1)

    def _step(self, nodes: Tensor, choices: Tensor, draws: Tensor) -> Tensor:
        edges = self._starts[nodes] + (draws * choices).long()
        return torch.where(choices > 0, self._neighbours[edges], self.void)
