"""The space that a view lives in. Encoders work on tangent vectors and leave the rest to it."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from serving import metrics
from training.learning import lorentz


class Space(nn.Module, ABC):
    def point(self, tangent: Tensor) -> Tensor:
        return tangent

    @abstractmethod
    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        """Of every row of x for every row of y."""

    @abstractmethod
    def metric(self) -> metrics.Metric:
        """The same space, for serving."""


class InnerProductSpace(Space):
    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return x @ y.mT

    def metric(self) -> metrics.Metric:
        return metrics.InnerProduct()


class MetricSpace(Space):
    @abstractmethod
    def add_bias(self, tangent: Tensor, bias: Tensor) -> Tensor:
        """The tangent vector of the point that adding `bias` leads to."""

    @abstractmethod
    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        """Between matching rows."""

    @abstractmethod
    def distances(self, x: Tensor, y: Tensor) -> Tensor:
        """From every row of x to every row of y."""

    def scores(self, x: Tensor, y: Tensor) -> Tensor:
        return -self.distances(x, y).square()


class Hyperboloid(MetricSpace):
    def __init__(self, curvature: float, *, learned: bool) -> None:
        super().__init__()
        self.initial_curvature = curvature
        # Relative to the start, so that weight decay pulls towards the configured curvature.
        self.log_ratio = nn.Parameter(torch.zeros(()), requires_grad=learned)

    @property
    def curvature(self) -> Tensor:
        return self.initial_curvature * self.log_ratio.clamp(-math.log(100), math.log(100)).exp()

    def point(self, tangent: Tensor) -> Tensor:
        return lorentz.exp_origin(tangent, self.curvature)

    def add_bias(self, tangent: Tensor, bias: Tensor) -> Tensor:
        return lorentz.add_bias(tangent, bias, self.curvature)

    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        return lorentz.distance(x, y, self.curvature)

    def distances(self, x: Tensor, y: Tensor) -> Tensor:
        return lorentz.distances(x, y, self.curvature)

    def metric(self) -> metrics.Metric:
        return metrics.Hyperbolic(self.curvature.item())


class Plane(MetricSpace):
    """Flat space, for the Euclidean ablation."""

    def add_bias(self, tangent: Tensor, bias: Tensor) -> Tensor:
        return tangent + bias

    def distance(self, x: Tensor, y: Tensor) -> Tensor:
        distance: Tensor = torch.linalg.vector_norm(x - y, dim=-1)
        return distance

    def distances(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.cdist(x, y, compute_mode="use_mm_for_euclid_dist")

    def metric(self) -> metrics.Metric:
        return metrics.Euclidean()
