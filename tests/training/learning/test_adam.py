import torch
from torch.testing import assert_close

from training.learning.adam import Adam


def test_it_moves_weights_as_torch_does_and_passes_over_unused_ones():
    ours, theirs = ([torch.ones(3, requires_grad=True) for _ in range(2)] for _ in range(2))
    optimisers = Adam(ours, 0.1, 0.01), torch.optim.Adam(theirs, 0.1, weight_decay=0.01)
    for step in range(5):
        for weights, optimiser in zip((ours, theirs), optimisers, strict=True):
            weights[0].grad = torch.tensor([1.0, -2.0, step])
            weights[1].grad = weights[0].grad.square() if step % 2 else None
            optimiser.step()
    assert_close(ours, theirs)
