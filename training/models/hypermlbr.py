"""HyperMLBR: two hyperbolic views, a margin ranking loss, graph masking and mutual learning."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from serving.arrays import Floats
from storage.errors import InputError
from storage.records import Kind
from training.dataset import Dataset
from training.fitted import FittedView
from training.learning import losses, masking
from training.learning.batches import Batch, deal
from training.learning.encoders import ConvolutionEncoder, Encoder, OneHopEncoder
from training.learning.graph import Graph, embedding_table, gather, unit
from training.learning.model import Model, TrainerSettings
from training.learning.spaces import Hyperboloid, Plane, Space


class Settings(TrainerSettings):
    dimension: int = Field(64, ge=2, le=1024, description="Of each view")
    geometry: Literal["hyperbolic", "euclidean"] = Field("hyperbolic", description="Of both views")
    bundle_curvature: float = Field(4, gt=0, description="c = 1/K of the bundle view")
    item_curvature: float = Field(2, gt=0, description="c = 1/K of the item view")
    learn_curvature: bool = Field(False, description="Learn both, starting from those values")
    predict_with: Literal["both", "bundle", "item"] = Field("both", description="Views that score")

    encoder: Literal["one-hop", "convolution"] = Field("one-hop", description="See the manual")
    reach: float = Field(0.5, gt=0, description="One-hop: the length that neighbours add")
    layers: int = Field(2, ge=1, description="Convolution: layers")
    weight_dropout: float = Field(0.3, ge=0, lt=1, description="Convolution: on the linear maps")
    unit_bundles: bool = Field(False, description="Scale pooled bundle vectors to length 1")
    initial_norm: float = Field(0.1, gt=0, description="Of the embeddings")
    edge_dropout: float = Field(0.5, ge=0, lt=1, description="On all graphs, drawn each epoch")

    margin: float = Field(1.5, ge=0, description="μ")
    negatives: int = Field(256, ge=1, description="Sampled bundles or items for each edge")
    joint_weight: float = Field(1, ge=0, description="Of the ranking loss on d_B² + d_I²")
    per_view_weight: float = Field(0, ge=0, description="Of the ranking loss on each view alone")

    mask_weight: float = Field(0.1, ge=0, description="β; 0 turns masking off")
    mask_low: float = Field(0.2, ge=0, le=1, description="p_l")
    mask_high: float = Field(0.6, ge=0, le=1, description="p_u")
    log_density: bool = Field(True, description="Take the logarithm of eq. 5")

    mutual_weight: float = Field(0.3, ge=0, description="λ; 0 turns mutual learning off")
    alpha: float = Field(0.7, ge=0, le=1, description="α: the item view's share of the teaching")
    temperature: float = Field(1, gt=0, description="τ")
    favour_nearest: bool = Field(True, description="softmax(−d/τ), where the paper prints +d")
    warm_up: int = Field(5, ge=0, description="Epochs before mutual learning starts")

    contrast_weight: float = Field(0.2, ge=0, description="Of CrossCBR's contrastive term")
    contrast_temperature: float = Field(0.25, gt=0, description="Of that term")
    contrast_group: int = Field(256, ge=2, description="Rows that are each other's negatives in it")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.mask_low > self.mask_high:
            raise ValueError("mask_low must not exceed mask_high")
        if self.joint_weight == self.per_view_weight == 0:
            raise ValueError("joint_weight and per_view_weight must not both be 0")
        return self


DEFAULT = Settings()
PAPER = Settings(
    encoder="convolution",
    unit_bundles=True,
    initial_norm=1,
    bundle_curvature=2,
    item_curvature=1,
    edge_dropout=0,
    contrast_weight=0,
    favour_nearest=False,
    warm_up=10,
    learning_rate=1e-3,
    batch_size=4096,
    regularisation=0,
    averaging=0,
    epochs=200,
    min_epochs=11,
    patience=20,
    unvalidated_epochs=100,
)


class _Vectors(NamedTuple):
    """One view's tangent vectors."""

    users: Tensor
    bundles: Tensor
    neighbours: Tensor  # the other side of the view's graph: bundles again, or items


