"""CSV files that people open in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

from storage.errors import InputError

WriteRow: TypeAlias = Callable[[Sequence[object]], object]

LINE_END = csv.excel.lineterminator
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running the cell as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if _NEGATIVE_NUMBER.fullmatch(cell) else "'" + cell
    return cell


def csv_line(cells: Sequence[object]) -> str:
    """Without its line end, so that a caller may join lines' parts that it has kept."""
    line = io.StringIO()
    csv.writer(line).writerow(map(as_text, cells))
    return line.getvalue().removesuffix(LINE_END)


@contextmanager
def csv_file(path: Path, header: Sequence[str]) -> Iterator[WriteRow]:
    with whole_file(path) as file:
        writer = csv.writer(file)
        writer.writerow(header)
        yield lambda row: writer.writerow(map(as_text, row))


@contextmanager
def whole_file(path: Path) -> Iterator[TextIO]:
    """The file appears only once it is whole, so a failure leaves an earlier one as it was."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} cannot be written: it must name a file in a folder that exists")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
