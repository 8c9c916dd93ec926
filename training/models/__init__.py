"""The models by name. A new graph model is one file here, and one line in `PRESETS`."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import ValidationError

from storage.errors import InputError
from training.dataset import Case, Dataset
from training.fitted import Fitted, ModelSettings, Recipe, Report, problems_of
from training.learning import trainer
from training.learning.devices import choose_device
from training.learning.model import Model, TrainerSettings
from training.models import calbrec, crosscbr, hypermlbr, hypermlbr_settings


class Preset(NamedTuple):
    model: type[Model] | None  # None learns nothing, so the popular list answers
    settings: ModelSettings


PRESETS = {
    "hypermlbr": Preset(hypermlbr.HyperMLBR, hypermlbr_settings.DEFAULT),
    "hypermlbr-paper": Preset(hypermlbr.HyperMLBR, hypermlbr_settings.PAPER),
    "crosscbr": Preset(crosscbr.CrossCBR, crosscbr.DEFAULT),
    "calbrec": Preset(calbrec.CALBRec, calbrec.DEFAULT),
    "popularity": Preset(None, ModelSettings()),
}


def resolve(recipe: Recipe) -> Preset:
    """The preset that a recipe names, with the recipe's settings applied."""
    if recipe.model not in PRESETS:
        raise InputError(f"there is no model {recipe.model!r}; choose from {', '.join(PRESETS)}")
    model, defaults = PRESETS[recipe.model]
    values = defaults.model_dump()
    if unknown := recipe.settings.keys() - values.keys():
        raise InputError(
            f"{recipe.model} has no setting {min(unknown)!r}; its settings are {', '.join(values)}"
        )
    try:
        return Preset(model, type(defaults)(**values | recipe.settings))
    except ValidationError as error:
        raise InputError(f"bad setting for {recipe.model}: {problems_of(error)}") from None


def fit(
    recipe: Recipe,
    data: Dataset,
    validation: Sequence[Case] = (),
    *,
    epochs: int | None = None,
    device: str = "cpu",
    report: Report = lambda progress: None,
    by_view: bool = False,
) -> Fitted:
    """Train for `epochs` or, if that is None, stop early on `validation`.

    With `by_view`, the curve also has each view's recall and the KL between the views.
    """
    model, settings = resolve(recipe)
    if model is None or not data.is_learnable:
        return Fitted()
    assert isinstance(settings, TrainerSettings)
    chosen = choose_device(device)
    return trainer.train(
        model,
        settings,
        data,
        validation,
        epochs=epochs,
        device=chosen,
        report=report,
        by_view=by_view,
    )
