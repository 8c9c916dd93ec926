"""One view: a graph, the embeddings of its non-user side, an encoder and a space."""

from typing import Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from serving.arrays import Floats
from training.fitted import FittedView
from training.learning.encoders import Encoder
from training.learning.graph import Graph, unit
from training.learning.spaces import Space

SpaceT = TypeVar("SpaceT", bound=Space)
EncoderT = TypeVar("EncoderT", bound=Encoder)


class Vectors(NamedTuple):
    """One view's tangent vectors."""

    users: Tensor
    bundles: Tensor
    neighbours: Tensor  # the other side of the view's graph: bundles again, or items


class View(nn.Module, Generic[SpaceT, EncoderT]):
    """The item view has `contents`, over which it pools items into bundles."""

    def __init__(
        self,
        graph: Graph,
        contents: Graph | None,
        table: nn.Parameter,
        space: SpaceT,
        encoder: EncoderT,
        *,
        unit_bundles: bool = False,
    ) -> None:
        super().__init__()
        self.graph, self.contents, self.table = graph, contents, table
        self.space, self.encoder = space, encoder
        self._unit_bundles = unit_bundles and contents is not None

    def connect(self, dropout: float, masked: Tensor | None = None) -> None:
        """Draw the edges to propagate and pool over from now on."""
        kept = self.graph.sample_edges(dropout)
        self.encoder.connect(self.graph, kept if masked is None else kept & ~masked)
        if (contents := self.contents) is not None:
            self._mean = contents.mean(contents.sample_edges(dropout))

    def forward(self, user_table: Tensor) -> Vectors:
        return self.pool(*self.encoder(user_table, self.table))

    def pool(self, users: Tensor, neighbours: Tensor) -> Vectors:
        bundles = neighbours if self.contents is None else self._mean(neighbours)
        return Vectors(users, unit(bundles) if self._unit_bundles else bundles, neighbours)

    def export(self, user_table: Tensor, vectors: Vectors) -> FittedView:
        sources, reach = self.encoder.fold_in(user_table, self.table)
        return FittedView(
            "bundle" if self.contents is None else "item",
            self.space.metric(),
            users=_to_numpy(vectors.users),
            bundles=_to_numpy(vectors.bundles),
            messages=_to_numpy(sources * self.graph.message_weights().unsqueeze(1)),
            reach=reach,
            items=None if self.contents is None else _to_numpy(vectors.neighbours),
            bundle_length=1.0 if self._unit_bundles else None,
        )


def _to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
