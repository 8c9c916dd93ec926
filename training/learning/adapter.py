"""CALBRec's composition-aware long-tail adapter."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Adapter(nn.Module):
    """Bends one layer's pattern t, which all bundles share, to each bundle."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.pattern = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, dimension)))
        # W₁ and W₂, each with γ's matrix above β's.
        self.from_bundle, self.from_items = (
            nn.Parameter(nn.init.xavier_normal_(torch.empty(2 * dimension, dimension)))
            for _ in range(2)
        )

    def forward(self, bundles: Tensor, item_sums: Tensor) -> Tensor:
        """t_b = (γ_b + 1) ⊙ t + β_b, where γ_b and β_b are LeakyReLU(W₁·h_b + W₂·Σ a_i)."""
        mixed = bundles @ self.from_bundle.T + item_sums @ self.from_items.T
        gamma, beta = functional.leaky_relu(mixed).chunk(2, dim=-1)
        return (gamma + 1) * self.pattern + beta
