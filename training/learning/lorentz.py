"""The hyperboloid ⟨x,x⟩ = −K, where ⟨x,y⟩ = −x₀y₀ + Σ xᵢyᵢ and the curvature is c = 1/K.

A point has its time coordinate x₀ first. A tangent vector at the origin has no time coordinate.
Every function stays finite in float32, values and gradients alike.
"""

import torch
from torch import Tensor

from serving.metrics import MAX_RADIUS

_TINY = 1e-12
_ABOVE_ONE = 1 + 1e-6  # arcosh has an infinite slope at 1


def inner(x: Tensor, y: Tensor) -> Tensor:
    """⟨x,y⟩, keeping the last dimension."""
    return (_negate_time(x) * y).sum(-1, keepdim=True)


def exp_origin(v: Tensor, c: Tensor) -> Tensor:
    """exp(v) = √K · (cosh r, sinh r · v/‖v‖), where r = ‖v‖/√K, capped at `MAX_RADIUS`."""
    length = _length(v) * c.sqrt()
    r = length.clamp(max=MAX_RADIUS)
    return torch.cat([r.cosh() / c.sqrt(), v * (r.sinh() / length)], -1)


def log_origin(x: Tensor, c: Tensor) -> Tensor:
    """log(x) = √K · arsinh(‖x₁…‖/√K) · x₁…/‖x₁…‖, the inverse of `exp_origin`."""
    space = x[..., 1:]
    length = _length(space) * c.sqrt()
    return space * (length.asinh() / length)


def mobius_add(x: Tensor, bias: Tensor, c: Tensor) -> Tensor:
    """x ⊕ exp(bias): carry the tangent vector `bias` from the origin to x, and follow it."""
    root_k = c.rsqrt()
    along = (x[..., 1:] * bias).sum(-1, keepdim=True) / root_k
    carried = torch.cat([along, bias + x[..., 1:] * (along / (root_k + x[..., :1]))], -1)
    length = _length(bias) / root_k  # carrying a vector keeps its length
    r = length.clamp(max=MAX_RADIUS)
    return r.cosh() * x + (r.sinh() / length) * carried


def distance(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """Eq. 8, d(x,y) = √K · arcosh(−⟨x,y⟩/K), between matching rows."""
    return _arcosh(-c * inner(x, y).squeeze(-1)) / c.sqrt()


def distances(x: Tensor, y: Tensor, c: Tensor) -> Tensor:
    """Eq. 8 from every row of x to every row of y, by one matrix product."""
    return _arcosh((-c * _negate_time(x)) @ y.mT) / c.sqrt()


def _arcosh(z: Tensor) -> Tensor:
    result: Tensor = _Arcosh.apply(z)
    return result


class _Arcosh(torch.autograd.Function):
    """Several times quicker on a CPU than `clamp` and `torch.acosh`, which is not vectorised."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, z: Tensor) -> Tensor:
        z = z.clamp(min=_ABOVE_ONE)
        root = (z - 1).mul_(z + 1).sqrt_()
        ctx.save_for_backward(root)
        return z.add_(root).log_()

    @staticmethod
    def backward(ctx: torch.autograd.function.FunctionCtx, *gradients: Tensor) -> Tensor:
        root: Tensor = ctx.saved_tensors[0]  # type: ignore[attr-defined]
        return gradients[0] / root


def _negate_time(x: Tensor) -> Tensor:
    return torch.cat([-x[..., :1], x[..., 1:]], -1)


def _length(v: Tensor) -> Tensor:
    length: Tensor = torch.linalg.vector_norm(v, dim=-1, keepdim=True)
    return length.clamp(min=_TINY)
