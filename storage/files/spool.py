"""Holds a file's checked events on disk until they are stored, and returns them by visitor.

Memory then stays level, and a transaction touches few pages of the log's index. In the file's own
order, each row would rewrite a page of its own.
"""

import marshal
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from storage.database import chunks
from storage.files.event_columns import Line

_RUN_LINES = 250_000  # sorted in memory
_BLOCK_LINES = 1_000  # read back at a time from each run
_BLOCKS_IN_A_PART = 10


class _Block(NamedTuple):
    first_owner: str
    offset: int
    size: int


class _Run:
    """Lines that are sorted by visitor."""

    def __init__(self, file: IO[bytes], lines: list[Line]) -> None:
        self._file = file
        self._loaded: list[Line] = []
        # Sorting in place would free the lines in a random order, which slows what follows.
        self.blocks = deque(
            _Block(_owner(block[0]), file.tell(), file.write(marshal.dumps(block)))
            for block in chunks(sorted(lines, key=_owner), _BLOCK_LINES)
        )

    def take_before(self, bound: str | None) -> list[Line]:
        """The lines not yet taken whose owner sorts before the bound; with none, all of them."""
        loaded = self._loaded
        while self.blocks and (bound is None or self.blocks[0].first_owner < bound):
            block = self.blocks.popleft()
            self._file.seek(block.offset)
            loaded += marshal.loads(self._file.read(block.size))
        end = len(loaded) if bound is None else bisect_left(loaded, bound, key=_owner)
        self._loaded = loaded[end:]
        return loaded[:end]


class Spool:
    def __init__(self, file: IO[bytes], lines: Iterable[Line]) -> None:
        self._runs: list[_Run] = []
        self.size = 0
        for run in chunks(lines, _RUN_LINES):
            self._runs.append(_Run(file, run))
            self.size += len(run)
            run.clear()

    def parts(self) -> Iterator[list[Line]]:
        """All lines, once. A visitor's are together in one part, and in the file's order."""
        owners = sorted(block.first_owner for run in self._runs for block in run.blocks)
        for bound in (*owners[_BLOCKS_IN_A_PART::_BLOCKS_IN_A_PART], None):
            part: list[Line] = []
            for run in self._runs:
                part += run.take_before(bound)
            part.sort(key=_owner)  # this merges the runs, and is stable
            yield part


def _owner(line: Line) -> str:
    return line[0] or line[5] or ""
