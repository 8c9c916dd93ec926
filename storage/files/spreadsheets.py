"""CSV files that people open in a spreadsheet."""

import csv
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from storage.errors import InputError

WriteRow: TypeAlias = Callable[[Sequence[object]], object]

_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running the cell as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell if _NEGATIVE_NUMBER.fullmatch(cell) else "'" + cell
    return cell


@contextmanager
def csv_file(path: Path, header: Sequence[str]) -> Iterator[WriteRow]:
    """The file appears only once it is whole, so a failure leaves an earlier one as it was."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} cannot be written: it must name a file in a folder that exists")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            yield lambda row: writer.writerow(map(as_text, row))
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
