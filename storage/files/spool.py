"""Holds a file's checked events on disk until they are stored, and returns them by visitor.

Memory then stays level, and a transaction touches few pages of the log's index. In the file's own
order, each row would rewrite a page of its own.
"""

import heapq
import marshal
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import IO

from storage.database import chunks
from storage.files.event_columns import Line

_RUN_LINES = 250_000  # sorted in memory
_BLOCK_LINES = 2_000  # read back at a time from each run


class Spool:
    def __init__(self, file: IO[bytes], lines: Iterable[Line]) -> None:
        self._file = file
        self._runs: list[list[tuple[int, int]]] = []  # each block's offset and size
        self.size = 0
        for run in chunks(lines, _RUN_LINES):
            run.sort(key=_owner)
            self._runs.append([self._write(block) for block in chunks(run, _BLOCK_LINES)])
            self.size += len(run)
            run.clear()

    def histories(self) -> Iterator[list[Line]]:
        """Each visitor's lines, in the file's order."""
        runs = (chain.from_iterable(map(self._read, blocks)) for blocks in self._runs)
        return (list(lines) for _, lines in groupby(heapq.merge(*runs, key=_owner), _owner))

    def _write(self, block: list[Line]) -> tuple[int, int]:
        return self._file.tell(), self._file.write(marshal.dumps(block))

    def _read(self, place: tuple[int, int]) -> list[Line]:
        self._file.seek(place[0])
        block: list[Line] = marshal.loads(self._file.read(place[1]))
        return block


def _owner(line: Line) -> str:
    return line[0] or line[5] or ""
