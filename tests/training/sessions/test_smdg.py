import numpy as np
import pytest
import torch

from serving.sessions import SessionModel
from serving.vocabulary import Vocabulary
from tests.clicks import QUICK, walks
from tests.training.test_devices import Waits
from training.fitted import Recipe
from training.learning.graph import unit
from training.learning.optimiser import Optimiser
from training.sessions import accuracy, batches, cooccurrence, fitting, losses
from training.sessions.encoder import neighbours
from training.sessions.examples import Examples, SessionData, make_examples
from training.sessions.exporter import export
from training.sessions.settings import DEFAULT
from training.sessions.smdg import Smdg, probabilities

CPU = torch.device("cpu")


def settings(**changes):
    return Recipe(model="smdg", settings=QUICK | changes).settings_over(DEFAULT)


def untrained(**changes):
    """With random weights throughout, so that every part of the model has a say."""
    torch.manual_seed(0)
    chosen = settings(**changes)
    data = SessionData.of(walks(200), chosen.window)
    model = Smdg(data, chosen, CPU)
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model, data


def test_examples_hold_the_latest_known_clicks_of_their_own_session():
    sessions, items = ["abcd", "xa", "bxc", "cx"], Vocabulary("abcd")
    clicks, targets = make_examples(sessions, items, 2)
    assert clicks.tolist() == [[0, -1], [1, 0], [2, 1], [-1, -1], [1, -1], [1, -1], [2, -1]]
    assert targets.tolist() == [1, 2, 3, 0, -1, 2, -1]
    assert make_examples(sessions, items, 2, last_only=True).targets.tolist() == [3, 0, 2, -1]


def test_the_graphs_of_the_papers_example():
    latest_first = [5, 4, 2, 3, 2, 1, -1]
    edges = neighbours(torch.tensor([latest_first]), 2)[..., 0]

    def pairs(density, direction):
        found = edges[density - 1, :, direction].nonzero().tolist()
        return {(latest_first[other], latest_first[node]) for node, other in found}

    assert pairs(1, 0) == {(1, 2), (2, 3), (3, 2), (2, 4), (4, 5)}
    assert pairs(2, 0) - pairs(1, 0) == {(1, 3), (2, 2), (3, 4), (2, 5)}
    assert pairs(2, 1) == {(b, a) for a, b in pairs(2, 0)}
    assert edges[0, 3, 0].sum() == 1  # item 2 is one neighbour, though it was clicked twice


@torch.no_grad()
def test_chances_add_up_to_one_whatever_the_padding():
    model, _ = untrained(window=6, layers=2)
    short, padded = (
        probabilities(model.encoder, torch.tensor([[3, 7, 3, *padding]]), unit(model.items))
        for padding in ([], [-1, -1, -1])
    )
    assert short.sum() == pytest.approx(1)
    assert torch.allclose(short, padded, atol=1e-6)


@torch.no_grad()
def test_with_every_item_sampled_the_loss_is_that_of_the_served_chances():
    model, _ = untrained()
    items = unit(model.items)
    rows = torch.tensor([[9, 3, 7, 3], [7, 3, 7, -1], [1, 2, -1, -1]])
    everything = torch.randperm(len(items))
    negatives = losses.Negatives(everything, items[everything], len(items))
    encoded = model.encoder(rows[:, 1:], items[rows[:, 1:]])
    loss = losses.next_item(encoded, rows, items[rows], negatives, 0, torch.float32)
    chances = probabilities(model.encoder, rows[:, 1:], items).gather(1, rows[:, :1])
    assert torch.allclose(loss, -chances.log().squeeze(1), atol=1e-4)


def test_the_sampled_softmax_has_the_gradient_of_the_plain_one():
    torch.manual_seed(0)
    queries, vectors = torch.randn(2, 1, 4).requires_grad_(), torch.randn(3, 4).requires_grad_()
    negatives = losses.Negatives(torch.tensor([8, 2, 5]), vectors, population=12)
    found = negatives.log_sum(queries, torch.tensor([[2, 7, -1]]), torch.float32)
    expected = (4 * (queries @ vectors[[0, 2]].T).exp().sum(-1)).log()
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sum(), [queries, vectors]) for each in (found, expected))
    )


