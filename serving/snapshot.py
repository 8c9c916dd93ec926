"""A trained model as serving needs it. A snapshot never changes once it is written."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from serving.arrays import Floats, Mask, Rows
from serving.metrics import Metric
from serving.placers import BundlePlacer, UserPlacer
from serving.second_stage import Links
from serving.text_placer import TextPlacer
from serving.vocabulary import Vocabulary

FORMAT = 1


class Blend(NamedTuple):
    """What is added to the model's score when a history is too short to stand alone."""

    popularity: float = 0.0  # times the bundle's log popularity
    overlap: float = 0.0  # times the cosine between the user's items and the bundle's


class NewBundleBias(NamedTuple):
    """What is added to the score of a bundle placed by its items: a weight for each trait."""

    constant: float = 0.0
    size: float = 0.0
    item_demand: float = 0.0


class SecondStage(BaseModel, frozen=True):
    weights: dict[str, float]  # by feature
    constant: float


class Calibration(BaseModel, frozen=True):
    blends: list[Blend] = []  # by the number of bundles in the history; past the end, none
    new_bundle_bias: NewBundleBias = NewBundleBias()
    second_stage: SecondStage | None = None
    spread: float = 1.0  # the usual standard deviation of one user's scores


class IndexRecord(BaseModel, frozen=True):
    kind: Literal["exact", "faiss"] = "exact"
    recall: float = 1.0  # of the exact top 20, measured on sampled users
    effort: int = 0  # lists probed for a top 20
    slopes: list[float] = []  # each view's weight in the search
    note: str | None = None


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    model: str
    settings: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    position: int = 0  # the last event that the model has seen
    catalogue_revision: int = 0
    calibration: Calibration = Calibration()
    index: IndexRecord = IndexRecord()

    @property
    def has_links(self) -> bool:
        return bool(self.settings.get("second_stage"))


@dataclass(frozen=True)
class View:
    kind: str  # "bundle" or "item": which edges of a history move the user
    metric: Metric
    vectors: Floats  # the bundles'
    points: Floats  # `metric.points(vectors)`, stored so that processes share them
    users: UserPlacer
    bundles: BundlePlacer


@dataclass(frozen=True)
class Snapshot:
    """Bundle rows are the catalogue's bundle numbers. With no views, the popular list answers."""

    manifest: Manifest
    users: Vocabulary
    bundles: Vocabulary
    items: Vocabulary
    views: list[View]
    popularity: Floats
    unproven: Mask  # new bundles that nobody has taken yet; they are placed by their items
    content_starts: Rows
    content_items: Rows
    item_demand: Floats  # log(1 + the users who took each item)
    links: dict[str, Links]  # empty, unless the model has a second stage
    text: TextPlacer | None = None  # a text model's; its views all hold the same bundles

    def items_of(self, bundle: int) -> Rows:
        """The item rows that a bundle held in training."""
        return self.content_items[self.content_starts[bundle] : self.content_starts[bundle + 1]]

    def vocabulary(self, kind: str) -> Vocabulary:
        return self.bundles if kind == "bundle" else self.items
