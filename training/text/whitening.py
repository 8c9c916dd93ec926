"""Turns and scales vectors so that they vary equally in all directions."""

import numpy as np

from serving.arrays import Floats

_FLOOR = 1e-3  # of the strongest direction's variance; anything weaker is noise


def whitening(vectors: Floats) -> tuple[Floats, Floats]:
    """(vectors − centre) @ axes has a length of about 1. The first axes varied most."""
    centre = vectors.mean(axis=0)
    variances, axes = np.linalg.eigh((vectors - centre).T @ (vectors - centre) / len(vectors))
    floored = variances.clip(0) + _FLOOR * variances.max() + 1e-12
    return centre, (axes / np.sqrt(len(centre) * floored))[:, ::-1].copy()
