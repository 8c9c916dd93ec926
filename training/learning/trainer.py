"""The training loop that all graph models share."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from storage.errors import InputError
from training.dataset import Case, Dataset
from training.fitted import DivergedError, Fitted, Progress, Report
from training.learning.model import Model, TrainerSettings
from training.learning.validation import Validator

_BLOW_UP = 10


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"the device is set to {name}, but torch finds no such GPU")
    return device


def train(
    kind: type[Model],
    settings: TrainerSettings,
    data: Dataset,
    validation: Sequence[Case],
    *,
    epochs: int | None,
    device: torch.device,
    report: Report,
) -> Fitted:
    """Train for `epochs` or, if that is None, until the validation figures stop rising."""
    torch.manual_seed(settings.seed)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times
    model = kind(data, settings, device).to(device)
    optimiser = _Optimiser(model, settings, edges=data.bundle_edges.nnz or data.item_edges.nnz)
    validator = Validator(data, validation, device)
    if epochs is None:
        epochs = settings.epochs if validator else min(settings.unvalidated_epochs, settings.epochs)

    curve: list[dict[str, float]] = []
    best_epoch, best_quality, best_weights = 0, -math.inf, {}
    for epoch in range(1, epochs + 1):
        figures = {"loss": optimiser.run_epoch(epoch)}
        with optimiser.averaged():
            scores = validator(model.scorer()) if validator else {}
            # Recall and NDCG together are a steadier guide than either.
            quality = sum(scores.values()) if validator else epoch
            if epoch <= settings.min_epochs or quality > best_quality:
                best_epoch, best_quality = epoch, quality
                best_weights = copy.deepcopy(model.state_dict())
        curve.append(figures | scores)
        report(Progress("training", epoch, epochs, curve[-1]))
        if epoch - best_epoch >= settings.patience:
            break
    model.load_state_dict(best_weights)
    optimiser.check_descent(curve[best_epoch - 1]["loss"])
    with torch.no_grad():
        return Fitted(model.eval().export(), best_epoch, curve)


class _Optimiser:
    """Adam, and a moving average of the weights that it visits."""

    def __init__(self, model: Model, settings: TrainerSettings, edges: int) -> None:
        self._model = model
        self._averaging, self._taken = settings.averaging, 0
        self._steps = (
            math.ceil(edges / settings.batch_size) if settings.batch_size else settings.steps
        )
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._averages = [weight.detach().clone() for weight in self._weights]
        # The loss is a mean, so a prior of fixed strength has to shrink as the data grow.
        self._decay = settings.regularisation / edges
        self._first_penalty = self._penalty()
        self._first_loss = 0.0
        self._adam = torch.optim.Adam(
            self._weights, settings.learning_rate, weight_decay=self._decay, fused=True
        )

    def run_epoch(self, epoch: int) -> float:
        """Returns the mean loss: the only value that has to leave the device."""
        self._model.train()
        losses = []
        for loss in self._model.losses(epoch, self._steps):
            self._adam.zero_grad()
            loss.backward()
            self._adam.step()
            losses.append(loss.detach())
            self._update_averages()
        mean = torch.stack(losses).mean().item() if losses else 0.0
        self._first_loss = self._first_loss or (losses[0].item() if losses else 0.0)
        if not math.isfinite(mean):
            raise DivergedError(f"training diverged: the loss of epoch {epoch} is {mean}")
        return mean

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

    def _update_averages(self) -> None:
        self._taken += 1
        # Early on the average is shorter, so that it soon forgets the random start.
        decay = min(self._averaging, self._taken / (self._taken + 3))
        for average, weight in zip(self._averages, self._weights, strict=True):
            average.lerp_(weight.detach(), 1 - decay)

    def _swap(self) -> None:
        for number, weight in enumerate(self._weights):
            weight.data, self._averages[number] = self._averages[number], weight.data
