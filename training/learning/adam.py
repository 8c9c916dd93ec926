"""torch's fused Adam, without `torch.optim.Optimizer`, whose first use takes 1.5 s of imports."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, weights: list[Tensor], learning_rate: float, weight_decay: float) -> None:
        self.learning_rate, self._weight_decay = learning_rate, weight_decay
        self._states = [
            (w, torch.zeros_like(w), torch.zeros_like(w), torch.zeros((), device=w.device))
            for w in weights
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Moves the weights that have a gradient."""
        moving = [(w, w.grad, *rest) for w, *rest in self._states if w.grad is not None]
        if not moving:
            return
        weights, gradients, means, squares, steps = map(list, zip(*moving, strict=True))
        adam(
            weights,
            gradients,
            means,
            squares,
            max_exp_avg_sqs=[],
            state_steps=steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )
