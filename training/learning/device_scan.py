"""Scans a snapshot's bundles on the training device, for evaluation and batch scoring."""

import math

import torch
from torch import Tensor

from serving.arrays import Rows
from serving.metrics import Hyperbolic, Metric
from serving.ranker import CANDIDATES, Index, Query, log_popularity
from serving.snapshot import Snapshot
from training.learning.devices import choose_device

# Below this, a CPU's scan takes about as long as a round trip to the device.
_PAYS_FROM_BUNDLES = 20_000


def scan_on(device_name: str, snapshot: Snapshot) -> Index | None:
    """An index for the ranker, if the device is a GPU and the catalogue is large."""
    device = choose_device(device_name)
    pays = device.type == "cuda" and len(snapshot.bundles) >= _PAYS_FROM_BUNDLES
    return DeviceScan(snapshot, device) if pays and snapshot.views else None


class DeviceScan:
    """The points stay on the device. Only a user's vectors go in, and the best rows come out."""

    def __init__(self, snapshot: Snapshot, device: torch.device) -> None:
        self._device = device
        self._views = [(v.metric, torch.tensor(v.points, device=device)) for v in snapshot.views]
        self._prior = torch.tensor(log_popularity(snapshot.popularity), device=device)

    def candidates(self, query: Query, breadth: float) -> Rows:
        scores = query.popularity_weight * self._prior
        for (metric, points), vector in zip(self._views, query.vectors, strict=True):
            scores += _score(metric, points @ torch.tensor(vector, device=self._device))
        count = min(math.ceil(CANDIDATES * breadth), len(scores))
        return scores.topk(count, sorted=False).indices.cpu().numpy()


def _score(metric: Metric, inner: Tensor) -> Tensor:
    if isinstance(metric, Hyperbolic):
        return (-inner).clamp(min=1).acosh().square() / -metric.curvature
    return inner  # the flat metrics' score is the inner product itself
