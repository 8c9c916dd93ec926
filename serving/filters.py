"""Which bundles a request may be answered with."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from serving.arrays import Mask
from serving.catalogue import Catalogue


class Filters(NamedTuple):
    """A bundle must pass all of these."""

    exclude: Sequence[str] = ()
    tags: Sequence[str] = ()
    contains: Sequence[str] = ()
    max_price: float | None = None  # a bundle with no price does not pass

    def allowed(self, catalogue: Catalogue) -> Mask:
        mask = catalogue.eligible.copy()
        required = [catalogue.by_tag[tag] for tag in set(self.tags)]
        required += [catalogue.by_item[item] for item in set(self.contains)]
        for rows in required:
            passing = rows[mask[rows]]
            mask = np.zeros_like(mask)
            mask[passing] = True
        if self.max_price is not None:
            mask &= catalogue.prices <= self.max_price
        return without(mask, catalogue, self.exclude)


def without(mask: Mask, catalogue: Catalogue, ids: Iterable[str]) -> Mask:
    """Switch these bundles off, in place."""
    if rows := catalogue.ids.known_rows(ids):
        mask[rows] = False
    return mask
