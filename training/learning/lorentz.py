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


def add_bias(v: Tensor, bias: Tensor, c: Tensor) -> Tensor:
    """log(exp(v) ⊕ exp(bias)): carry `bias` from the origin to exp(v), and follow it.

    Every point on the way lies in the plane of v and `bias`, so only their two weights are
    computed, from ‖v‖, ‖bias‖ and v·bias.
    """
    v_length, bias_length = _length(v) * c.sqrt(), _length(bias) * c.sqrt()
    r, step = v_length.clamp(max=MAX_RADIUS), bias_length.clamp(max=MAX_RADIUS)
    cosine = c * (v @ bias).unsqueeze(-1) / (v_length * bias_length)
    # The spatial part of the moved point, along the directions of v and of the bias.
    along_v = step.cosh() * r.sinh() + step.sinh() * cosine * (r.cosh() - 1)
    along_bias = step.sinh()
    squared = along_v.square() + 2 * along_v * along_bias * cosine + along_bias.square()
    length = squared.clamp(min=_TINY).sqrt()
    back = length.asinh() / length
    return (v * (back * along_v / v_length)).addmm_(back * along_bias / bias_length, bias[None])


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
