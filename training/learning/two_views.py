"""What the bundle models share: one table of users feeds a bundle view and an item view."""

from abc import abstractmethod
from typing import Generic, Literal, TypeVar

import torch
from pydantic import Field
from torch import nn

from storage.errors import InputError
from storage.records import Kind
from training.dataset import Dataset
from training.fitted import FittedView
from training.learning.graph import Graph
from training.learning.model import Model, Scorer, TrainerSettings
from training.learning.view import EncoderT, SpaceT, Vectors, View


class TwoViewSettings(TrainerSettings):
    dimension: int = Field(64, ge=2, le=1024, description="Of each view")
    predict_with: Literal["both", "bundle", "item"] = Field("both", description="Views that score")
    second_stage: bool = Field(False, description="Reorder the best bundles; see the manual")


SettingsT = TypeVar("SettingsT", bound=TwoViewSettings)


class TwoViews(Model, Generic[SettingsT, SpaceT, EncoderT]):
    """A view with no edges switches itself off."""

    def __init__(self, data: Dataset, settings: SettingsT, device: torch.device) -> None:
        super().__init__(data, settings, device)
        self.settings = settings
        self.users = self.new_table(len(data.users))
        self.bundle_edges = Graph(data.bundle_edges, device)
        self.views: dict[Kind, View[SpaceT, EncoderT]] = {}
        if len(self.bundle_edges):
            self.views["bundle"] = self.new_view(self.bundle_edges, None)
        if data.has_item_view:
            self.views["item"] = self.new_view(
                Graph(data.item_edges, device), Graph(data.contents, device)
            )
        self._registered_views = nn.ModuleList(self.views.values())
        if settings.predict_with not in ("both", *self.views):
            raise InputError(f"predict_with={settings.predict_with}, but that view has no edges")

    @abstractmethod
    def new_table(self, rows: int) -> nn.Parameter: ...

    @abstractmethod
    def new_view(self, graph: Graph, contents: Graph | None) -> View[SpaceT, EncoderT]: ...

    def vectors(self) -> dict[Kind, Vectors]:
        return {kind: view(self.users) for kind, view in self.views.items()}

    def scorer(self) -> Scorer:
        points = {}
        for kind, (users, bundles, _) in self._predicting_vectors().items():
            space = self.views[kind].space
            points[kind] = space, space.point(users), space.point(bundles)
        return lambda rows: {
            kind: space.scores(users[rows], bundles)
            for kind, (space, users, bundles) in points.items()
        }

    def export(self) -> list[FittedView]:
        return [
            self.views[kind].export(self.users, vectors)
            for kind, vectors in self._predicting_vectors().items()
        ]

    def _predicting_vectors(self) -> dict[Kind, Vectors]:
        for view in self.views.values():
            view.connect(dropout=0)
        wanted = self.settings.predict_with
        return {kind: found for kind, found in self.vectors().items() if wanted in ("both", kind)}
