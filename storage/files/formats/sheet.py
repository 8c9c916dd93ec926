"""A file seen as a table of text. Nothing guesses types, which would corrupt ids such as 007."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TypeAlias

from storage.errors import InputError

MAX_LINE_LENGTH = 4_000_000
_BLOCK_LINES = 64

Row: TypeAlias = tuple[int, list[str]]  # its line, and its cells
OnBadRow: TypeAlias = Callable[[int, Sequence[str], str], None]  # line, cells, cause


class _Absent(str):
    __slots__ = ()


ABSENT = _Absent()  # an empty cell that stands for a key which a JSON object lacks


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: Callable[[OnBadRow], Iterator[Row]]  # each call reads the file from its start
    typed: bool = False  # the format has numbers of its own, so 1.234 is no thousand
    row_word: str = "line"

    def scan(self) -> Iterator[list[str]]:
        """The well-formed rows, for a look ahead."""
        return (cells for _, cells in self.rows(lambda *_: None))


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """A text file's lines, with any line end read as a line feed."""
    return chain.from_iterable(_blocks_of_lines(path, encoding))


def _blocks_of_lines(path: Path, encoding: str) -> Iterator[list[str]]:
    done = 0
    with path.open(encoding=encoding) as file:
        lines = iter(partial(file.readline, MAX_LINE_LENGTH), "")
        while True:
            block: list[str] = []
            try:
                block += islice(lines, _BLOCK_LINES)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    done += error.object.count(b"\n", 0, error.start)
                raise InputError(
                    f"{path}, line {done + len(block) + 1}: the text is not {encoding}; name the "
                    "file's encoding, as in --encoding cp1252 or --encoding utf-16"
                ) from None
            if not block:
                return
            if MAX_LINE_LENGTH in (lengths := list(map(len, block))):
                raise InputError(
                    f"{path}, line {done + lengths.index(MAX_LINE_LENGTH) + 1}: a line must have "
                    f"fewer than {MAX_LINE_LENGTH:,} characters"
                )
            yield list(map(str.removeprefix, block, repeat("\ufeff")))  # joined files repeat it
            done += len(block)
