"""Sparse propagation against dense matrices."""

import geoopt
import torch
from scipy import sparse
from torch.autograd import gradcheck
from torch.nn.functional import normalize, pad
from torch.testing import assert_close

from training.learning.batches import deal
from training.learning.encoders import ConvolutionEncoder, OneHopEncoder
from training.learning.graph import Graph, unit
from training.learning.spaces import Hyperboloid

EDGES = torch.tensor([[1, 0.4, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0]])


def graph():
    return Graph(sparse.csr_array(EDGES.numpy()), torch.device("cpu"))


def tables():
    torch.manual_seed(0)
    return (0.3 * torch.randn(3, 5)).requires_grad_(), (0.3 * torch.randn(4, 5)).requires_grad_()


def normalised(adjacency):
    degrees = adjacency.sum(1, keepdim=True) * adjacency.sum(0, keepdim=True)
    return adjacency / degrees.sqrt().clamp(min=1e-9)


def test_the_one_hop_encoder_and_its_gradient_leave_out_dropped_edges():
    users, others = tables()
    encoder = OneHopEncoder(0.5)
    encoder.connect(graph(), torch.tensor([True, True, True, False]))
    kept = EDGES.clone()
    kept[1, 2] = 0
    adjacency = normalised(kept)
    expected = torch.cat(
        [users + 0.5 * normalize(adjacency @ others), others + 0.5 * normalize(adjacency.T @ users)]
    )
    actual = torch.cat(encoder(users, others))
    assert_close(actual, expected)
    weights = torch.randn_like(actual)
    assert_close(
        *(torch.autograd.grad((x * weights).sum(), (users, others)) for x in (actual, expected))
    )


def test_the_papers_encoder_against_geoopt():
    users, others = tables()
    encoder = ConvolutionEncoder(Hyperboloid(2, learned=False), 5, 2, weight_dropout=0.3).eval()
    for bias in encoder.biases:
        bias.data.normal_(std=0.2)
    encoder.connect(graph(), torch.ones(4, dtype=torch.bool))
    adjacency = torch.eye(7)
    adjacency[:3, 3:], adjacency[3:, :3] = EDGES, EDGES.T
    manifold, nodes = geoopt.Lorentz(k=0.5), torch.cat([users, others])
    for weight, bias in zip(encoder.weights, encoder.biases, strict=True):
        x = manifold.expmap0(pad(nodes @ weight.T, (1, 0)))
        x = manifold.expmap(x, manifold.transp0(x, pad(bias, (1, 0)).expand_as(x)))
        nodes = (normalised(adjacency) @ manifold.logmap0(x)[:, 1:]).relu()
    assert_close(torch.cat(encoder(users, others)), nodes, atol=1e-3, rtol=1e-3)


def test_pooling_is_the_mean_of_the_kept_items():
    contents = Graph(sparse.csr_array([[1.0, 1, 1], [0, 0, 0]]), torch.device("cpu"))
    pooled = contents.mean(torch.tensor([True, False, True]))(torch.tensor([[1.0], [50], [3]]))
    assert pooled.tolist() == [[2], [0]]


def test_the_gradient_of_unit():
    assert gradcheck(unit, tables()[0].detach().double().requires_grad_())


def test_an_epoch_deals_every_edge():
    edges = torch.arange(1000)
    batches = deal(edges, edges + 1, torch.ones(1000), steps=3)
    assert len(batches) == 3
    assert all((batch.targets == batch.users + 1).all() for batch in batches)
    assert (
        torch.cat([batch.users.flatten() for batch in batches]).unique().tolist() == edges.tolist()
    )
