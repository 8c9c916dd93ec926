"""Array types, and the one selection routine that all ranking uses."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Rows: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def top(scores: Floats, k: int) -> Rows:
    """Where the k highest scores are, best first. Ties go to the lower index; −∞ never counts."""
    if k < len(scores):
        parted = scores.copy()
        parted.partition(-k)
        [rows] = (scores >= parted[-k] if parted[-k] > -np.inf else scores > -np.inf).nonzero()
    else:
        rows = np.flatnonzero(scores > -np.inf)
    return rows[(-scores[rows]).argsort(kind="stable")[:k]]


def unit(vectors: Floats) -> Floats:
    """Each vector at length 1; a zero vector stays zero."""
    if vectors.ndim == 1:  # several times quicker, and every request does it
        return vectors / max(math.sqrt(vectors.dot(vectors)), 1e-12)
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled
