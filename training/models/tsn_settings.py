"""TSN's settings. Plain DSSM and the paper's ablations are values of them."""

import math
from typing import Any, Literal

from pydantic import Field

from training.learning.model import TrainerSettings
from training.text.stages import Network
from training.text.walks import MOST_STEPS


class Settings(TrainerSettings):
    document_dimension: int = Field(64, ge=2, le=1024, description="Of Doc2Vec's vectors")
    document_epochs: int = Field(10, ge=1, description="Doc2Vec's passes over the documents")
    width: int = Field(256, ge=2, le=4096, description="Of a tower's hidden layers")
    layers: int = Field(1, ge=1, le=8, description="Hidden layers in a tower")
    dimension: int = Field(32, ge=2, le=1024, description="Of a tower's output, and the CNN's")
    negatives: int = Field(64, ge=1, description="Sampled for each batch")
    negative_weight: float = Field(16, gt=0, description="Of a pair's negatives together")
    graph: Literal["both", "user", "bundle", "none"] = Field(
        "both", description="The towers that the CNN's output multiplies; `none` is plain DSSM"
    )
    walk_steps: int = Field(10, ge=1, le=MOST_STEPS, description="k")
    walk_dropout: float = Field(0.1, ge=0, lt=1, description="Share of bundles shown as new")
    compatibility_weight: float = Field(0.1, ge=0, description="Of the CNN's own loss")
    margin: float = Field(1, gt=0, le=2, description="Of that loss")
    two_stage: bool = Field(True, description="Update the towers and the CNN in turn")
    first: Network = Field("towers", description="Which has the first turn")
    cnn_ratio: float = Field(1.4, ge=0.1, le=10, description="CNN updates for each of the towers'")

    @property
    def takes_turns(self) -> bool:
        return self.two_stage and self.graph != "none"

    @property
    def steps_per_batch(self) -> float:
        return 1 + self.cnn_ratio if self.takes_turns else 1

    def steps_for(self, examples: int) -> int:
        """An epoch is one pass of the towers, and on small data at least `steps` batches."""
        return math.floor(max(super().steps_for(examples), self.steps) * self.steps_per_batch)


DEFAULT = Settings(
    epochs=6,
    min_epochs=2,
    patience=2,
    unvalidated_epochs=5,
    steps=50,
    batch_size=128,
    learning_rate=0.003,
    regularisation=0,
    averaging=0.995,
)
# Its epochs are cheap, and it goes on gaining for longer.
DSSM = DEFAULT.model_copy(
    update={"graph": "none", "epochs": 20, "patience": 4, "unvalidated_epochs": 12}
)
ABLATIONS: dict[str, dict[str, Any]] = {
    "no_two_stage": {"two_stage": False},
    "user_side_only": {"graph": "user"},
    "bundle_side_only": {"graph": "bundle"},
    "cnn_first": {"first": "cnn"},
}
