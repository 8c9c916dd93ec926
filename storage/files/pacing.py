"""Long jobs write in short transactions, and leave room for the API's writes between them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from storage.database import Database

EVENTS_AT_A_TIME = 100_000
PRODUCTS_AT_A_TIME = 2_000

_TURN_SECONDS = 0.2
_GAP_SECONDS = 0.11  # a writer that waits for SQLite's lock tries again every 0.1 s


class PacedWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn_began = self._released = time.monotonic()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if self._released - self._turn_began > _TURN_SECONDS:
            time.sleep(max(0, self._released + _GAP_SECONDS - time.monotonic()))
        if time.monotonic() - self._released >= _GAP_SECONDS:
            self._turn_began = time.monotonic()
        with self._database.write() as connection:
            yield connection
        self._released = time.monotonic()
