"""The base of CrossCBR and CALBRec: two LightGCN views, inner products and the BPR loss."""

from abc import abstractmethod
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from training.learning import losses
from training.learning.batches import Batch, Distinct, deal
from training.learning.encoders import LightEncoder
from training.learning.graph import Graph, gather
from training.learning.spaces import InnerProductSpace
from training.learning.two_views import SettingsT, TwoViews
from training.learning.view import View

# The optimiser that both papers use. They train for a fixed time and keep the best epoch.
PUBLISHED_TRAINING = {
    "learning_rate": 1e-3,
    "batch_size": 2048,
    "averaging": 0,
    "epochs": 100,
    "patience": 20,
    "unvalidated_epochs": 70,
}


class LightViews(TwoViews[SettingsT, InnerProductSpace, LightEncoder]):
    @abstractmethod
    def new_encoder(self) -> LightEncoder: ...

    @abstractmethod
    def loss(self, batch: Batch, negatives: Tensor, users: Distinct, bundles: Distinct) -> Tensor:
        """For a batch of user–bundle edges and one sampled bundle for each, with both views on."""

    @property
    @abstractmethod
    def edge_dropout(self) -> float: ...

    def new_table(self, rows: int) -> nn.Parameter:
        return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, self.settings.dimension)))

    def new_view(
        self, graph: Graph, contents: Graph | None
    ) -> View[InnerProductSpace, LightEncoder]:
        table = self.new_table(graph.shape[1])
        return View(graph, contents, table, InnerProductSpace(), self.new_encoder())

    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        for view in self.views.values():
            view.connect(self.edge_dropout)
        first, *others = self.views.values()
        edges = first.graph
        batches = [b for b in deal(edges.rows, edges.columns, edges.weights, steps) if b]
        distinct = [(Distinct.of(batch.users), Distinct.of(batch.targets)) for batch in batches]
        for batch, sides in zip(batches, distinct, strict=True):
            negatives = edges.sample_unlinked(batch.users)
            if others:
                yield self.loss(batch, negatives, *sides)
            else:  # a view by itself is plain LightGCN on its own graph
                users, _, neighbours = first(self.users)
                yield ranking_loss([(users, neighbours)], batch, negatives)


def ranking_loss(views: list[tuple[Tensor, Tensor]], batch: Batch, negatives: Tensor) -> Tensor:
    """BPR on the sum of the views' inner products. A view is its users and its targets."""
    pairs = torch.stack([batch.targets, negatives])
    scores = [
        (gather(users, batch.users) * gather(targets, pairs)).sum(-1) for users, targets in views
    ]
    positive, negative = torch.stack(scores).sum(0)
    return losses.weighted_mean(losses.bpr(positive, negative), batch.weights)
