"""Named columns from a public dataset's CSV and TSV files."""

import csv
from collections.abc import Iterator
from pathlib import Path

from storage.errors import InputError


def read_columns(path: Path, *names: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for messages, and its cells. A missing file has no rows."""
    if not path.is_file():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        if path.suffix == ".tsv":
            rows = csv.DictReader(file, restval="", delimiter="\t", quoting=csv.QUOTE_NONE)
        else:
            rows = csv.DictReader(file, restval="")
        if missing := [name for name in names if name not in (rows.fieldnames or ())]:
            raise InputError(f"{path} has no column {missing[0]!r}")
        for row in rows:
            yield f"{path}, line {rows.line_num}", [row[name] for name in names]
