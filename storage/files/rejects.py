"""What becomes of a bad row: it stops the import, unless a file collects such rows."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from storage.errors import InputError
from storage.files.formats.sheet import Sheet
from storage.files.spreadsheets import as_text

Reject: TypeAlias = Callable[[Sheet, int, Sequence[str], str], None]  # line, cells, cause

_HEADER = ("file", "line", "cause", "row")


@contextmanager
def open_rejects(path: Path | None) -> Iterator[Reject]:
    if path is None:
        yield _stop
        return
    if path.is_file() and path.stat().st_size:
        with path.open(encoding="utf-8-sig", errors="replace") as earlier:
            if earlier.readline(100).strip() != ",".join(_HEADER):
                raise InputError(f"--rejects {path} would overwrite that file; name a new one")
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        yield lambda sheet, line, cells, cause: writer.writerow(
            map(as_text, [str(sheet.path), str(line), cause, *cells])
        )


def _stop(sheet: Sheet, line: int, _cells: Sequence[str], cause: str) -> None:
    raise InputError(
        f"{sheet.path}, {sheet.row_word} {line}: {cause}. "
        "Nothing was stored; --rejects FILE sets bad rows aside."
    )
