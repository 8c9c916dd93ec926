"""How much of a set of items each bundle holds, from the catalogue alone."""

import math
from collections.abc import Mapping

import numpy as np

from serving.arrays import Floats
from serving.catalogue import Catalogue


def item_shares(catalogue: Catalogue, items: Mapping[str, float]) -> dict[str, float]:
    """The items that are in some bundle, rare ones weighing more, as a vector of length 1."""
    weights = {
        item: weight * math.log1p(len(catalogue) / holders)
        for item, weight in items.items()
        if (holders := len(catalogue.by_item[item]))
    }
    length = math.hypot(*weights.values())
    return {item: weight / length for item, weight in weights.items()}


def overlap(catalogue: Catalogue, shares: Mapping[str, float], size_power: float = 0.5) -> Floats:
    """For every bundle, the sum of the shares that it holds, over its size to a power.

    With the default power, this is the cosine between the items and the bundle.
    """
    total = np.zeros(len(catalogue), np.float32)
    if shares:
        postings = [catalogue.by_item[item] for item in shares]
        rows = np.concatenate(postings)
        values = np.repeat(np.fromiter(shares.values(), np.float32), [len(p) for p in postings])
        np.add.at(total, rows, values / catalogue.sizes[rows] ** size_power)
    return total
