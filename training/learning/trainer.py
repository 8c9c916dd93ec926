"""The training loop that all graph models share."""

import copy
import math
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import torch

from training import accuracy
from training.dataset import Case, Dataset
from training.fitted import Fitted, Progress, Report
from training.learning import team
from training.learning.devices import choose_device, explaining_memory
from training.learning.model import Model, TrainerSettings
from training.learning.optimiser import Optimiser
from training.learning.validation import Validator


class _Work(NamedTuple):
    kind: type[Model]
    settings: TrainerSettings
    data: Dataset

    def start(self, device: torch.device) -> tuple[Model, Optimiser]:
        torch.manual_seed(self.settings.seed)
        torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times
        model = self.kind(self.data, self.settings, device).to(device)
        if team.rank():  # the same weights as the leader's, but batches of its own
            torch.manual_seed(self.settings.seed + team.rank() * 2**32)
        return model, Optimiser(model, self.settings, self.data)


def train(
    kind: type[Model],
    settings: TrainerSettings,
    data: Dataset,
    validation: Sequence[Case],
    *,
    epochs: int | None,
    device: torch.device,
    report: Report,
    by_view: bool = False,
) -> Fitted:
    """Train for `epochs` or, if that is None, until the validation figures stop rising."""
    work = _Work(kind, settings, data)
    with explaining_memory(device), team.lead(work, device):
        return _train(
            work, Validator(data, validation, device, by_view=by_view), epochs, device, report
        )


def follow() -> None:
    """Under torchrun, the whole life of a rank other than 0."""

    def take_part(work: _Work, device: str) -> None:
        _, optimiser = work.start(choose_device(device))
        for epoch in count(1):
            if not team.share(None):
                return
            optimiser.run_epoch(epoch)

    team.follow(take_part)


def _train(
    work: _Work,
    validator: Validator,
    epochs: int | None,
    device: torch.device,
    report: Report,
) -> Fitted:
    settings = work.settings
    model, optimiser = work.start(device)
    if epochs is None:
        epochs = settings.epochs if validator else min(settings.unvalidated_epochs, settings.epochs)

    curve: list[dict[str, float]] = []
    best_epoch, best_quality, best_weights = 0, -math.inf, {}
    for epoch in range(1, epochs + 1):
        team.share(True)  # there is another epoch
        figures = {"loss": optimiser.run_epoch(epoch)}
        with optimiser.averaged():
            scores = validator(model.scorer()) if validator else {}
            quality = accuracy.quality(scores) if validator else epoch
            if epoch <= settings.min_epochs or quality > best_quality:
                best_epoch, best_quality = epoch, quality
                best_weights = copy.deepcopy(model.state_dict())
        curve.append(figures | scores)
        report(Progress("training", epoch, epochs, curve[-1]))
        if epoch - best_epoch >= settings.patience:
            break
    team.share(False)
    model.load_state_dict(best_weights)
    optimiser.check_descent(curve[best_epoch - 1]["loss"])
    with torch.no_grad():
        return Fitted(model.eval().export(), best_epoch, curve)
