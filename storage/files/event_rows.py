"""The rows of an interactions file, as checked events."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from operator import itemgetter
from typing import Literal, TypeAlias

from storage.files.cells.amounts import amount_reader
from storage.files.cells.dates import instant_reader
from storage.files.cells.words import TAKEN_BACK, Words
from storage.files.columns import TARGETS
from storage.files.guests import guest_session, refuse_giant_user
from storage.files.options import ImportOptions
from storage.files.orders import OrderFields
from storage.files.rejects import Reject
from storage.files.sources import Source
from storage.records import EventType, Kind
from storage.values import parse_id

# The fields of `Event` up to `request_id`, as a plain tuple, which is quick to make and to spool.
Line: TypeAlias = tuple[
    str | None,
    Kind | Literal["product"],
    str,
    EventType,
    int | None,
    str | None,
    str | None,
    str | None,
    str | None,
]

_IDS = ("user_id", "session_id", "order_id", "event_id", "request_id", *TARGETS)
_DETAILS = ("type", "timestamp", "quantity", "cancelled_at")


def read_lines(source: Source, options: ImportOptions, reject: Reject) -> Iterator[Line]:
    on_bad_row = source.on_bad_row(reject)
    rows = source.sheet.rows(on_bad_row)
    if "order_id" in source.places:
        rows = OrderFields(source).fill(rows)
    reader = _RowReader(source, options)
    for number, cells in rows:
        try:
            yield from reader.read(cells)
        except ValueError as error:
            on_bad_row(number, cells, str(error))
    refuse_giant_user(source.sheet.path, reader.rows_by_user, options.real_users)


class _RowReader:
    def __init__(self, source: Source, options: ImportOptions) -> None:
        self.rows_by_user: Counter[str] = Counter()
        self._source = source
        self._summary = source.summary
        self._guest_ids = set(options.guest_ids)
        # A column that the file lacks is read from an empty cell, added at the end of each row.
        place = source.places.get
        self._ids = itemgetter(*(place(name, -1) for name in _IDS))
        self._details = itemgetter(*(place(n, -1) for n in _DETAILS))
        self._instant = instant_reader(partial(source.column, "timestamp"), options)
        self._types = cache(partial(source.read, "type", Words(options.values).event_types))
        quantity = amount_reader(partial(source.column, "quantity"), options.decimal)
        self._quantity = cache(partial(source.read, "quantity", quantity))

    def read(self, cells: list[str]) -> list[Line]:
        cells = [*cells, ""]
        ids = self._ids(cells)
        self._check_ids(ids)
        user, session, order, event_id, request_id, bundle, item, product = ids
        status, time, quantity, cancelled_at = self._details(cells)
        target = bundle or item or product
        if not target or len(target) != len(bundle) + len(item) + len(product):
            raise ValueError(self._explain_targets(target))
        kind: Kind | Literal["product"] = "bundle" if bundle else "item" if item else "product"
        instant = self._source.read("timestamp", self._instant, time) if time else None
        types = self._types(status)
        if "purchase" in types:
            count = self._quantity(quantity) if quantity else 1
            if count < 0:
                types = ("refund",)
            elif count == 0 or cancelled_at:
                types = TAKEN_BACK

        if user and user not in self._guest_ids:
            self.rows_by_user[user] += 1
        else:
            if not (user or session or order):
                raise ValueError("the row has no user_id, session_id or order_id")
            user, session = None, session or guest_session(order, target, instant)
            self._summary.guest_rows += 1
        self._summary.rows += 1
        if not types:
            self._summary.skipped += 1
        lines: list[Line] = []
        for type_ in types:
            lines.append(
                (
                    user,
                    kind,
                    target,
                    type_,
                    instant,
                    session or None,
                    order or None,
                    event_id or None,
                    request_id or None,
                )
            )
            event_id = event_id and f"{event_id}:refund"  # the row's second event is its refund
        return lines

    def _check_ids(self, ids: tuple[str, ...]) -> None:
        try:
            parse_id("".join(ids))  # if they pass together, each does
        except ValueError:
            for name, text in zip(_IDS, ids, strict=True):
                if text:
                    self._source.read(name, parse_id, text)

    def _explain_targets(self, target: str) -> str:
        columns = [theirs for ours, theirs in self._summary.columns.items() if ours in TARGETS]
        if not target:
            return f"the row has no {' or '.join(columns)}"
        return (
            f"the row must have only one of {' and '.join(columns)}; "
            "leave a column out as in --column item_id="
        )
