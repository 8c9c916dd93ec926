"""CrossCBR (Ma et al., KDD 2022): two LightGCN views, aligned by a contrastive loss."""

from typing import Literal

from pydantic import Field
from torch import Tensor
from torch.nn import functional

from training.learning import losses
from training.learning.batches import Batch, Distinct
from training.learning.encoders import LightEncoder
from training.learning.light_views import PUBLISHED_TRAINING, LightViews, ranking_loss
from training.learning.two_views import TwoViewSettings


class Settings(TwoViewSettings):
    layers: int = Field(1, ge=1, description="Of LightGCN")
    augmentation: Literal["original", "edge", "message"] = Field("edge", description="What drops")
    dropout: float = Field(0.2, ge=0, lt=1, description="ρ, on all three graphs")
    contrast_weight: float = Field(0.04, ge=0, description="λ₁")
    contrast_temperature: float = Field(0.25, gt=0, description="τ")


DEFAULT = Settings.model_validate(PUBLISHED_TRAINING | {"weight_decay": 1e-4})


class CrossCBR(LightViews[Settings]):
    @property
    def edge_dropout(self) -> float:
        return self.settings.dropout if self.settings.augmentation == "edge" else 0

    @property
    def message_dropout(self) -> float:
        return self.settings.dropout if self.settings.augmentation == "message" else 0

    def new_encoder(self) -> LightEncoder:
        weights = [1.0] * self.settings.layers
        return LightEncoder(weights, unit_layers=True, message_dropout=self.message_dropout)

    def loss(self, batch: Batch, negatives: Tensor, users: Distinct, bundles: Distinct) -> Tensor:
        """L_BPR + λ₁·(L_U + L_B)/2. The optimiser's weight decay is the L2 term."""
        bundle, item = self.vectors().values()
        pooled = functional.dropout(item.bundles, self.message_dropout)
        temperature = self.settings.contrast_temperature
        of_users = losses.batch_info_nce(item.users, bundle.users, users, temperature)
        of_bundles = losses.batch_info_nce(pooled, bundle.bundles, bundles, temperature)
        contrast = losses.weighted_mean((of_users + of_bundles) / 2, batch.weights)
        views = [(bundle.users, bundle.bundles), (item.users, pooled)]
        return ranking_loss(views, batch, negatives) + self.settings.contrast_weight * contrast
