"""The rows of an interactions file, as checked events."""

from collections.abc import Iterator, Sequence

from storage.files.event_columns import EventReader, Line
from storage.files.formats.sheet import Row
from storage.files.options import ImportOptions
from storage.files.orders import OrderFields
from storage.files.rejects import Reject
from storage.files.sources import Source

_ROWS_AT_A_TIME = 250  # few enough to stay in the processor's cache


def read_events(source: Source, options: ImportOptions, reject: Reject) -> Iterator[list[Line]]:
    """The file's events, some at a time."""
    on_bad_row = source.on_bad_row(reject)
    reader = EventReader(source, options)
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

    rows = OrderFields(source).fill if "order_id" in source.places else source.sheet.rows
    for row in rows(on_malformed_row):
        waiting.append(row)
        if len(waiting) + len(lines) >= _ROWS_AT_A_TIME:
            read_waiting()
            yield lines
            lines = []
    read_waiting()
    yield lines
    reader.users.refuse_giant_user(source, options.real_users)
