"""Exports often give an order's customer, time and status on its first row only."""

from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from storage.files.formats.sheet import Row
from storage.files.sources import Source
from storage.records import EVENT_TYPES


class OrderFields:
    """Fills in the blanks of an order's rows from the row that has the values."""

    def __init__(self, source: Source) -> None:
        places = source.places
        self._sheet = source.sheet
        self._order = places["order_id"]
        self._type = places.get("type")
        self._essential = [places[n] for n in ("user_id", "timestamp", "type") if n in places]
        optional = [places[n] for n in ("session_id", "cancelled_at") if n in places]
        self._shared = self._essential + optional

    def fill(self, rows: Iterable[Row]) -> Iterator[Row]:
        order, shared = self._order, self._shared
        first: list[str] = []
        for row in rows:
            cells = row[1]
            if first and self._continues(first, cells):
                cells[order] = first[order]
                for place in shared:
                    cells[place] = cells[place] or first[place]
            elif cells[order]:
                first = cells
                if self._has_blanks(cells):
                    for place, value in self._given_elsewhere.get(cells[order], {}).items():
                        cells[place] = cells[place] or value
            else:
                first = []
            yield row

    def _continues(self, first: list[str], cells: list[str]) -> bool:
        if order_id := cells[self._order]:
            return order_id == first[self._order]
        return not any(cells[place] for place in self._shared)

    def _has_blanks(self, cells: list[str]) -> bool:
        return not all(map(cells.__getitem__, self._essential))

    @cached_property
    def _given_elsewhere(self) -> dict[str, dict[int, str]]:
        """The values of the orders whose rows are out of order, as in a file that was sorted."""
        shuffled = self._shuffled_orders()
        values: dict[str, dict[int, str]] = {}
        for cells in self._sheet.scan() if shuffled else ():
            if hash(order_id := cells[self._order]) not in shuffled:
                continue
            begun = order_id in values
            known = values.setdefault(order_id, {})
            for place in self._shared:
                # A later row's own type, such as a refund, says nothing of the rows before it.
                own = begun and place == self._type and _is_event_type(cells[place])
                if cells[place] and not own:
                    known.setdefault(place, cells[place])
        return values

    def _shuffled_orders(self) -> set[int]:
        """The orders that begin with blanks and say more elsewhere; hashed, to spare memory."""
        mentions, incomplete = array("q"), array("q")
        for order_id, rows in groupby(self._sheet.scan(), itemgetter(self._order)):
            first = next(rows)
            mentions.append(hash(order_id))
            if order_id and self._has_blanks(first):
                incomplete.append(hash(order_id))
                if any(cells[at] and not first[at] for cells in rows for at in self._essential):
                    mentions.append(hash(order_id))
        hashes, counts = np.unique(mentions, return_counts=True)
        return set(np.intersect1d(hashes[counts > 1], incomplete).tolist())


def _is_event_type(text: str) -> bool:
    return text.lower() in EVENT_TYPES
