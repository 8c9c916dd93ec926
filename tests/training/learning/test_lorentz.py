"""The geometry against geoopt, which implements it independently."""

import geoopt
import numpy as np
import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

from serving.metrics import Euclidean, Hyperbolic
from training.learning import lorentz
from training.learning.spaces import Hyperboloid, Plane

pytestmark = pytest.mark.parametrize("curvature", [0.5, 1.0, 4.0])


def tangents(rows, seed):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(rows, 5, dtype=torch.float64, generator=generator) * 0.4


def spaces(curvature):
    c = torch.tensor(curvature, dtype=torch.float64)
    return c, geoopt.Lorentz(k=1 / c)


def with_time(v):
    return torch.nn.functional.pad(v, (1, 0))


@pytest.mark.parametrize("seed", range(5))
def test_the_exponential_map(curvature, seed):
    c, reference = spaces(curvature)
    v = tangents(7, seed)
    x = lorentz.exp_origin(v, c)
    assert_close(x, reference.expmap0(with_time(v)))
    assert_close(lorentz.inner(x, x), torch.full((7, 1), -1 / curvature, dtype=torch.float64))


def test_equation_8(curvature):
    c, reference = spaces(curvature)
    x, y = (lorentz.exp_origin(tangents(6, seed), c) for seed in (0, 1))
    assert_close(lorentz.distance(x, y, c), reference.dist(x, y))
    assert_close(lorentz.distances(x, y, c), reference.dist(x[:, None], y[None]))


def test_mobius_addition(curvature):
    c, reference = spaces(curvature)
    v, bias = tangents(6, 0), tangents(1, 1)
    x = lorentz.exp_origin(v, c)
    moved = reference.expmap(x, reference.transp0(x, with_time(bias).expand_as(x)))
    assert_close(
        lorentz.exp_origin(lorentz.add_bias(v, bias[0], c), c), moved, atol=1e-5, rtol=1e-5
    )


def test_a_bias_of_zero_moves_nothing_but_can_learn(curvature):
    c, v = spaces(curvature)[0], tangents(6, 0)
    bias = torch.zeros(v.shape[1], dtype=v.dtype, requires_grad=True)
    assert_close(lorentz.add_bias(v, bias, c), v)
    assert gradcheck(lambda bias: lorentz.add_bias(v, bias, c), [bias])


def test_gradients_match_finite_differences(curvature):
    def squared(u, b, c):
        return lorentz.distances(lorentz.exp_origin(u, c), lorentz.exp_origin(b, c), c).square()

    inputs = (tangents(3, 0), tangents(4, 1), spaces(curvature)[0])
    assert gradcheck(squared, [tensor.requires_grad_() for tensor in inputs])


@pytest.mark.parametrize("norm", [0, 1e-20, 1, 50, 1e6])
def test_float32_stays_finite_for_identical_zero_and_huge_vectors(curvature, norm):
    space = Hyperboloid(curvature, learned=True)
    direction = torch.tensor([[0.6, 0.8], [0.6, 0.8], [-0.8, 0.6], [0.0, 0.0]])
    v, bias = (direction * norm).requires_grad_(), torch.zeros(2, requires_grad=True)
    x = space.point(space.add_bias(v, bias))
    distances = space.distances(x, x)
    loss = distances.sum() + distances.square().sum() + space.distance(x, x).square().sum()
    loss.backward()
    for values in (loss, v.grad, bias.grad, space.log_ratio.grad):
        assert values.isfinite().all()


def test_serving_scores_are_the_trained_ones(curvature):
    users, bundles = tangents(4, 0).float(), tangents(9, 1).float()
    bundles[0] *= 100  # beyond the largest radius
    for space, metric in (
        (Hyperboloid(curvature, learned=False), Hyperbolic(curvature)),
        (Plane(), Euclidean()),
    ):
        assert space.metric() == metric
        expected = -space.distances(space.point(users), space.point(bundles)).square()
        inner = metric.query(users.numpy()) @ metric.points(bundles.numpy()).T
        np.testing.assert_allclose(metric.score(inner), expected, rtol=1e-4, atol=1e-5)


def test_the_slope_is_the_derivative_of_the_score(curvature):
    metric = Hyperbolic(curvature)
    low, high = metric.score(np.array([-3.0001, -2.9999]))
    assert metric.slope(-3.0) == pytest.approx((high - low) / 0.0002)
