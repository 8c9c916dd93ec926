"""The training loop that all models share."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Generic, NamedTuple, TypeVar

import torch

from training import accuracy
from training.dataset import Case, Dataset
from training.fitted import Fitted, Progress, Report
from training.learning import team
from training.learning.devices import choose_device, explaining_memory
from training.learning.model import Learner, Model, TrainerSettings
from training.learning.optimiser import Optimiser
from training.learning.validation import Validator

L = TypeVar("L", bound=Learner)


class Work(NamedTuple, Generic[L]):
    make: Callable[[torch.device], L]  # pickled for a team
    settings: TrainerSettings
    examples: int

    def start(self, device: torch.device) -> tuple[L, Optimiser]:
        torch.manual_seed(self.settings.seed)
        torch.set_flush_denormal(True)  # decayed weights would otherwise slow a CPU several times
        model = self.make(device).to(device)
        if team.rank():  # the same weights as the leader's, but batches of its own
            torch.manual_seed(self.settings.seed + team.rank() * 2**32)
        return model, Optimiser(model, self.settings, self.examples)


class Trained(NamedTuple, Generic[L]):
    model: L
    epochs: int  # that its weights were trained for
    curve: list[dict[str, float]]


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
    """`run`, for a model of bundles."""
    edges = data.bundle_edges.nnz or data.item_edges.nnz
    work = Work(partial(kind, data, settings), settings, edges)
    with explaining_memory(device):
        validator = Validator(data, validation, device, by_view=by_view)
        validate = (lambda model: validator(model.scorer())) if validator else None
        model, epochs, curve = run(work, validate, accuracy.quality, epochs, device, report)
        with torch.no_grad():
            return Fitted(model.export(), epochs, curve)


def follow() -> None:
    """Under torchrun, the whole life of a rank other than 0."""

    def take_part(work: Work[Learner], device: str) -> None:
        _, optimiser = work.start(choose_device(device))
        for epoch in count(1):
            if not team.share(None):
                return
            optimiser.run_epoch(epoch)

    team.follow(take_part)


def run(
    work: Work[L],
    validate: Callable[[L], dict[str, float]] | None,
    quality_of: Callable[[dict[str, float]], float],
    epochs: int | None,
    device: torch.device,
    report: Report,
) -> Trained[L]:
    """Train for `epochs` or, if that is None, until the validation figures stop rising."""
    with explaining_memory(device), team.lead(work, device):
        settings = work.settings
        model, optimiser = work.start(device)
        if epochs is None:
            epochs = (
                settings.epochs if validate else min(settings.unvalidated_epochs, settings.epochs)
            )

        curve: list[dict[str, float]] = []
        best_epoch, best_quality, best_weights = 0, -math.inf, {}
        for epoch in range(1, epochs + 1):
            team.share(True)  # there is another epoch
            figures = {"loss": optimiser.run_epoch(epoch)}
            with optimiser.averaged():
                scores = validate(model) if validate else {}
                quality = quality_of(scores) if validate else epoch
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
        return Trained(model.eval(), best_epoch, curve)
