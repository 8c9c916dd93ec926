"""HyperMLBR: two hyperbolic views, a margin ranking loss, graph masking and mutual learning."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from serving.arrays import Floats
from storage.records import Kind
from training.dataset import Dataset
from training.learning import losses, masking
from training.learning.batches import Batch, deal
from training.learning.encoders import ConvolutionEncoder, Encoder, OneHopEncoder
from training.learning.graph import Graph, embedding_table, gather
from training.learning.spaces import Hyperboloid, MetricSpace, Plane
from training.learning.two_views import TwoViews
from training.learning.view import Vectors, View
from training.models.hypermlbr_settings import Settings


class _Distances(NamedTuple):
    """From each edge's user, in one view."""

    to_target: Tensor
    to_negatives: Tensor


class HyperMLBR(TwoViews[Settings, MetricSpace, Encoder]):
    def __init__(self, data: Dataset, settings: Settings, device: torch.device) -> None:
        super().__init__(data, settings, device)
        self._margin = settings.margin_for(len(data.bundles))
        if "item" in self.views:
            self._mask_probability = torch.as_tensor(
                _mask_probability(data, settings), device=device
            )

    def new_table(self, rows: int) -> torch.nn.Parameter:
        return embedding_table(rows, self.settings.dimension, self.settings.initial_norm)

    def new_view(self, graph: Graph, contents: Graph | None) -> View[MetricSpace, Encoder]:
        settings, table = self.settings, self.new_table(graph.shape[1])
        space: MetricSpace = Plane()
        if settings.geometry == "hyperbolic":
            curvature = settings.bundle_curvature if contents is None else settings.item_curvature
            space = Hyperboloid(curvature, learned=settings.learn_curvature)
        encoder: Encoder = OneHopEncoder(settings.reach)
        if settings.encoder == "convolution":
            encoder = ConvolutionEncoder(
                space, settings.dimension, settings.layers, settings.weight_dropout
            )
        return View(graph, contents, table, space, encoder, unit_bundles=settings.unit_bundles)

    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        """Eq. 12: L_rank + λ·L_ML + β·L_mask, with the contrastive term added."""
        edges = self.bundle_edges
        batches = deal(edges.rows, edges.columns, edges.weights, steps)
        for batch, masked in zip(batches, self._draw_graphs(steps), strict=True):
            vectors = self.vectors()
            terms = []
            if batch is not None:
                terms += self._bundle_terms(vectors, batch, epoch)
            if masked is not None:
                weight = self.settings.mask_weight if batch is not None else 1
                terms.append(weight * self._mask_loss(vectors["item"], masked))
            if terms:
                yield torch.stack(terms).sum()

    def _draw_graphs(self, steps: int) -> list[Batch | None]:
        """Drop and mask this epoch's edges, and deal the masked ones into its steps."""
        dropout = self.settings.edge_dropout
        if "bundle" in self.views:
            self.views["bundle"].connect(dropout)
        if "item" not in self.views:
            return [None] * steps
        graph = self.views["item"].graph
        masked = torch.rand_like(graph.weights) < self._mask_probability
        self.views["item"].connect(dropout, masked)
        return deal(graph.rows[masked], graph.columns[masked], graph.weights[masked], steps)

    def _bundle_terms(self, vectors: dict[Kind, Vectors], batch: Batch, epoch: int) -> list[Tensor]:
        settings = self.settings
        negatives = batch.negatives(settings.negatives, self.bundle_edges.shape[1])
        distances = {
            kind: _distances(
                view.space, vectors[kind].users, vectors[kind].bundles, batch, negatives
            )
            for kind, view in self.views.items()
        }
        terms = [self._ranking_loss(list(distances.values()))]
        if "item" in self.views:
            if settings.mutual_weight and epoch > settings.warm_up:
                terms.append(settings.mutual_weight * self._mutual_loss(distances))
            if settings.contrast_weight:
                terms.append(settings.contrast_weight * self._contrast_loss(vectors, batch))
        return [losses.weighted_mean(term, batch.weights) for term in terms]

    def _ranking_loss(self, distances: list[_Distances]) -> Tensor:
        settings = self.settings
        positive = [to_target.square() for to_target, _ in distances]
        negative = [to_negatives.square() for _, to_negatives in distances]
        loss = settings.joint_weight * losses.margin_ranking(
            sum(positive[1:], positive[0]), sum(negative[1:], negative[0]), self._margin
        )
        if settings.per_view_weight:
            for pair in zip(positive, negative, strict=True):
                loss = loss + settings.per_view_weight * losses.margin_ranking(*pair, self._margin)
        return loss

    def _mutual_loss(self, distances: dict[Kind, _Distances]) -> Tensor:
        settings = self.settings
        labels = {
            kind: losses.soft_labels(
                sampled, settings.temperature, favour_nearest=settings.favour_nearest
            )
            for kind, (_, sampled) in distances.items()
        }
        return losses.mutual_learning(labels["item"], labels["bundle"], settings.alpha)

    def _contrast_loss(self, vectors: dict[Kind, Vectors], batch: Batch) -> Tensor:
        item, bundle, settings = vectors["item"], vectors["bundle"], self.settings
        sides = [
            (item.users, bundle.users, batch.users),
            (item.bundles, bundle.bundles, batch.targets),
        ]
        users, bundles = (
            losses.info_nce(
                gather(first, rows.flatten()),
                gather(second, rows.flatten()),
                settings.contrast_temperature,
                settings.contrast_group,
            )
            for first, second, rows in sides
        )
        return ((users + bundles) / 2).view_as(batch.weights)

    def _mask_loss(self, vectors: Vectors, masked: Batch) -> Tensor:
        """Eq. 7, as a mean: predict the masked edges in the item view."""
        negatives = masked.negatives(self.settings.negatives, len(vectors.neighbours))
        positive, negative = _distances(
            self.views["item"].space, vectors.users, vectors.neighbours, masked, negatives
        )
        loss = losses.margin_ranking(positive.square(), negative.square(), self._margin)
        return losses.weighted_mean(loss, masked.weights)


def _mask_probability(data: Dataset, settings: Settings) -> Floats:
    """For each user–item edge; 0 for those that are not important."""
    probability = np.zeros(data.item_edges.nnz, np.float32)
    if data.bundle_edges.nnz == 0:
        # Before the first bundle is sold, masked edges are all that there is to learn from.
        maskable = np.ones(len(probability), bool)
    elif settings.mask_weight:
        maskable = masking.important_edges(data)
    else:
        return probability
    density = masking.density(data.item_edges)[maskable]
    s = np.log(density) if settings.log_density else density
    probability[maskable] = masking.mask_probability(s, settings.mask_low, settings.mask_high)
    return probability


def _distances(
    space: MetricSpace, users: Tensor, targets: Tensor, batch: Batch, negatives: Tensor
) -> _Distances:
    user_points = space.point(gather(users, batch.users))
    return _Distances(
        space.distance(user_points, space.point(gather(targets, batch.targets))),
        space.distances(user_points, space.point(gather(targets, negatives))),
    )