def test_the_auxiliary_task_draws_rare_targets_and_drops_one_click():
    torch.manual_seed(0)
    examples = torch.tensor([[0, 1, 2, 3]] * 99 + [[1, 4, -1, -1]])
    rare, uniform = (batches.drawn(examples, 2000, favour_rare=on) for on in (True, False))
    assert 900 < rare[:, 0].sum() < 1100
    assert uniform[:, 0].sum() < 50
    shortened = set(map(tuple, batches.without_one_click(rare[:, 1:]).tolist()))
    assert shortened == {(2, 3, -1), (1, 3, -1), (1, 2, -1), (4, -1, -1)}
    vectors = 10 * torch.eye(4)[None]
    assert losses.contrast(vectors, vectors) < 0.01 < losses.contrast(vectors, vectors.roll(1, 1))


@pytest.mark.parametrize(
    "ablation",
    [
        {"auxiliary_sampling": "uniform"},
        {"auxiliary_weight": 0},
        {"densities": 1},
        {"smoothing": 0},
    ],
    ids=str,
)
def test_each_ablation_changes_the_loss(ablation):
    full, ablated = (next(untrained(**changes)[0].losses(1, 2)) for changes in ({}, ablation))
    assert torch.isfinite(ablated)
    assert full != ablated


def test_a_step_has_no_operation_that_would_wait_for_a_gpu():
    model, data = untrained()
    optimiser, steps = Optimiser(model, settings(), len(data.items)), model.losses(1, 3)
    with Waits() as waits:
        optimiser.step(next(steps))
        torch.ones(1).item()
    assert waits.seen == ["_local_scalar_dense"]


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda",
            marks=[
                pytest.mark.gpu,
                pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"),
            ],
        ),
    ],
)
def test_it_learns_the_direction_that_cooccurrence_cannot(device):
    data = SessionData.of(walks(), 3)
    held_out = make_examples(walks(100, seed=1), data.items, 3)
    model = fitting.fit(settings(negatives=60), data, held_out, device=device).model
    own, baseline = (
        accuracy.headline(accuracy.ranks(scorer, held_out, data.items))["mrr@20"]
        for scorer in (fitting.scorer(model), cooccurrence.scorer(data))
    )
    assert own > 0.9
    assert 0.3 < baseline < 0.8


def test_onnx_runtime_gives_the_chances_of_the_torch_model():
    model, data = untrained(window=5, layers=2)
    served = SessionModel(export(model, data.items, 5))
    for rows in [4], [4, 4], [1, 2, 1, 3], [9, 8, 7, 6, 5, 4, 3]:
        clicked = ["unknown", *(data.items.ids[row] for row in rows), "unknown"]
        expected = fitting.scorer(model)(np.array([rows[::-1][:5]]))[0]
        np.testing.assert_allclose(served.after(clicked), expected, rtol=1e-3, atol=1e-8)
    assert served.after(["unknown"]) is None


def test_figures_match_a_table_worked_by_hand():
    data = SessionData.of(["aabcde"], 1)  # a is the head
    targets, ranks = np.array([0, 0, 0, 1, -1]), np.array([1, 4, 21, 2, 21])
    figures = accuracy.in_full(ranks, targets, data)
    assert (figures["hr@20"], figures["mrr@20"]) == pytest.approx((3 / 5, 1.75 / 5))
    assert figures["macro_hr@20"] == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert (figures["head_hr@20"], figures["tail_hr@20"]) == pytest.approx((2 / 3, 1 / 2))


def test_ties_and_nan_earn_no_rank():
    examples, items = Examples(np.zeros((3, 1), int), np.array([0, 2, -1])), Vocabulary("abc")
    for score, expected in (0.0, [1, 3, 21]), (np.nan, [3, 3, 21]):
        ranks = accuracy.ranks(lambda rows, s=score: np.full((len(rows), 3), s), examples, items)
        assert ranks.tolist() == expected
