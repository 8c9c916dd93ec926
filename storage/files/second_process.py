"""Lets an import use a second core.

`multiprocessing` would run the caller's script again in the new process, and its pools wait
for ever if that process is killed halfway through an answer.
"""

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

T = TypeVar("T")
Result = TypeVar("Result")

_AHEAD = 3
_PIPE_BYTES = 2**20  # after each read, the thread must wait for the interpreter's lock


class SecondProcess:
    """It starts when it is first needed. If it fails, the caller's process does the rest."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None
        self._failed = False
        self._thread = ThreadPoolExecutor(1)

    def map(self, function: Callable[[T], Result], values: Iterable[T]) -> Iterator[Result]:
        """`map` for a pure function, which works a few values ahead of its caller."""
        pending: deque[tuple[T, Future[Result]]] = deque()

        def oldest() -> Result:
            value, answer = pending.popleft()
            return function(value) if answer.exception() else answer.result()

        for value in values:
            if self._process is None:
                with suppress(OSError):
                    self._process = _start()
            pending.append((value, self._thread.submit(self._ask, function, value)))
            if len(pending) > _AHEAD:
                yield oldest()
        while pending:
            yield oldest()

    def close(self) -> None:
        if self._process is not None:
            # Leaving the block closes the pipes, one of which may hold half a question.
            with suppress(OSError), self._process:
                self._process.kill()
                self._thread.shutdown(cancel_futures=True)
        self._thread.shutdown()

    def _ask(self, function: Callable[[T], Any], value: T) -> Any:
        process = self._process
        if self._failed or not (process and process.stdin and process.stdout):
            raise ChildProcessError
        self._failed = True  # an exchange that breaks off leaves the pipes out of step
        process.stdin.write(pickle.dumps((function, value)))
        process.stdin.flush()
        answer = pickle.load(process.stdout)
        self._failed = False
        return answer


def _start() -> Popen[bytes]:
    return Popen(
        [sys.executable, "-P", "-m", __name__],
        bufsize=_PIPE_BYTES,
        pipesize=_PIPE_BYTES,
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,  # an error of the function's comes again in the caller's process
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,  # Ctrl-C is the caller's to handle
    )


def _answer() -> None:
    """Ends with the parent, however that ends, since the pipes then close."""
    gc.disable()
    while True:
        function, value = pickle.load(sys.stdin.buffer)
        sys.stdout.buffer.write(pickle.dumps(function(value)))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _answer()
