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
        self._waiting: dict[asyncio.Future[Result], Task] = {}

    def submit(self, task: Task) -> "asyncio.Future[Result]":
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._take_waiting)
        self._waiting[future := loop.create_future()] = task
        return future

    def _take_waiting(self) -> None:
        batch, self._waiting = self._waiting, {}
        self._run({future: task for future, task in batch.items() if not future.cancelled()})

    def _run(self, batch: "dict[asyncio.Future[Result], Task]") -> None:
        try:
            results = self._work(list(batch.values()))
        except Exception as error:
            for future, task in batch.items():
                if len(batch) == 1:
                    future.set_exception(error)
                else:  # only the task that is the cause should fail
                    self._run({future: task})
        else:
            for future, result in zip(batch, results, strict=True):
                future.set_result(result)
