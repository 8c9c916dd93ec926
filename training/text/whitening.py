"""Turns and scales vectors so that they vary about equally in all directions."""

import numpy as np

from serving.arrays import Floats

_FLOOR = 0.2  # of the mean variance, added to each direction's so that noise is not blown up


def whitening(vectors: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """A centre and axes, for (vectors − centre) @ axes. The first axes varied most."""
    covariance = np.cov(vectors.T, aweights=weights, bias=True)
    variances, axes = np.linalg.eigh(covariance)
    scaled = axes / np.sqrt(variances.clip(0) + _FLOOR * variances.mean() + 1e-12)
    centre = np.average(vectors, 0, weights)
    return centre.astype(np.float32), scaled[:, ::-1].astype(np.float32)
