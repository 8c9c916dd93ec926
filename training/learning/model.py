"""What the trainer and the exporter ask of a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeAlias

import torch
from pydantic import Field
from torch import Tensor, nn

from storage.records import Kind
from training.dataset import Dataset
from training.fitted import FittedView, ModelSettings

# From user rows to each view's scores for all bundles. A bundle's score is the sum of those.
Scorer: TypeAlias = Callable[[Tensor], dict[Kind, Tensor]]


class TrainerSettings(ModelSettings):
    epochs: int = Field(40, ge=1, description="The most epochs to train for")
    min_epochs: int = Field(10, ge=1, description="No earlier epoch is chosen as the best")
    patience: int = Field(6, ge=1, description="Stop after this many epochs without a gain")
    unvalidated_epochs: int = Field(20, ge=1, description="Epochs when nothing can be held out")
    steps: int = Field(16, ge=1, description="Steps in an epoch, so the batch grows with the data")
    batch_size: int | None = Field(None, ge=1, description="A fixed batch, in place of `steps`")
    learning_rate: float = Field(0.01, gt=0, description="Adam's")
    regularisation: float = Field(10, ge=0, description="Weight decay × the number of edges")
    weight_decay: float | None = Field(None, ge=0, description="In place of `regularisation`")
    averaging: float = Field(0.98, ge=0, lt=1, description="Decay of the weights' moving average")

    def steps_for(self, examples: int) -> int:
        return math.ceil(examples / self.batch_size) if self.batch_size else self.steps

    def learning_rate_in(self, epoch: int) -> float:
        return self.learning_rate


class Learner(nn.Module, ABC):
    """It draws its random numbers from torch's default generators; the trainer seeds them."""

    @abstractmethod
    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        """The loss of each step of an epoch (from 1). The weights move between two losses."""


class Model(Learner):
    """A learner that ranks bundles for users."""

    @abstractmethod
    def __init__(self, data: Dataset, settings: TrainerSettings, device: torch.device) -> None:
        super().__init__()

    @abstractmethod
    def scorer(self) -> Scorer:
        """Scores on the whole graph."""

    @abstractmethod
    def export(self) -> list[FittedView]: ...
