from collections import Counter

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.nn import functional

from training.text import documents, networks
from training.text.stages import turns
from training.text.walks import Walker

# Users 0 and 1, and products 2 to 5. Nobody took product 5.
TAKEN = sparse.csr_array(np.array([[1, 1, 1, 0], [0, 0, 1, 0]], np.float32))
EDGES = {frozenset(edge) for edge in [(0, 2), (0, 3), (0, 4), (1, 4)]}
VOID = 6


def walker(taken=TAKEN):
    vectors = np.random.default_rng(0).normal(size=(6, 8)).astype(np.float32)
    return Walker(taken, vectors[:2], vectors[2:], 10, torch.device("cpu"))


def walks(origin, avoided=VOID):
    origins, avoided = torch.full((600,), origin), torch.full((600,), avoided)
    return walker().walk(origins, avoided, torch.Generator().manual_seed(0)).tolist()


def test_a_walk_takes_k_steps_along_edges():
    for walk in walks(1):
        assert len(walk) == 10
        assert {frozenset(step) for step in zip([1, *walk], walk, strict=False)} <= EDGES


@pytest.mark.parametrize(("avoided", "left"), [(VOID, {2, 3, 4}), (2, {3, 4}), (4, {2, 3})])
def test_the_first_step_is_uniform_over_the_edges_that_are_not_avoided(avoided, left):
    counts = Counter(walk[0] for walk in walks(0, avoided))
    assert counts == pytest.approx(dict.fromkeys(left, 600 / len(left)), rel=0.15)


@pytest.mark.parametrize(("origin", "avoided"), [(5, VOID), (1, 4), (VOID, VOID)])
def test_a_walk_with_nowhere_to_go_ends_in_the_void(origin, avoided):
    assert {node for walk in walks(origin, avoided) for node in walk} == {VOID}


def test_a_subgraph_shows_nothing_of_the_avoided_edge():
    without = sparse.csr_array(np.array([[1, 1, 1, 0], [0, 0, 0, 0]], np.float32))
    user, product, void = torch.tensor([[1], [4], [VOID]])
    avoiding, lacking = walker().subgraphs(user, product), walker(without).subgraphs(user, void)
    assert avoiding.shape == (1, 32, 32)
    torch.testing.assert_close(avoiding[:, 1::2], lacking[:, 1::2])  # the neighbours' documents
    untaken = walker().subgraphs(torch.tensor([5]), void)
    torch.testing.assert_close(avoiding[:, ::2], untaken[:, ::2])  # the degrees
    assert not torch.allclose(avoiding, walker().subgraphs(user, void))
    assert not walker().subgraphs(void, void).any()


@pytest.mark.parametrize("first", ["towers", "cnn"])
@pytest.mark.parametrize(("ratio", "cnn_turns"), [(1.4, 700), (0.5, 250)])
def test_the_networks_take_turns(first, ratio, cnn_turns):
    taken = [turn for batch in range(500) for turn in turns(batch, first, ratio)]
    assert taken[0] == first
    assert (taken.count("towers"), taken.count("cnn")) == (500, cnn_turns)


def test_pooling_the_kernel_is_pooling_the_maps():
    layer, maps = torch.nn.Conv2d(2, 3, 5), torch.linspace(-9, 9, 392).sin().view(1, 2, 14, 14)
    expected = functional.avg_pool2d(layer(maps), 2)
    torch.testing.assert_close(networks.convolve_and_pool(layer, maps), expected)


def test_the_losses_by_hand():
    cosines = torch.tensor([0.5, 0.5, 0.8, -1.0], requires_grad=True)
    losses = networks.cross_entropy(cosines, torch.tensor([1, 0, 0.6, 1]))
    rated = -0.6 * np.log(0.8) - 0.4 * np.log(0.2)
    assert losses[:3].tolist() == pytest.approx([np.log(2), np.log(2), rated], abs=1e-4)
    losses[3].backward()
    assert -np.inf < cosines.grad[3] < 0

    squares, labels = torch.tensor([0.25, 0.04, 4]), torch.tensor([1, 0, 0])
    assert networks.compatibility(squares, labels, 1).tolist() == pytest.approx([0.25, 0.64, 0])


def test_chinese_is_cut_into_words_and_a_new_text_lands_by_its_topic():
    texts = [
        "咖啡豆和滤纸",
        "咖啡豆与手冲壶",
        "滤纸、手冲壶",
        "帐篷和睡袋",
        "帐篷与登山杖",
        "睡袋、登山杖",
        "",
    ]
    taken = sparse.csr_array(np.repeat([[1] * 3 + [0] * 4, [0] * 3 + [1] * 4], 30, 0).astype("f"))
    lexicon, vectors = documents.embed(texts, taken, dimension=8, epochs=20, seed=0)
    assert {"咖啡豆", "滤纸", "帐篷", "睡袋"} <= set(lexicon.words.ids)
    coffee, camping = (taken @ vectors)[[0, -1]] @ lexicon.embed("全新睡袋送帐篷")
    assert camping > 0 > coffee
    assert not vectors[-1].any()
