"""Exports often give an order's customer, time and status on its first row only."""

from collections.abc import Iterable, Iterator
from functools import cached_property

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
                self._copy(first, cells, shared)
            elif cells[order]:
                first = cells
                if self._has_blanks(cells):
                    for place, value in self._scattered[cells[order]].items():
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

    @staticmethod
    def _copy(first: list[str], cells: list[str], places: list[int]) -> None:
        for place in places:
            if not cells[place]:
                cells[place] = first[place]

    @cached_property
    def _scattered(self) -> dict[str, dict[int, str]]:
        """What the whole file says of the orders that begin with blanks.

        They are guests' orders, or the file was sorted and an order's rows lie apart.
        """
        values: dict[str, dict[int, str]] = {}
        previous = None
        for cells in self._sheet.scan():
            if cells[self._order] != previous and self._has_blanks(cells):
                values[cells[self._order]] = {}
            previous = cells[self._order]
        begun: set[str] = set()
        for cells in self._sheet.scan():
            if (order_id := cells[self._order]) not in values:
                continue
            for place in self._shared:
                # A later row's own type, such as a refund, says nothing of the rows before it.
                own = place == self._type and order_id in begun and _is_event_type(cells[place])
                if cells[place] and not own:
                    values[order_id].setdefault(place, cells[place])
            begun.add(order_id)
        return values


def _is_event_type(text: str) -> bool:
    return text.lower() in EVENT_TYPES
