"""Exports often give an order's customer, time and status on its first row only."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from storage.files.formats.sheet import OnBadRow, Row
from storage.files.sources import Source
from storage.records import EVENT_TYPES


class OrderFields:
    """Fills in the blanks of an order's rows from the row that has the values."""

    def __init__(self, source: Source) -> None:
        places = source.places
        self._sheet = source.sheet
        self._order = places["order_id"]
        self._type, self._user = places.get("type"), places.get("user_id")
        self._malformed: dict[str, int] = {}  # a line for each cell, since any may be the order id
        self._essential = [places[n] for n in ("user_id", "timestamp", "type") if n in places]
        optional = [places[n] for n in ("session_id", "cancelled_at") if n in places]
        self._shared = self._essential + optional

    def fill(self, on_bad_row: OnBadRow) -> Iterator[Row]:
        """The file's rows, less the malformed ones and those that depend on them."""
        order = self._order
        first: list[str] = []
        malformed_above = 0

        def on_malformed_row(line: int, cells: Sequence[str], cause: str) -> None:
            nonlocal malformed_above
            malformed_above = line
            on_bad_row(line, cells, cause)

        for row in self._sheet.rows(on_malformed_row):
            cells, needs = row[1], 0
            if malformed_above and not cells[order] and self._continues(first, cells):
                needs = malformed_above
            elif first and self._continues(first, cells):
                cells[order] = first[order]
                self._inherit(cells, ((place, first[place]) for place in self._shared))
            elif cells[order]:
                if self._has_blanks(cells):
                    self._inherit(cells, self._given_elsewhere.get(cells[order], {}).items())
                    needs = self._has_blanks(cells) and self._malformed.get(cells[order], 0)
                first = [] if needs else cells
            else:
                first = []
            if needs:
                word = self._sheet.row_word
                on_bad_row(*row, f"its order's fields may be on {word} {needs}, which is malformed")
            else:
                malformed_above = 0
                yield row

    def _inherit(self, cells: list[str], values: Iterable[tuple[int, str]]) -> None:
        # A row that names its customer stands alone, so another row's refund is not its own.
        stands_alone = self._user is not None and cells[self._user]
        for place, value in values:
            if not cells[place] and not (
                stands_alone and place == self._type and _is_event_type(value)
            ):
                cells[place] = value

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
        scan = (cells for _, cells in self._sheet.rows(self._note_malformed))
        for order_id, rows in groupby(scan, itemgetter(self._order)):
            first = next(rows)
            mentions.append(hash(order_id))
            if order_id and self._has_blanks(first):
                incomplete.append(hash(order_id))
                if any(cells[at] and not first[at] for cells in rows for at in self._essential):
                    mentions.append(hash(order_id))
        hashes, counts = np.unique(mentions, return_counts=True)
        return set(np.intersect1d(hashes[counts > 1], incomplete).tolist())

    def _note_malformed(self, line: int, cells: Sequence[str], _cause: str) -> None:
        pieces = (piece.strip('" ') for cell in cells for piece in re.split("[,;|]", cell))
        self._malformed |= dict.fromkeys((*cells, *pieces), line)


def _is_event_type(text: str) -> bool:
    return text.lower() in EVENT_TYPES
