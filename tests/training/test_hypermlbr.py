"""HyperMLBR's whole loss, against a loop over one batch."""

import math

import geoopt
import pytest
import torch

from training.learning.batches import Batch
from training.models import hypermlbr
from training.models.hypermlbr import HyperMLBR
from training.models.hypermlbr_settings import Settings

NEGATIVES = [3, 11, 20]


def first_step(data, monkeypatch, epoch, **settings):
    """The model, its first loss, and the bundle edges and masked edges that the loss was for."""
    dealt = []

    def deal_two_edges(users, targets, weights, steps):
        dealt.append(list(zip(users.tolist(), targets.tolist(), strict=True)))
        edges = torch.tensor([[0, 37]])
        return [Batch(users[edges], targets[edges], weights[edges]) if len(users) else None]

    monkeypatch.setattr(hypermlbr, "deal", deal_two_edges)
    monkeypatch.setattr(Batch, "negatives", lambda *_: torch.tensor([NEGATIVES]))
    torch.manual_seed(0)
    model = HyperMLBR(
        data, Settings(dimension=4, contrast_weight=0, **settings), torch.device("cpu")
    )
    return model, next(model.losses(epoch, 1)).item(), *dealt


def distance(curvature, first, second):
    manifold = geoopt.Lorentz(k=1 / curvature)
    x, y = (manifold.expmap0(torch.nn.functional.pad(v.double(), (1, 0))) for v in (first, second))
    return manifold.dist(x, y).item()


def margin_loss(squared, target):
    return math.log(1 + sum(max(0, 1.5 + squared(target) - squared(k)) for k in NEGATIVES))


def softmax(values):
    return [math.exp(value) / sum(map(math.exp, values)) for value in values]


def kl(p, q):
    return sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))


@pytest.mark.parametrize(("epoch", "mutual_is_on"), [(5, False), (6, True)])
def test_equations_7_and_12(planted, monkeypatch, epoch, mutual_is_on):
    settings = {
        "mutual_weight": 2,
        "mask_weight": 0.5,
        "per_view_weight": 0.25,
        "warm_up": 5,
        "alpha": 0.7,
    }
    settings |= {"bundle_curvature": 4, "item_curvature": 2, "margin": 1.5, "temperature": 1}
    settings |= {"full_margin_from": 1}
    model, loss, edges, masked = first_step(planted.dataset(), monkeypatch, epoch, **settings)
    bundle, item = (model.views[kind](model.users) for kind in ("bundle", "item"))

    def for_edge(user, target):
        def d_b(b):
            return distance(4, bundle.users[user], bundle.bundles[b])

        def d_i(b):
            return distance(2, item.users[user], item.bundles[b])

        joint = margin_loss(lambda b: d_b(b) ** 2 + d_i(b) ** 2, target)
        apart = margin_loss(lambda b: d_b(b) ** 2, target) + margin_loss(
            lambda b: d_i(b) ** 2, target
        )
        p_b, p_i = (softmax([-d(k) for k in NEGATIVES]) for d in (d_b, d_i))
        return joint + 0.25 * apart + 2 * mutual_is_on * (0.7 * kl(p_i, p_b) + 0.3 * kl(p_b, p_i))

    def for_masked(user, target):
        return margin_loss(lambda i: distance(2, item.users[user], item.neighbours[i]) ** 2, target)

    expected = sum(for_edge(*edges[n]) + 0.5 * for_masked(*masked[n]) for n in (0, 37)) / 2
    assert loss == pytest.approx(expected, rel=1e-4)


def test_only_important_edges_are_masked_and_they_carry_no_message(planted, monkeypatch):
    data = planted.dataset()
    model, _, _, masked = first_step(data, monkeypatch, 1, mask_low=1, mask_high=1, edge_dropout=0)
    important = {
        (data.users.rows[user], data.items.rows[item])
        for user, items in planted.items.items()
        for item in items
        if any(item in planted.contents[bundle] for bundle in planted.bundles[user])
    }
    assert set(masked) == important
    view = model.views["item"]
    propagated = view.encoder._adjacency(torch.eye(len(view.table))).nonzero().tolist()
    assert len(propagated) == data.item_edges.nnz - len(important)
    assert important.isdisjoint(map(tuple, propagated))


def test_without_masking_no_edge_is_masked(planted, monkeypatch):
    assert first_step(planted.dataset(), monkeypatch, 1, mask_weight=0)[3] == []


def test_the_margin_narrows_for_a_small_catalogue():
    margins = [Settings().margin_for(bundles) for bundles in (5, 1000, 4000, 10**6)]
    assert margins == pytest.approx([0.5, 0.75, 1.5, 1.5])
