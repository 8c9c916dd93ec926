"""Lays points out in the Poincaré disk, so that those that are near each other stay near.

The work is done on the hyperboloid: a row (x₀, x₁, x₂) has −x₀² + x₁² + x₂² = −1.
"""

import numpy as np

from serving.arrays import Floats, Rows

NEIGHBOURS = 10  # that `neighbours_kept` counts

_DIAMETER = 4.6  # between a point and the one furthest from it
_STEPS = 150
_ANCHORS = 3
_SIGNATURE = np.array([-1, 1, 1], np.float32)


def lay_out(distances: Floats) -> Floats:
    """A place for each row of a square table of distances. Only their order matters.

    In many dimensions all distances are much alike, and keeping them would draw a ring.
    """
    ranks = _ranks(distances)
    wanted = (_DIAMETER * np.sqrt((ranks + ranks.T) / (2 * len(ranks)))).astype(np.float32)
    places = _lift(_principal_plane(wanted))
    weights = 1 / np.maximum(wanted, 1e-3)  # Sammon's: near pairs count for more
    np.fill_diagonal(weights, 0)
    for _ in range(_STEPS):
        places = _relax(places, wanted, weights)
    return _centred(places)


def place_among(places: Floats, distances: Floats) -> Floats:
    """For each row of distances to the laid-out points, a centroid of the nearest few."""
    ranks = _ranks(distances)
    return _normalised(np.where(ranks < _ANCHORS, 1 / (1 + ranks), 0) @ places)


def to_disk(places: Floats) -> Floats:
    """(x₁, x₂) / (1 + x₀)."""
    coordinates: Floats = places[:, 1:] / (1 + places[:, :1])
    return coordinates


def neighbours_kept(distances: Floats, places: Floats) -> float:
    """The share of each point's nearest neighbours that are its nearest in the layout too."""
    before, after = (_ranks(table) <= NEIGHBOURS for table in (distances, _cosh_distances(places)))
    others = ~np.eye(len(places), dtype=bool)
    return float(after[before & others].mean()) if len(places) > 1 else 1.0


def _ranks(distances: Floats) -> Rows:
    return distances.argsort(axis=1, kind="stable").argsort(axis=1)


def _principal_plane(distances: Floats) -> Floats:
    """Classical scaling: the flat picture that the descent starts from."""
    squares = np.square(distances)
    squares = squares - squares.mean(axis=0)
    values, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    plane = (axes * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    plane = np.pad(plane, ((0, 0), (0, 2 - plane.shape[1])))
    signs = np.where(plane[0] < 0, -1, 1)  # an eigenvector's own is arbitrary
    return (plane * signs).astype(np.float32)  # type: ignore[no-any-return]


def _relax(places: Floats, wanted: Floats, weights: Floats) -> Floats:
    """A step down the stress Σ wᵢⱼ (dᵢⱼ − wantedᵢⱼ)²: half of what the others ask, on average."""
    cosh = np.maximum(_cosh_distances(places), 1 + 1e-5)
    pull = weights * (np.arccosh(cosh) - wanted) / np.sqrt(cosh * cosh - 1)
    step = pull @ places - (pull * cosh).sum(axis=1, keepdims=True) * places
    step /= np.maximum(2 * weights.sum(axis=1, keepdims=True), 1e-12)
    length = np.sqrt(np.maximum(np.vecdot(step * _SIGNATURE, step), 1e-12))[:, None]
    return _lift((np.cosh(length) * places + np.sinh(length) / length * step)[:, 1:])


def _centred(places: Floats) -> Floats:
    """The isometry that takes the centroid to the middle of the disk."""
    [centre] = _normalised(places.sum(axis=0, keepdims=True))
    along = places[:, 1:] @ centre[1:] / (1 + centre[0]) - places[:, 0]
    return _lift(places[:, 1:] + np.outer(along, centre[1:]))


def _cosh_distances(places: Floats) -> Floats:
    return -(places * _SIGNATURE) @ places.T


def _lift(plane: Floats) -> Floats:
    return np.column_stack([np.sqrt(1 + np.vecdot(plane, plane)), plane])


def _normalised(sums: Floats) -> Floats:
    places: Floats = sums / np.sqrt(-np.vecdot(sums * _SIGNATURE, sums))[:, None]
    return places
