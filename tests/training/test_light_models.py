"""CrossCBR's and CALBRec's whole losses, against dense matrices and loops."""

import pytest
import torch
from torch.nn.functional import leaky_relu, normalize
from torch.testing import assert_close

from training.learning.batches import Batch, Distinct
from training.learning.graph import Graph
from training.learning.prototypes import sinkhorn
from training.models import calbrec, crosscbr

CPU = torch.device("cpu")
USERS, TARGETS, NEGATIVES = [0, 5, 5, 90], [4, 4, 40, 77], [8, 1, 60, 2]
BATCH = Batch(torch.tensor([USERS]), torch.tensor([TARGETS]), torch.ones(1, 4))


def build(kind, settings, data):
    torch.manual_seed(0)
    model = kind(data, settings, CPU)
    next(model.losses(1, 1))  # draws the epoch's graphs
    return model


def loss_of(model):
    return model.loss(BATCH, torch.tensor([NEGATIVES]), *map(Distinct.of, BATCH[:2]))


def dense(matrix):
    return torch.tensor(matrix.toarray())


def light_gcn(edges, users, others, layers):
    """Both sides' layers, from the 0th."""
    degrees = edges.sum(1, keepdim=True) * edges.sum(0, keepdim=True)
    adjacency, found = edges / degrees.sqrt().clamp(min=1e-9), [(users, others)]
    for _ in range(layers):
        found.append((adjacency @ found[-1][1], adjacency.T @ found[-1][0]))
    return zip(*found, strict=True)


def bpr(*views):
    def score(user, bundle):
        return sum(users[user] @ bundles[bundle] for users, bundles in views)

    triples = zip(USERS, TARGETS, NEGATIVES, strict=True)
    return sum(-(score(u, b) - score(u, n)).sigmoid().log() for u, b, n in triples) / 4


def assert_same_loss_and_gradients(model, expected):
    actual, weights = loss_of(model), list(model.parameters())
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(loss, weights) for loss in (actual, expected)))


@pytest.mark.parametrize("layers", [1, 2])
def test_crosscbr(planted, layers):
    data = planted.dataset()
    settings = crosscbr.Settings(
        dimension=4, layers=layers, augmentation="original", contrast_weight=0.3
    )
    model = build(crosscbr.CrossCBR, settings, data)
    (h_u, h_b), (a_u, a_i) = (
        [
            own + sum(map(normalize, propagated))
            for own, *propagated in light_gcn(dense(edges), model.users, view.table, layers)
        ]
        for edges, view in zip(
            (data.bundle_edges, data.item_edges), model.views.values(), strict=True
        )
    )
    a_b = dense(data.contents) @ a_i / 4

    def info_nce(first, second, rows):
        def affinity(a, b):
            return (torch.cosine_similarity(first[a], second[b], dim=0) / 0.25).exp()

        return sum(-(affinity(a, a) / sum(affinity(a, b) for b in rows)).log() for a in rows) / 4

    contrast = (info_nce(a_u, h_u, USERS) + info_nce(a_b, h_b, TARGETS)) / 2
    assert_same_loss_and_gradients(model, bpr((h_u, h_b), (a_u, a_b)) + 0.3 * contrast)


@pytest.mark.parametrize(
    ("augmentation", "varies_in_an_epoch", "varies_by_epoch"),
    [("original", False, False), ("edge", False, True), ("message", True, True)],
)
def test_an_augmentation_acts_in_training_only(
    planted, augmentation, varies_in_an_epoch, varies_by_epoch
):
    model = build(
        crosscbr.CrossCBR, crosscbr.Settings(augmentation=augmentation), planted.dataset()
    )
    first = loss_of(model)
    assert (loss_of(model) != first) == varies_in_an_epoch
    next(model.losses(2, 1))
    assert (loss_of(model) != first) == varies_by_epoch
    plain = build(crosscbr.CrossCBR, crosscbr.Settings(augmentation="original"), planted.dataset())
    assert_close(*(each.eval().scorer()(torch.arange(9)) for each in (model, plain)))


def naive_sinkhorn(scores, rounds):
    q = (scores.detach().double() / 0.05).exp()
    for _ in range(rounds):
        q = q / q.sum(0) / q.shape[1]
        q = q / q.sum(1, keepdim=True) / q.shape[0]
    return (q * q.shape[0]).float()


def test_calbrec(planted):
    data = planted.dataset()
    weights = {"adapter_weight": 0.7, "head_penalty": 0.2, "prototype_weight": 0.3}
    settings = calbrec.Settings(
        dimension=4, layers=2, unit_layers=False, prototypes=3, prototype_temperature=0.5, **weights
    )
    model = build(calbrec.CALBRec, settings, data)
    h_u, h_b = light_gcn(dense(data.bundle_edges), model.users, model.views["bundle"].table, 2)
    a_u, a_i = light_gcn(dense(data.item_edges), model.users, model.views["item"].table, 2)
    contents, patterns = dense(data.contents), []
    for k, adapter in enumerate(model.adapters):
        gamma, beta = (
            leaky_relu(h_b[k] @ w_1.T + contents @ a_i[k] @ w_2.T)
            for w_1, w_2 in zip(
                adapter.from_bundle.split(4), adapter.from_items.split(4), strict=True
            )
        )
        patterns.append((gamma + 1) * adapter.pattern + beta)
    h_u, h_b, a_u, a_i, t_b = (
        sum(layer / (k + 1) for k, layer in enumerate(layers))
        for layers in (h_u, h_b, a_u, a_i, patterns)
    )
    demand = dense(data.bundle_edges).sum(0).tolist()
    head = sorted(range(96), key=lambda b: -demand[b])[:19]
    assert 0 < len(set(head) & {*TARGETS, *NEGATIVES}) < 7
    a_b = torch.stack([contents[b] @ a_i / 4 + 0.7 * (b not in head) * t_b[b] for b in range(96)])
    penalty = sum(t[b].square().sum() for t in patterns for b in head) / 19

    h, a = (normalize(v[sorted(set(TARGETS))]) @ normalize(model.prototypes).T for v in (h_b, a_b))
    agreement = sum(
        -(naive_sinkhorn(own, 3) * (other / 0.5).softmax(1).log()).sum() / 6
        for own, other in ((h, a), (a, h))
    )
    expected = bpr((h_u, h_b), (a_u, a_b)) + 0.3 * agreement + 0.2 * penalty
    assert_same_loss_and_gradients(model, expected)
    assert_close(torch.tensor(model.export()[1].bundles), a_b.detach())


def test_sinkhorn_shares_the_bundles_equally_even_if_all_prefer_one_prototype():
    torch.manual_seed(0)
    assignments = sinkhorn(0.1 * torch.randn(12, 3) + torch.tensor([0.9, 0, 0]), rounds=100)
    assert_close(assignments.sum(0), torch.full((3,), 4.0))
    assert_close(assignments.sum(1), torch.ones(12))


def test_a_negative_is_a_bundle_that_the_user_did_not_take(planted):
    edges = planted.dataset().bundle_edges
    torch.manual_seed(0)
    users = torch.arange(edges.shape[0]).repeat(10)
    negatives = Graph(edges, CPU).sample_unlinked(users)
    assert not dense(edges)[users, negatives].any()
    assert len(negatives.unique()) == edges.shape[1]
