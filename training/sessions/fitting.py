"""Trains SMDG with the shared trainer."""

from collections.abc import Callable
from functools import partial

import torch

from serving.arrays import Floats, Rows
from serving.vocabulary import Vocabulary
from training.fitted import Report
from training.learning import trainer
from training.learning.devices import choose_device
from training.learning.graph import unit
from training.sessions import accuracy
from training.sessions.examples import Examples, SessionData
from training.sessions.settings import SmdgSettings
from training.sessions.smdg import Smdg, probabilities

_MAX_VALIDATED = 4000


def fit(
    settings: SmdgSettings,
    data: SessionData,
    validation: Examples | None = None,
    *,
    epochs: int | None = None,
    device: str = "cpu",
    report: Report = lambda progress: None,
) -> trainer.Trained[Smdg]:
    """Train for `epochs` or, if that is None, stop early on `validation`."""
    work = trainer.Work(partial(Smdg, data, settings), settings, len(data.examples.targets))
    validate = None
    if validation is not None and len(validation.targets):
        validate = partial(_validate, validation.sample(_MAX_VALIDATED), data.items)
    return trainer.run(work, validate, accuracy.quality, epochs, choose_device(device), report)


def scorer(model: Smdg) -> Callable[[Rows], Floats]:
    items = unit(model.items.detach())

    @torch.no_grad()
    def score(clicks: Rows) -> Floats:
        rows = torch.as_tensor(clicks, device=items.device).long()
        return probabilities(model.encoder, rows, items).cpu().numpy()

    return score


def _validate(examples: Examples, items: Vocabulary, model: Smdg) -> dict[str, float]:
    return accuracy.headline(accuracy.ranks(scorer(model), examples, items))
