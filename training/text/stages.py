"""Two-stage learning: which network each step updates."""

import math
from typing import Literal, TypeAlias

Network: TypeAlias = Literal["towers", "cnn"]


def turns(batch: int, first: Network, cnn_ratio: float) -> list[Network]:
    """On the batch of this number: one for the towers, and on average `cnn_ratio` for the CNN."""
    count = math.ceil((batch + 1) * cnn_ratio) - math.ceil(batch * cnn_ratio)
    of_cnn: list[Network] = ["cnn"] * count
    return ["towers", *of_cnn] if first == "towers" else [*of_cnn, "towers"]
