import numpy as np
import pytest
from scipy import sparse

from training.learning import masking


@pytest.mark.parametrize("pairs_at_once", [1, 50, 10**6])
def test_equations_3_and_4_against_a_loop(planted, monkeypatch, pairs_at_once):
    monkeypatch.setattr(masking, "_PAIRS_AT_ONCE", pairs_at_once)
    data = planted.dataset()
    edges = data.item_edges.tocoo()
    expected = [
        any(
            data.items.ids[item] in planted.contents[b]
            for b in planted.bundles[data.users.ids[user]]
        )
        for user, item in zip(edges.row, edges.col, strict=True)
    ]
    assert 0 < sum(expected) < len(expected)
    assert masking.important_edges(data).tolist() == expected


def test_equation_5_by_hand():
    edges = sparse.csr_array([[1, 1, 1], [1, 0, 0]])
    assert masking.density(edges).tolist() == [(3 + 2) / 2, (3 + 1) / 2, (3 + 1) / 2, (1 + 2) / 2]


def test_equation_6_by_hand():
    assert masking.mask_probability(np.array([1.0, 2, 5]), 0.2, 0.6) == pytest.approx(
        [0.2, 0.3, 0.6]
    )
    assert masking.mask_probability(np.array([3.0, 3]), 0.2, 0.6) == pytest.approx([0.4, 0.4])
    assert len(masking.mask_probability(np.zeros(0), 0.2, 0.6)) == 0
