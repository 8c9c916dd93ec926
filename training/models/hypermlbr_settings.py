"""HyperMLBR's settings, and its two presets."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from training.learning.two_views import TwoViewSettings


class Settings(TwoViewSettings):
    geometry: Literal["hyperbolic", "euclidean"] = Field("hyperbolic", description="Of both views")
    bundle_curvature: float = Field(4, gt=0, description="c = 1/K of the bundle view")
    item_curvature: float = Field(2, gt=0, description="c = 1/K of the item view")
    learn_curvature: bool = Field(False, description="Learn both, starting from those values")

    encoder: Literal["one-hop", "convolution"] = Field("one-hop", description="See the manual")
    reach: float = Field(0.5, gt=0, description="One-hop: the length that neighbours add")
    layers: int = Field(2, ge=1, description="Convolution: layers")
    weight_dropout: float = Field(0.3, ge=0, lt=1, description="Convolution: on the linear maps")
    unit_bundles: bool = Field(False, description="Scale pooled bundle vectors to length 1")
    initial_norm: float = Field(0.1, gt=0, description="Of the embeddings")
    edge_dropout: float = Field(0.5, ge=0, lt=1, description="On all graphs, drawn each epoch")

    margin: float = Field(1.5, ge=0, description="μ")
    full_margin_from: int = Field(4000, ge=1, description="With fewer bundles, μ is narrower")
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

    def margin_for(self, bundles: int) -> float:
        """A margin that suits thousands of bundles blurs the order of a few hundred."""
        return self.margin * min(max(math.sqrt(bundles / self.full_margin_from), 1 / 3), 1.0)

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
    full_margin_from=1,
    initial_norm=1,
    bundle_curvature=2,
    item_curvature=1,
    edge_dropout=0,
    contrast_weight=0,
    per_view_weight=0.5,
    mask_weight=0.05,
    mutual_weight=0.1,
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
