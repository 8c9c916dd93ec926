import math

import pytest
import torch

from training.learning import losses


def test_equations_1_and_2_by_hand():
    # With μ = 1.5 and D⁺ = 2, the negatives at 1, 3 and 9 fall short by 2.5, 0.5 and nothing.
    loss = losses.margin_ranking(
        torch.tensor([2.0, 0.0]), torch.tensor([[1.0, 3, 9], [2, 3, 9]]), 1.5
    )
    assert loss.tolist() == pytest.approx([math.log(1 + 3), 0])


def test_equation_9_by_hand():
    distances = torch.tensor([0.0, 2 * math.log(3)])
    printed = losses.soft_labels(distances, 2, favour_nearest=False).exp()
    assert printed.tolist() == pytest.approx([0.25, 0.75])
    assert losses.soft_labels(distances, 2, favour_nearest=True).exp().tolist() == pytest.approx(
        [0.75, 0.25]
    )


def test_equations_10_and_11_by_hand():
    item, bundle = torch.tensor([0.5, 0.5]).log(), torch.tensor([0.25, 0.75]).log()
    item_to_bundle = 0.5 * math.log(2) + 0.5 * math.log(2 / 3)
    bundle_to_item = 0.25 * math.log(0.5) + 0.75 * math.log(1.5)
    assert losses.kl_divergence(item, bundle).item() == pytest.approx(item_to_bundle)
    expected = 0.7 * item_to_bundle + 0.3 * bundle_to_item
    assert losses.mutual_learning(item, bundle, 0.7).item() == pytest.approx(expected)


def test_at_alpha_1_only_the_bundle_view_learns():
    item, bundle = (torch.tensor(p).log().requires_grad_() for p in ([0.5, 0.5], [0.25, 0.75]))
    losses.mutual_learning(item, bundle, 1).backward()
    assert item.grad.tolist() == [0, 0]
    assert bundle.grad.tolist() == pytest.approx([-0.5, -0.5])


def test_info_nce_against_a_loop():
    torch.manual_seed(0)
    first, second = torch.randn(5, 3), torch.randn(5, 3)

    def affinity(a, b):
        return math.exp(torch.cosine_similarity(first[a], second[b], dim=0) / 0.25)

    groups = [[0, 1, 2]] * 3 + [[3, 4]] * 2
    expected = [
        -math.log(affinity(a, a) / sum(affinity(a, b) for b in group))
        for a, group in enumerate(groups)
    ]
    assert losses.info_nce(first, second, 0.25, group=3).tolist() == pytest.approx(
        expected, abs=1e-5
    )
