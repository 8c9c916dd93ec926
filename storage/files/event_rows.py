"""The rows of an interactions file, as checked events."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Literal, TypeAlias

from storage.files.cells.amounts import amount_reader
from storage.files.cells.dates import Instants
from storage.files.cells.words import TAKEN_BACK, Words
from storage.files.columns import TARGETS
from storage.files.formats.sheet import Row
from storage.files.guests import guest_session, refuse_giant_user
from storage.files.options import ImportOptions
from storage.files.orders import OrderFields
from storage.files.rejects import Reject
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
_ROWS_AT_A_TIME = 1000


def read_events(source: Source, options: ImportOptions, reject: Reject) -> Iterator[list[Line]]:
    """The file's events, some at a time."""
    on_bad_row = source.on_bad_row(reject)
    reader = _Reader(source, options)
    waiting: list[Row] = []
    lines: list[Line] = []

    def read_waiting() -> None:
        try:
            lines.extend(reader.read([cells for _, cells in waiting]) if waiting else ())
        except ValueError:  # find out which rows are at fault
            for number, cells in waiting:
                try:
                    lines.extend(reader.read([cells]))
                except ValueError as error:
                    on_bad_row(number, cells, str(error))
        waiting.clear()

    def on_malformed_row(number: int, cells: Sequence[str], cause: str) -> None:
        read_waiting()  # faults are reported in the file's order
        on_bad_row(number, cells, cause)

    rows = source.sheet.rows(on_malformed_row)
    for row in OrderFields(source).fill(rows) if "order_id" in source.places else rows:
        waiting.append(row)
        if len(waiting) + len(lines) >= _ROWS_AT_A_TIME:
            read_waiting()
            yield lines
            lines = []
    read_waiting()
    yield lines
    refuse_giant_user(source.sheet.path, reader.rows_by_user, options.real_users)


class _Reader:
    """Works on many rows at once, column by column, which is several times quicker."""

    def __init__(self, source: Source, options: ImportOptions) -> None:
        self.rows_by_user: Counter[str] = Counter()
        self._source = source
        self._no_user = {"", *options.guest_ids}
        self._instants = Instants(partial(source.column, "timestamp"), options)
        self._event_types = cache(partial(source.read, "type", Words(options.values).event_types))
        quantity = amount_reader(partial(source.column, "quantity"), options.decimal)
        self._quantity = cache(partial(source.read, "quantity", quantity))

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
        sessions, orders, event_ids, request_ids = (
            [id_ or None for id_ in columns[name]] for name in _OPTIONAL_IDS
        )
        guests = [row for row, user in enumerate(users) if user is None]
        for row in guests:
            if not (columns["user_id"][row] or sessions[row] or orders[row]):
                raise ValueError("the row has no user_id, session_id or order_id")
            sessions[row] = sessions[row] or guest_session(orders[row], targets[row], instants[row])

        self.rows_by_user.update(filter(None, users))
        source.summary.rows += len(rows)
        source.summary.guest_rows += len(guests)
        source.summary.skipped += types.count(())
        rest = zip(instants, sessions, orders, event_ids, request_ids, strict=True)
        return [
            (user, kind, target, type_, instant, session, order, event_id, request_id)
            for user, kind, target, its_types, (instant, session, order, id_, request_id) in zip(
                users, kinds, targets, types, rest, strict=True
            )
            for type_ in its_types
            # A row's second event is its refund, which needs an id of its own.
            for event_id in [id_ and (id_ if type_ == its_types[0] else f"{id_}:refund")]
        ]

    def _targets(self, columns: _Columns) -> tuple[list[_Kind], Sequence[str]]:
        names = [name for name in TARGETS if name in self._source.places]
        theirs = [self._source.summary.columns[name] for name in names]
        filled = [name for name in names if any(columns[name])]
        if len(filled) == 1 and all(column := columns[filled[0]]):
            return [_KINDS[filled[0]]] * len(column), column
        kinds: list[_Kind] = []
        targets: list[str] = []
        for cells in zip(*(columns[name] for name in names), strict=True):
            if not any(cells):
                raise ValueError(f"the row has no {' or '.join(theirs)}")
            if cells.count("") < len(cells) - 1:
                raise ValueError(
                    f"the row must have only one of {' and '.join(theirs)}; "
                    "leave a column out as in --column item_id="
                )
            targets.append(max(cells))
            kinds.append(_KINDS[names[cells.index(targets[-1])]])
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
        count = self._quantity(quantity) if quantity else 1
        return ("refund",) if count < 0 else TAKEN_BACK if count == 0 or cancelled_at else types


def _check_ids(ids: Sequence[str]) -> None:
    if any(ids):
        parse_id(max(ids, key=len))
        check_text("".join(ids))
