"""What goes into fitting a model and what comes out, free of torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, NamedTuple, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from serving.arrays import Floats
from serving.metrics import Metric
from serving.text_placer import TextPlacer
from storage.errors import HyperbundleError, InputError, problems_of
from storage.records import Kind


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**63, description="The same seed gives the same model")


SettingsT = TypeVar("SettingsT", bound=ModelSettings)


class Recipe(BaseModel):
    """A model's name, and the settings that differ from its defaults."""

    model: str = "hypermlbr"
    settings: dict[str, Any] = {}

    def settings_over(self, defaults: SettingsT) -> SettingsT:
        values = defaults.model_dump()
        if unknown := self.settings.keys() - values.keys():
            known = f"its settings are {', '.join(values)}"
            raise InputError(f"{self.model} has no setting {min(unknown)!r}; {known}")
        for name, value in self.settings.items():
            can_be_unset = NoneType in get_args(type(defaults).model_fields[name].annotation)
            values[name] = None if can_be_unset and value == "none" else value
        try:
            return type(defaults)(**values)
        except ValidationError as error:
            raise InputError(f"bad setting for {self.model}: {problems_of(error)}") from None


class Progress(NamedTuple):
    stage: str
    epoch: int = 0
    epochs: int = 0
    figures: dict[str, float] | None = None


Report: TypeAlias = Callable[[Progress], None]


class DivergedError(HyperbundleError):
    """Training produced numbers that are not finite."""


@dataclass(frozen=True)
class FittedView:
    """One view's vectors, before the metric maps them to points.

    A user's vector moves with their history: by `reach`, along the sum of the `messages` of the
    bundles or items (by `kind`) in it.
    """

    kind: Kind
    metric: Metric
    users: Floats
    bundles: Floats
    messages: Floats
    reach: float
    items: Floats | None = None  # if a bundle's vector is the mean of its items'
    bundle_length: float | None = None  # if that mean is then scaled
    text: TextPlacer | None = None  # if a bundle's vector comes from its text


@dataclass(frozen=True)
class Fitted:
    views: list[FittedView] = field(default_factory=list)  # none: the popular list answers
    epochs: int = 0  # that the chosen weights were trained for
    curve: list[dict[str, float]] = field(default_factory=list)
