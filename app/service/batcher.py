"""Work that arrives in one turn of the event loop is done together in the next."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


class Batcher(Generic[Task, Result]):
    """Nothing waits for a batch to fill, so a lone task is not held up."""

    def __init__(self, work: Callable[[list[Task]], Sequence[Result]]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[Result | None], Task] = {}

    def submit(self, task: Task) -> "asyncio.Future[Result | None]":
        """None if the batch failed. Any task may have been the cause, so try this one alone."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        self._waiting[future := loop.create_future()] = task
        return future

    def _run(self) -> None:
        batch, self._waiting = self._waiting, {}
        results: Sequence[Result | None]
        try:
            results = self._work(list(batch.values()))
        except Exception:
            results = [None] * len(batch)
        for future, result in zip(batch, results, strict=True):
            if not future.cancelled():
                future.set_result(result)
