"""The models by name. A new graph model is one file here, and one line in `PRESETS`."""

from collections.abc import Sequence
from typing import NamedTuple

from storage.errors import InputError
from training.dataset import Case, Dataset
from training.fitted import Fitted, ModelSettings, Recipe, Report
from training.learning import trainer
from training.learning.devices import choose_device
from training.learning.model import Model, TrainerSettings
from training.models import calbrec, crosscbr, hypermlbr, hypermlbr_settings, tsn, tsn_settings


class Preset(NamedTuple):
    model: type[Model] | None  # None learns nothing, so the popular list answers
    settings: ModelSettings


PRESETS = {
    "hypermlbr": Preset(hypermlbr.HyperMLBR, hypermlbr_settings.DEFAULT),
    "hypermlbr-paper": Preset(hypermlbr.HyperMLBR, hypermlbr_settings.PAPER),
    "crosscbr": Preset(crosscbr.CrossCBR, crosscbr.DEFAULT),
    "calbrec": Preset(calbrec.CALBRec, calbrec.DEFAULT),
    "tsn": Preset(tsn.TSN, tsn_settings.DEFAULT),
    "dssm": Preset(tsn.TSN, tsn_settings.DSSM),
    "popularity": Preset(None, ModelSettings()),
}


def resolve(recipe: Recipe) -> Preset:
    """The preset that a recipe names, with the recipe's settings applied."""
    if recipe.model not in PRESETS:
        names = f"{', '.join(PRESETS)}, or smdg for sessions"
        raise InputError(f"there is no model {recipe.model!r}; choose from {names}")
    model, defaults = PRESETS[recipe.model]
    return Preset(model, recipe.settings_over(defaults))


def rivals_of(recipe: Recipe, *, ablations: bool = False) -> dict[str, Recipe]:
    """What `evaluate` sets beside TSN: plain DSSM, and if asked for, the paper's ablations."""
    if recipe.model != "tsn":
        if ablations:
            raise InputError(
                f"--ablations is for tsn; switch off parts of {recipe.model} with --set"
            )
        return {}
    return {"dssm": Recipe(model="dssm", settings=recipe.settings | {"graph": "none"})} | {
        name: Recipe(model="tsn", settings=recipe.settings | change)
        for name, change in tsn_settings.ABLATIONS.items()
        if ablations
    }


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
