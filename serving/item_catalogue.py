"""The items that can be recommended, arranged for the same filters as bundles."""

from collections.abc import Iterable, Sequence

import numpy as np

from serving.arrays import Rows
from serving.catalogue import Bundle, Catalogue


class ItemCatalogue(Catalogue):
    """Each entry is an item. Its number holds only within this process."""

    def describe(self, revision: int, items: Sequence[Bundle]) -> None:
        """Take in the items that changed up to `revision`, whatever numbers they carry."""
        numbers = self.numbers([item.id for item in items]).tolist()
        numbered = (item._replace(number=n) for item, n in zip(items, numbers, strict=True))
        self.update(revision, numbered, {})

    def numbers(self, ids: Iterable[str]) -> Rows:
        """An item that the shop has not described is added, as one on offer."""
        ids = list(ids)
        if new := dict.fromkeys(id_ for id_ in ids if id_ not in self.ids.rows):
            added = (Bundle(number, id_) for number, id_ in enumerate(new, len(self)))
            self.update(self.revision, added, {})
        return np.array(self.ids.known_rows(ids), np.intp)
