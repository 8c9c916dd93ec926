"""CALBRec (IJCAI 2025): two LightGCN views, an adapter for tail bundles, and prototypes."""

import torch
from pydantic import Field
from torch import Tensor, nn

from storage.records import Kind
from training.dataset import Dataset
from training.learning.adapter import Adapter
from training.learning.batches import Batch, Distinct
from training.learning.encoders import LightEncoder
from training.learning.graph import gather
from training.learning.light_views import PUBLISHED_TRAINING, LightViews, ranking_loss
from training.learning.prototypes import prototype_loss
from training.learning.two_views import TwoViewSettings
from training.learning.view import Vectors


class Settings(TwoViewSettings):
    layers: int = Field(1, ge=1, description="Of LightGCN; each has an adapter")
    unit_layers: bool = Field(True, description="Scale propagated layers as CrossCBR does")
    adapter_weight: float = Field(0.02, ge=0, description="λ; 0 turns the adapter off")
    head_penalty: float = Field(0.01, ge=0, description="γ")
    prototypes: int = Field(64, ge=2, description="K")
    prototype_weight: float = Field(0.02, ge=0, description="λ′; 0 turns the prototypes off")
    prototype_temperature: float = Field(0.2, gt=0, description="τ")


DEFAULT = Settings.model_validate(PUBLISHED_TRAINING | {"weight_decay": 1e-4})


class CALBRec(LightViews[Settings]):
    def __init__(self, data: Dataset, settings: Settings, device: torch.device) -> None:
        super().__init__(data, settings, device)
        self.adapters = nn.ModuleList()
        if len(self.views) == 1:
            return
        if settings.adapter_weight:
            self.adapters.extend(Adapter(settings.dimension) for _ in range(settings.layers))
            contents = self.views["item"].contents
            assert contents is not None
            self._sum_items = contents.total(contents.sample_edges(dropout=0))
            self._is_head = torch.as_tensor(data.head, device=device).unsqueeze(1)
        if settings.prototype_weight:
            self.prototypes = self.new_table(settings.prototypes)

    @property
    def edge_dropout(self) -> float:
        return 0

    def new_encoder(self) -> LightEncoder:
        weights = [_layer_weight(k + 1) for k in range(self.settings.layers)]
        return LightEncoder(weights, unit_layers=self.settings.unit_layers)

    def vectors(self) -> dict[Kind, Vectors]:
        return self._adapt()[0]

    def loss(self, batch: Batch, negatives: Tensor, users: Distinct, bundles: Distinct) -> Tensor:
        """L_BPR + λ′·L_proto + γ·L_m."""
        settings = self.settings
        vectors, patterns = self._adapt()
        loss = ranking_loss([(v.users, v.bundles) for v in vectors.values()], batch, negatives)
        if settings.prototype_weight:
            bundle, item = (gather(view.bundles, bundles.rows) for view in vectors.values())
            agreement = prototype_loss(
                bundle, item, self.prototypes, settings.prototype_temperature
            )
            loss = loss + settings.prototype_weight * agreement
        if patterns:
            loss = loss + settings.head_penalty * head_penalty(patterns, self._is_head)
        return loss

    def _adapt(self) -> tuple[dict[Kind, Vectors], list[Tensor]]:
        """The views, with â_b = a_b + λ·t_b for the tail, and each layer's t_b."""
        if not self.adapters:
            return super().vectors(), []
        vectors, layers = {}, {}
        for kind, view in self.views.items():
            user_layers, layers[kind] = view.encoder.layers(self.users, view.table)
            vectors[kind] = view.pool(*map(view.encoder.combine, (user_layers, layers[kind])))
        patterns = [
            adapter(layers["bundle"][k], self._sum_items(layers["item"][k]))
            for k, adapter in enumerate(self.adapters)
        ]
        pattern = torch.stack([_layer_weight(k) * t for k, t in enumerate(patterns)]).sum(0)
        item = vectors["item"]
        adapted = item.bundles + self.settings.adapter_weight * pattern * ~self._is_head
        return vectors | {"item": item._replace(bundles=adapted)}, patterns


def head_penalty(patterns: list[Tensor], is_head: Tensor) -> Tensor:
    """L_m: Σₖ ‖t_b‖² over the layers, as a mean over the head bundles."""
    return (torch.stack(patterns) * is_head).square().sum() / is_head.sum().clamp(min=1)


def _layer_weight(k: int) -> float:
    return 1 / (k + 1)
