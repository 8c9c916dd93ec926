"""Adam, and a moving average of the weights that it visits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from training.fitted import DivergedError
from training.learning import team
from training.learning.adam import Adam
from training.learning.model import Learner, TrainerSettings

_BLOW_UP = 10


class Optimiser:
    def __init__(self, model: Learner, settings: TrainerSettings, examples: int) -> None:
        self._model, self._settings = model, settings
        self._steps = settings.steps_for(examples)
        self._weights: list[Tensor] = [
            weight for weight in model.parameters() if weight.requires_grad
        ]
        self._averages = [weight.detach().clone() for weight in self._weights]
        # The loss is a mean, so a prior of fixed strength has to shrink as the data grow.
        scaled = settings.regularisation / examples
        self._decay = scaled if settings.weight_decay is None else settings.weight_decay
        self._adam = Adam(self._weights, settings.learning_rate, self._decay)
        self._taken, self._first_loss, self._first_penalty = 0, 0.0, self._penalty()

    def run_epoch(self, epoch: int) -> float:
        """Returns the mean loss. No step waits for the device; only this value leaves it."""
        self._model.train()
        self._adam.learning_rate = self._settings.learning_rate_in(epoch)
        losses = self._model.losses(epoch, self._steps)
        values = []
        for _ in range(self._steps):  # all of them, even with no loss: a team keeps in step
            loss = next(losses, None)
            self.step(loss)
            if loss is not None:
                values.append(loss.detach())
        if not values:
            return 0.0
        first, mean = values[0].item(), torch.stack(values).mean().item()
        self._first_loss = self._first_loss or first
        if not math.isfinite(mean):
            raise DivergedError(f"training diverged: the loss of epoch {epoch} is {mean}")
        return mean

    def step(self, loss: Tensor | None) -> None:
        self._model.zero_grad()
        if loss is not None:
            loss.backward()
        team.average_gradients(self._weights)
        self._adam.step()
        self._taken += 1
        # Early on the average is shorter, so that it soon forgets the random start.
        decay = min(self._settings.averaging, self._taken / (self._taken + 3))
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.lerp_(weight.detach(), 1 - decay)

    def check_descent(self, loss: float) -> None:
        """The cap on radii keeps the loss finite even when the weights have blown up."""
        first, last = self._first_loss + self._first_penalty, loss + self._penalty()
        if not last <= _BLOW_UP * (first + 1):
            raise DivergedError(
                f"training diverged: its objective rose from {first:.3g} to {last:.3g}"
            )

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside, the model holds the averaged weights and computes no gradients."""
        self._model.eval()
        self._swap()
        with torch.no_grad():
            yield
        self._swap()

    def _penalty(self) -> float:
        return self._decay / 2 * sum(w.detach().square().sum().item() for w in self._weights)

    def _swap(self) -> None:
        for number, weight in enumerate(self._weights):
            weight.data, self._averages[number] = self._averages[number], weight.data
