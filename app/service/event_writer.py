"""Group commit: events that arrive while one transaction commits share the next."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from storage import log
from storage.database import Database
from storage.log import Appended
from storage.records import Event


class EventWriter:
    """For one event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = ThreadPoolExecutor(1, "event-writer")
        self._waiting: list[tuple[Sequence[Event], asyncio.Future[Appended]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def append(self, events: Sequence[Event]) -> Appended:
        """Returns once the events are committed."""
        receipt: asyncio.Future[Appended] = asyncio.get_running_loop().create_future()
        self._waiting.append((events, receipt))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await asyncio.shield(receipt)

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            committing = self._thread.submit(self._commit, [events for events, _ in group])
            try:
                results = await asyncio.wrap_future(committing)
            except Exception as error:
                for _, receipt in group:
                    receipt.set_exception(error)
            else:
                for (_, receipt), result in zip(group, results, strict=True):
                    receipt.set_result(result)

    def _commit(self, batches: list[Sequence[Event]]) -> list[Appended]:
        with self._database.write() as connection:
            return log.append_batches(connection, batches)