class _View(nn.Module):
    """A graph, the embeddings of its non-user side, an encoder and a space."""

    def __init__(self, graph: Graph, contents: Graph | None, curvature: float, settings: Settings):
        super().__init__()
        self.graph, self._contents, self._settings = graph, contents, settings
        self.table = embedding_table(graph.shape[1], settings.dimension, settings.initial_norm)
        self.space: Space = Plane()
        if settings.geometry == "hyperbolic":
            self.space = Hyperboloid(curvature, learned=settings.learn_curvature)
        self.encoder: Encoder = OneHopEncoder(settings.reach)
        if settings.encoder == "convolution":
            self.encoder = ConvolutionEncoder(
                self.space, settings.dimension, settings.layers, settings.weight_dropout
            )

    def connect(self, dropout: float, masked: Tensor | None = None) -> None:
        kept = self.graph.sample_edges(dropout)
        self.encoder.connect(self.graph, kept if masked is None else kept & ~masked)
        if (contents := self._contents) is not None:
            self._pool = contents.mean(contents.sample_edges(dropout))

    def forward(self, user_table: Tensor) -> _Vectors:
        users, neighbours = self.encoder(user_table, self.table)
        if self._contents is None:
            return _Vectors(users, neighbours, neighbours)
        pooled = self._pool(neighbours)
        return _Vectors(users, unit(pooled) if self._settings.unit_bundles else pooled, neighbours)

    def distances(
        self, users: Tensor, targets: Tensor, batch: Batch, negatives: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From each edge's user to its target, and to its block's negatives."""
        space = self.space
        user_points = space.point(gather(users, batch.users))
        return (
            space.distance(user_points, space.point(gather(targets, batch.targets))),
            space.distances(user_points, space.point(gather(targets, negatives))),
        )

    def export(self, kind: Kind, user_table: Tensor) -> FittedView:
        vectors = self(user_table)
        if isinstance(self.encoder, OneHopEncoder):
            sources, reach = self.table, self.encoder.reach
        else:  # an approximation: a user lies among what they took
            sources, reach = vectors.neighbours, vectors.users.norm(dim=1).mean().item()
        return FittedView(
            kind,
            self.space.metric(),
            users=_to_numpy(vectors.users),
            bundles=_to_numpy(vectors.bundles),
            messages=_to_numpy(sources * self.graph.message_weights().unsqueeze(1)),
            reach=reach,
            items=_to_numpy(vectors.neighbours) if kind == "item" else None,
            bundle_length=1.0 if kind == "item" and self._settings.unit_bundles else None,
        )


class HyperMLBR(Model):
    def __init__(self, data: Dataset, settings: Settings, device: torch.device) -> None:
        super().__init__(data, settings, device)
        self.settings = settings
        self.users = embedding_table(len(data.users), settings.dimension, settings.initial_norm)
        self.views: dict[Kind, _View] = {}
        self._bundle_edges = Graph(data.bundle_edges, device)
        if len(self._bundle_edges):
            self.views["bundle"] = _View(
                self._bundle_edges, None, settings.bundle_curvature, settings
            )
        if data.has_item_view:
            graph, contents = Graph(data.item_edges, device), Graph(data.contents, device)
            self.views["item"] = _View(graph, contents, settings.item_curvature, settings)
            self._mask_probability = torch.as_tensor(
                _mask_probability(data, settings), device=device
            )
        self._registered_views = nn.ModuleList(self.views.values())
        if not self._predicting():
            raise InputError(f"predict_with={settings.predict_with}, but that view has no edges")

    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        """Eq. 12: L_rank + λ·L_ML + β·L_mask, with the contrastive term added."""
        edges = self._bundle_edges
        batches = deal(edges.rows, edges.columns, edges.weights, steps)
        for batch, masked in zip(batches, self._draw_graphs(steps), strict=True):
            vectors = {kind: view(self.users) for kind, view in self.views.items()}
            terms = []
            if batch is not None:
                terms += self._bundle_terms(vectors, batch, epoch)
            if masked is not None:
                weight = self.settings.mask_weight if batch is not None else 1
                terms.append(weight * self._mask_loss(vectors["item"], masked))
            if terms:
                yield torch.stack(terms).sum()

    def scorer(self) -> Callable[[Tensor], Tensor]:
        """Score = −(d_B² + d_I²)."""
        points = []
        for view in self._predicting().values():
            view.connect(dropout=0)
            users, bundles, _ = view(self.users)
            points.append((view.space, view.space.point(users), view.space.point(bundles)))

        def score(rows: Tensor) -> Tensor:
            squares = [
                space.distances(users[rows], bundles).square_() for space, users, bundles in points
            ]
            return -sum(squares[1:], squares[0])

        return score

    def export(self) -> list[FittedView]:
        for view in self.views.values():
            view.connect(dropout=0)
        return [view.export(kind, self.users) for kind, view in self._predicting().items()]

    def _predicting(self) -> dict[Kind, _View]:
        wanted = self.settings.predict_with
        return {kind: view for kind, view in self.views.items() if wanted in ("both", kind)}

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

    def _bundle_terms(
        self, vectors: dict[Kind, _Vectors], batch: Batch, epoch: int
    ) -> list[Tensor]:
        settings = self.settings
        negatives = batch.negatives(settings.negatives, self._bundle_edges.shape[1])
        distances = {
            kind: view.distances(vectors[kind].users, vectors[kind].bundles, batch, negatives)
            for kind, view in self.views.items()
        }
        terms = [self._ranking_loss(list(distances.values()))]
        if "item" in self.views:
            if settings.mutual_weight and epoch > settings.warm_up:
                terms.append(settings.mutual_weight * self._mutual_loss(distances))
            if settings.contrast_weight:
                terms.append(settings.contrast_weight * self._contrast_loss(vectors, batch))
        return [losses.weighted_mean(term, batch.weights) for term in terms]

    def _ranking_loss(self, distances: list[tuple[Tensor, Tensor]]) -> Tensor:
        settings = self.settings
        positive = [to_target.square() for to_target, _ in distances]
        negative = [to_negatives.square() for _, to_negatives in distances]
        loss = settings.joint_weight * losses.margin_ranking(
            sum(positive[1:], positive[0]), sum(negative[1:], negative[0]), settings.margin
        )
        if settings.per_view_weight:
            for pair in zip(positive, negative, strict=True):
                loss = loss + settings.per_view_weight * losses.margin_ranking(
                    *pair, settings.margin
                )
        return loss

    def _mutual_loss(self, distances: dict[Kind, tuple[Tensor, Tensor]]) -> Tensor:
        settings = self.settings
        labels = {
            kind: losses.soft_labels(
                sampled, settings.temperature, favour_nearest=settings.favour_nearest
            )
            for kind, (_, sampled) in distances.items()
        }
        return losses.mutual_learning(labels["item"], labels["bundle"], settings.alpha)

    def _contrast_loss(self, vectors: dict[Kind, _Vectors], batch: Batch) -> Tensor:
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

    def _mask_loss(self, vectors: _Vectors, masked: Batch) -> Tensor:
        """Eq. 7, as a mean: predict the masked edges in the item view."""
        negatives = masked.negatives(self.settings.negatives, len(vectors.neighbours))
        positive, negative = self.views["item"].distances(
            vectors.users, vectors.neighbours, masked, negatives
        )
        loss = losses.margin_ranking(positive.square(), negative.square(), self.settings.margin)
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


def _to_numpy(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
