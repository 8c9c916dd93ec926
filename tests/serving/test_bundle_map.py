"""The projection into the Poincaré disk."""

from dataclasses import replace

import numpy as np
import pytest

from serving import disk
from serving.bundle_map import MAX_BUNDLES, BundleMap
from serving.metrics import Euclidean, Hyperbolic, InnerProduct
from tests.serving.synthetic import synthetic

GROUPS = 6


def clustered(metric, size):
    """A snapshot whose bundle n is in the cluster n % GROUPS, and more popular as n rises."""
    snapshot, random = synthetic(size)[0], np.random.default_rng(0)
    centres = np.eye(8)[np.arange(size) % GROUPS]
    vectors = (centres + random.normal(0, 0.05, centres.shape)).astype(np.float32)
    views = [replace(view, metric=metric, vectors=vectors) for view in snapshot.views]
    return replace(snapshot, views=views, popularity=np.arange(size, dtype=float))


def nearest(coordinates, point):
    """By the disk's own distance, which rises with this quantity."""
    gaps = np.square(coordinates - point).sum(axis=1) / (1 - np.square(coordinates).sum(axis=1))
    return gaps.argsort()


@pytest.mark.parametrize("metric", [Hyperbolic(1), Euclidean(), InnerProduct()])
def test_clusters_stay_together_and_a_user_lands_in_theirs(metric):
    drawn = BundleMap(clustered(metric, 90))
    groups, coordinates = drawn.rows % GROUPS, drawn.coordinates
    assert np.linalg.norm(coordinates, axis=1).max() < 0.95
    beside = [groups[nearest(coordinates, point)[1]] for point in coordinates]
    assert np.mean(beside == groups) > 0.8  # a sixth by chance
    for group, centre in enumerate(np.eye(8, dtype=np.float32)[:GROUPS]):
        user = drawn.locate_user([metric.query(centre)] * 2)
        assert groups[nearest(coordinates, user)[0]] == group
        assert np.allclose(drawn.locate_bundles([centre[None]] * 2), user)


def test_a_large_catalogue_is_drawn_by_its_most_popular_bundles():
    drawn = BundleMap(clustered(Hyperbolic(1), 1000))
    assert set(drawn.rows) == set(range(1000 - MAX_BUNDLES, 1000))


@pytest.mark.parametrize("size", [1, 2, 3, 30])
def test_identical_points_stay_finite_and_inside(size):
    coordinates = disk.to_disk(disk.lay_out(np.zeros((size, size), np.float32)))
    assert coordinates.shape == (size, 2)
    assert (np.linalg.norm(coordinates, axis=1) < 1).all()


def test_the_share_of_neighbours_kept_tells_a_faithful_picture_from_noise():
    random = np.random.default_rng(0)
    flat, noise = random.random((100, 2)), random.random((100, 100))
    faithful = np.linalg.norm(flat[:, None] - flat, axis=-1)
    noise = (noise + noise.T) * (1 - np.eye(100))
    assert disk.neighbours_kept(faithful, disk.lay_out(faithful)) > 0.6
    assert disk.neighbours_kept(noise, disk.lay_out(noise)) < 0.4
