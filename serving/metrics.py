"""How a view scores a user against a bundle.

Every metric is a rising function of one inner product, query(user) · point(bundle). That is what
lets one matrix product scan a catalogue, and an inner-product index search it.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from serving.arrays import Floats

# In units of √K. Beyond it, float32 cannot tell neighbouring points of the hyperboloid apart.
MAX_RADIUS = 7.0


class Metric(Protocol):
    def points(self, vectors: Floats) -> Floats:
        """Bundles' vectors (one a row), ready for the inner product."""

    def query(self, vector: Floats) -> Floats:
        """A user's vector, ready for the inner product."""

    def score(self, inner: Floats) -> Floats: ...

    def slope(self, inner: float) -> float:
        """The derivative of `score`."""

    def distance(self, score: float) -> float | None:
        """The distance that a score stands for, if the metric has one."""


@dataclass(frozen=True)
class Hyperbolic:
    """Score −d², with d = √K · arcosh(−⟨x,y⟩/K). Vectors are tangent at the origin."""

    curvature: float

    def points(self, vectors: Floats) -> Floats:
        # Scaled to the unit hyperboloid, so that the inner product is ⟨x,y⟩/K.
        length = np.sqrt(np.vecdot(vectors, vectors) + 1e-24)
        radius = np.minimum(length * math.sqrt(self.curvature), MAX_RADIUS)
        points = np.empty((*vectors.shape[:-1], vectors.shape[-1] + 1), vectors.dtype)
        points[..., 0] = np.cosh(radius)
        points[..., 1:] = vectors * (np.sinh(radius) / length)[..., None]
        return points

    def query(self, vector: Floats) -> Floats:
        query = self.points(vector)
        query[..., 0] *= -1
        return query

    def score(self, inner: Floats) -> Floats:
        scores: Floats = np.maximum(-inner, 1)
        np.arccosh(scores, out=scores)
        scores *= scores
        scores *= -1 / self.curvature
        return scores

    def slope(self, inner: float) -> float:
        z = max(-inner, 1 + 1e-6)
        return 2 * math.acosh(z) / math.sqrt(z * z - 1) / self.curvature

    def distance(self, score: float) -> float:
        return math.sqrt(-score)


@dataclass(frozen=True)
class Euclidean:
    """Score −‖u − b‖² = (2u, −1, −‖u‖²) · (b, ‖b‖², 1)."""

    def points(self, vectors: Floats) -> Floats:
        square = np.square(vectors).sum(axis=-1, keepdims=True)
        return np.concatenate([vectors, square, np.ones_like(square)], axis=-1)

    def query(self, vector: Floats) -> Floats:
        square = np.square(vector).sum(axis=-1, keepdims=True)
        return np.concatenate([2 * vector, -np.ones_like(square), -square], axis=-1)

    def score(self, inner: Floats) -> Floats:
        return np.minimum(inner, 0)

    def slope(self, inner: float) -> float:
        return 1.0

    def distance(self, score: float) -> float:
        return math.sqrt(-score)


@dataclass(frozen=True)
class InnerProduct:
    """Score u · b."""

    def points(self, vectors: Floats) -> Floats:
        return vectors

    def query(self, vector: Floats) -> Floats:
        return vector

    def score(self, inner: Floats) -> Floats:
        return inner

    def slope(self, inner: float) -> float:
        return 1.0

    def distance(self, score: float) -> None:
        return None


_METRICS: dict[str, Any] = {
    "hyperbolic": Hyperbolic,
    "euclidean": Euclidean,
    "inner_product": InnerProduct,
}


def describe(metric: Any) -> dict[str, Any]:
    """A metric as it stands in a manifest."""
    name = next(name for name, kind in _METRICS.items() if isinstance(metric, kind))
    return {"name": name, **asdict(metric)}


def from_description(description: dict[str, Any]) -> Metric:
    parameters = dict(description)
    metric: Metric = _METRICS[parameters.pop("name")](**parameters)
    return metric
