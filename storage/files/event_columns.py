"""What the columns of an interactions file mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import compress
from operator import add, itemgetter
from typing import Literal, TypeAlias

from storage.files.cells import amounts
from storage.files.cells.dates import Instants
from storage.files.cells.words import TAKEN_BACK, Words
from storage.files.columns import TARGETS
from storage.files.guests import UserTally, guest_session
from storage.files.options import ImportOptions
from storage.files.sources import Source
from storage.records import EventType, Kind
from storage.values import check_text, parse_id

_Kind: TypeAlias = Kind | Literal["product"]
# The fields of `Event` up to `request_id`, as a plain tuple, which is quick to make and to spool.
Line: TypeAlias = tuple[
    str | None,
    _Kind,
    str,
    EventType,
    int | None,
    str | None,
    str | None,
    str | None,
    str | None,
]

_Columns: TypeAlias = dict[str, Sequence[str]]

_OPTIONAL_IDS = ("session_id", "order_id", "event_id", "request_id")
_IDS = ("user_id", *TARGETS, *_OPTIONAL_IDS)
_KINDS: dict[str, _Kind] = {"bundle_id": "bundle", "item_id": "item", "product_id": "product"}


class EventReader:
    """Works on many rows at once, column by column, which is quicker than row by row."""

    def __init__(self, source: Source, options: ImportOptions) -> None:
        self.users = UserTally()
        self._source = source
        self._no_user = {"", *options.guest_ids}
        self._instants = Instants(partial(source.column, "timestamp"), options)
        self._event_types = cache(partial(source.read, "type", Words(options.values).event_types))
        self._sign = cache(partial(source.read, "quantity", amounts.sign))

    def read(self, rows: list[list[str]]) -> list[Line]:
        """Raise ValueError, and count nothing, if any of the rows is bad."""
        source, blank = self._source, [""] * len(rows)
        columns: _Columns = defaultdict(lambda: blank)
        for name, place in source.places.items():
            columns[name] = list(map(itemgetter(place), rows))
            if name in _IDS:
                source.read(name, _check_ids, columns[name])
        kinds, targets = self._targets(columns)
        instants = source.read("timestamp", self._instants.read_all, columns["timestamp"])
        types = self._types(columns)
        users = [None if user in self._no_user else user for user in columns["user_id"]]
        sessions, orders, event_ids, request_ids = (_or_none(columns[n]) for n in _OPTIONAL_IDS)
        guests = [row for row, user in enumerate(users) if user is None] if None in users else []
        for row in guests:
            if not (columns["user_id"][row] or sessions[row] or orders[row]):
                raise ValueError("the row has no user_id, session_id or order_id")
            sessions[row] = sessions[row] or guest_session(orders[row], targets[row], instants[row])

        self.users.add(filter(None, users))
        source.summary.rows += len(rows)
        source.summary.guest_rows += len(guests)
        source.summary.skipped += types.count(())
        first_types = [its_types[0] if its_types else "purchase" for its_types in types]
        ids = sessions, orders, event_ids, request_ids
        lines = list(zip(users, kinds, targets, first_types, instants, *ids, strict=True))
        return lines if set(map(len, types)) == {1} else list(_one_for_each_type(lines, types))

    def _targets(self, columns: _Columns) -> tuple[list[_Kind], Sequence[str]]:
        names = [name for name in TARGETS if name in self._source.places]
        theirs = [self._source.summary.columns[name] for name in names]
        first, *others = names
        targets, kinds = columns[first], [_KINDS[first]] * len(columns[first])
        for name in filter(lambda name: any(columns[name]), others):
            cells, kind = columns[name], _KINDS[name]
            if any(compress(targets, cells)):
                raise ValueError(
                    f"the row must have only one of {' and '.join(theirs)}; "
                    "leave a column out as in --column item_id="
                )
            targets = list(map(add, targets, cells))
            kinds = [kind if cell else other for cell, other in zip(cells, kinds, strict=True)]
        if not all(targets):
            raise ValueError(f"the row has no {' or '.join(theirs)}")
        return kinds, targets

    def _types(self, columns: _Columns) -> list[tuple[EventType, ...]]:
        types = list(map(self._event_types, columns["type"]))
        if not (any(columns["quantity"]) or any(columns["cancelled_at"])):
            return types
        return list(map(self._corrected, types, columns["quantity"], columns["cancelled_at"]))

    def _corrected(
        self, types: tuple[EventType, ...], quantity: str, cancelled_at: str
    ) -> tuple[EventType, ...]:
        if "purchase" not in types:
            return types
        count = self._sign(quantity) if quantity else 1
        return ("refund",) if count < 0 else TAKEN_BACK if count == 0 or cancelled_at else types


def _or_none(ids: Sequence[str]) -> list[str | None]:
    return [id_ or None for id_ in ids] if any(ids) else [None] * len(ids)


def _one_for_each_type(lines: list[Line], types: list[tuple[EventType, ...]]) -> Iterator[Line]:
    for line, its_types in zip(lines, types, strict=True):
        if its_types:
            yield line
        if len(its_types) > 1:
            # A row's second event is its refund, which needs an id of its own.
            user, kind, target, _, instant, session, order, event_id, request_id = line
            event_id = event_id and f"{event_id}:refund"
            yield user, kind, target, its_types[1], instant, session, order, event_id, request_id


def _check_ids(ids: Sequence[str]) -> None:
    if any(ids):
        parse_id(max(ids, key=len))
        check_text("".join(ids))
