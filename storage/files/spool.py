"""Holds a file's checked events on disk until they are stored, and returns them by visitor.

Memory then stays level, and a transaction touches few pages of the log's index. In the file's own
order, each row would rewrite a page of its own. This is a merge sort; for a large file, a second
process sorts and merges while the first reads and stores.
"""

import marshal
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, islice, repeat, zip_longest
from operator import add, attrgetter
from typing import IO, Any, NamedTuple

from storage.database import chunks
from storage.duplicates import keys_of
from storage.files.event_columns import Line
from storage.files.second_process import SecondProcess
from storage.records import EventRow

_RUN_LINES = 250_000  # sorted in memory
_BLOCK_LINES = 250  # read back at a time from a run
_BLOCKS_IN_A_PART = 200


class _Block(NamedTuple):
    first_owner: str
    last_owner: str
    offset: int
    size: int


class _Part(NamedTuple):
    """A range of visitors, and the blocks that hold their lines."""

    start: str
    stop: str | None
    blocks: list[bytes]


class Spool:
    def __init__(
        self, file: IO[bytes], batches: Iterable[list[Line]], second_process: SecondProcess
    ) -> None:
        self.size = 0
        self._file = file
        runs = self._packed_runs(batches)
        first = list(islice(runs, 1))
        self._map: Callable[..., Iterator[Any]] = (
            map if self.size < _RUN_LINES else second_process.map
        )
        self._runs = [
            [_Block(*owners, file.tell(), file.write(block)) for owners, block in run]
            for run in self._map(partial(_sort, _BLOCK_LINES), chain(first, runs))
        ]

    def parts(self) -> Iterator[list[EventRow]]:
        """All events. A visitor's are together in one part, and in the file's order."""
        owners = sorted(block.first_owner for run in self._runs for block in run)
        step = max(_BLOCKS_IN_A_PART, len(self._runs))  # a part reads a block of each run anyway
        starts = dict.fromkeys(owners[::step])
        parts = (
            self._read(start, stop) for start, stop in zip_longest(starts, islice(starts, 1, None))
        )
        return map(marshal.loads, self._map(_merge, parts))

    def _packed_runs(self, batches: Iterable[list[Line]]) -> Iterator[list[bytes]]:
        run, begun_at = [], 0
        for lines in batches:
            run.append(marshal.dumps(lines))
            self.size += len(lines)
            if self.size - begun_at >= _RUN_LINES:
                yield run
                run, begun_at = [], self.size
        yield run

    def _read(self, start: str, stop: str | None) -> _Part:
        blocks = []
        for run in self._runs:
            first = bisect_left(run, start, key=attrgetter("last_owner"))
            end = None if stop is None else bisect_left(run, stop, key=attrgetter("first_owner"))
            for block in run[first:end]:
                self._file.seek(block.offset)
                blocks.append(self._file.read(block.size))
        return _Part(start, stop, blocks)


def _sort(block_lines: int, run: list[bytes]) -> list[tuple[tuple[str, str], bytes]]:
    """The run in blocks, each with its first and last owner."""
    lines = _unpack(run)
    # Sorting in place would free the lines in a random order, which slows what follows.
    blocks = chunks(sorted(lines, key=_owner), block_lines)
    return [((_owner(block[0]), _owner(block[-1])), marshal.dumps(block)) for block in blocks]


def _merge(part: _Part) -> bytes:
    lines = sorted(_unpack(part.blocks), key=_owner)
    end = None if part.stop is None else bisect_left(lines, part.stop, key=_owner)
    lines = lines[bisect_left(lines, part.start, key=_owner) : end]
    return marshal.dumps(list(map(add, lines, zip(_row_keys(lines), repeat(None)))))


def _row_keys(lines: list[Line]) -> Iterable[int | None]:
    """For each line, a key made of its values and of which repeat of them it is."""
    if all(line[6] or line[7] for line in lines):  # the log goes by an order or event id
        return [None] * len(lines)
    keys = keys_of(lines)
    repeats = {key: count() for key, times in Counter(keys).items() if times > 1}
    return [key ^ next(repeats[key]) if key in repeats else key for key in keys]


def _unpack(blocks: list[bytes]) -> list[Line]:
    return list(chain.from_iterable(map(marshal.loads, blocks)))


def _owner(line: Line) -> str:
    return line[0] or line[5] or ""
