"""SMDG's settings. Each of the paper's ablations is one of them."""

from typing import Literal

from pydantic import Field

from training.learning.model import TrainerSettings


class SmdgSettings(TrainerSettings):
    dimension: int = Field(96, ge=2, le=1024)
    densities: int = Field(3, ge=1, le=8, description="K: graphs with edges 1 to K clicks long")
    layers: int = Field(1, ge=1, le=4, description="Rounds of attention between items")
    heads: int = Field(2, ge=1, le=8)
    window: int = Field(10, ge=1, le=100, description="How many of the latest clicks are read")
    dropout: float = Field(0.3, ge=0, lt=1, description="On the clicked items' vectors")
    scale: float = Field(14, gt=0, le=50, description="A logit is a cosine times this")
    initial_norm: float = Field(0.35, gt=0, description="The length of an untrained item vector")
    negatives: int = Field(8191, ge=1, description="Items sampled for each step's softmax")
    smoothing: float = Field(0.5, ge=0, lt=1, description="Label smoothing")
    auxiliary_weight: float = Field(0.05, ge=0, description="β; 0 switches the auxiliary task off")
    auxiliary_sampling: Literal["inverse", "uniform"] = "inverse"
    auxiliary_share: float = Field(0.125, gt=0, le=1, description="Its batch, over the main one")
    decay: float = Field(0.2, gt=0, le=1, description="Multiplies the learning rate now and then")
    decay_epochs: int = Field(2, ge=1, description="How often it does")
    gap_minutes: float = Field(30, gt=0, description="A longer pause ends a session that has no id")
    max_clicks: int = Field(1_000_000, ge=1, le=10**9, description="Only the latest are read")

    def steps_for(self, examples: int) -> int:
        """A small shop gets smaller batches, so that it too has `steps` in an epoch."""
        return max(super().steps_for(examples), self.steps)

    def learning_rate_in(self, epoch: int) -> float:
        return self.learning_rate * self.decay ** ((epoch - 1) // self.decay_epochs)


DEFAULT = SmdgSettings(
    epochs=3,
    min_epochs=1,
    patience=2,
    unvalidated_epochs=3,
    steps=24,
    batch_size=1024,
    learning_rate=0.003,
    regularisation=0,
    averaging=0.99,
)
