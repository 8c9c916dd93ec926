"""TSN's networks, and its two losses."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from serving.arrays import Floats

_FIRST_WEIGHTS = 0.15  # their spread, for an input of length 1
_OUTPUT_BIAS = 0.3
_FIRST_GATES = 0.2  # their spread around 1
_SOFTNESS = 0.02  # of the clamp on the cosine


class Tower(nn.Module):
    """Fully connected layers, with ReLU between them."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))

    def forward(self, documents: Tensor) -> Tensor:
        first, *others = self.layers
        values: Tensor = first(documents)
        for layer in others:
            values = layer(values.relu())
        return values

    def export(self) -> list[Floats]:
        """Each layer as one matrix, with the bias as its last row."""
        pairs = (layer.parameters() for layer in self.layers)
        return [torch.vstack([weight.T, bias]).cpu().numpy() for weight, bias in pairs]


@torch.no_grad()
def twin_towers(widths: list[int]) -> tuple[Tower, Tower]:
    """They start alike, so like texts match from the first step.

    Their output biases are at right angles. That leaves cosines near 0, and gives a gate something
    to multiply that is the same for every node.
    """
    left = Tower(widths)
    first_weights, *_, left_bias = left.parameters()
    first_weights.normal_(std=_FIRST_WEIGHTS)
    left_bias.fill_(_OUTPUT_BIAS)
    right = copy.deepcopy(left)
    *_, right_bias = right.parameters()
    right_bias[::2] *= -1
    return left, right


class SubgraphReader(nn.Module):
    """§2.4.3, on 32×32 matrices: conv 6@5×5, pool, conv 16@5×5, pool, conv 120, fully connected."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.c1, self.c3 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.c5 = nn.Linear(16 * 5 * 5, 120)  # a 5×5 kernel covers its whole input
        self.f6 = nn.Linear(120, outputs, bias=False)
        # Without it, the outputs of all nodes drift off together and drown out the towers.
        self.norm = nn.BatchNorm1d(outputs, momentum=0.02)
        nn.init.constant_(self.norm.weight, _FIRST_GATES)

    def forward(self, subgraphs: Tensor) -> Tensor:
        maps = convolve_and_pool(self.c1, subgraphs.unsqueeze(1)).relu()
        maps = convolve_and_pool(self.c3, maps).relu()
        outputs: Tensor = self.norm(self.f6(self.c5(maps.flatten(1)).relu()))
        return outputs


def convolve_and_pool(layer: nn.Conv2d, maps: Tensor) -> Tensor:
    """A convolution and a 2×2 mean. Pooling the kernel gives the same for half of the work."""
    kernel = functional.avg_pool2d(layer.weight, 2, stride=1, padding=1)
    return functional.conv2d(maps, kernel, layer.bias, stride=2)


def cross_entropy(cosines: Tensor, labels: Tensor | float) -> Tensor:
    """Of the cosine, clamped above 0. The clamp is soft, so a pair below it still learns."""
    chances = functional.softplus(cosines, beta=1 / _SOFTNESS).clamp(max=1 - 1e-4)
    return -(labels * chances.log() + (1 - labels) * (-chances).log1p())


def compatibility(square_distances: Tensor, labels: Tensor | float, margin: float) -> Tensor:
    """Eq. 9, as the contrastive loss: y·d² + (1 − y)·max(0, margin − d)²."""
    shortfall = (margin - square_distances.clamp(min=1e-8).sqrt()).relu()
    return labels * square_distances + (1 - labels) * shortfall.square()
