"""CSV and TSV. The header is the line that holds our column names, and it shows the separator."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from storage.errors import InputError
from storage.files.columns import ColumnNames, fold
from storage.files.formats.sheet import MAX_LINE_LENGTH, OnBadRow, Row, Sheet, read_lines

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 50  # lines
_TOTALS = {"total", "totals", "grandtotal", "sum"}

csv.field_size_limit(MAX_LINE_LENGTH)


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def open_delimited(path: Path, names: ColumnNames, encoding: str) -> Sheet:
    candidates = [
        _Header(number, separator, _split(line, separator))
        for number, line in enumerate(islice(read_lines(path, encoding), _HEADER_WITHIN), 1)
        for separator in _SEPARATORS
        if line.strip()
    ]
    if not candidates:
        raise InputError(f"{path}: the file is empty")
    header = max(candidates, key=lambda found: (len(names.find(found.names)), len(found.names) > 1))
    return Sheet(path, header.names, partial(_rows, path, encoding, header))


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _rows(path: Path, encoding: str, header: _Header, on_bad_row: OnBadRow) -> Iterator[Row]:
    names = header.names
    width = len(names)
    named = max((place for place, name in enumerate(names, 1) if name), default=0)
    held: Row | None = None  # a row is held back until it is known not to be the last
    for row in _records(path, encoding, header, on_bad_row):
        line, cells = row
        if not any(cells) or cells == names:  # joined exports repeat the header
            continue
        if held:
            yield held
        held = row if named <= len(cells) <= width else None
        if not held:
            on_bad_row(line, cells, f"the header has {width} fields, but this row has {len(cells)}")
    if held and _looks_like_totals(held[1]):
        on_bad_row(*held, "this looks like a row of totals; remove it")
    elif held:
        yield held


def _looks_like_totals(cells: list[str]) -> bool:
    return fold(next(filter(None, cells))) in _TOTALS


def _records(path: Path, encoding: str, header: _Header, on_bad_row: OnBadRow) -> Iterator[Row]:
    lines = islice(read_lines(path, encoding), header.line, None)
    lines_again = enumerate(read_lines(path, encoding), 1)  # read only as far as a fault
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    start = header.line + 1
    while True:
        try:
            for cells in reader:
                yield start, list(map(str.strip, cells))
                start = header.line + reader.line_num + 1
            return
        except csv.Error as error:
            if header.line + reader.line_num > start:
                raise InputError(
                    f"{path}, line {start}: a quote opens here and is not closed ({error})"
                ) from None
            line = next(text for number, text in lines_again if number == start)
            if header.separator == "\t":  # much TSV is unquoted, and its quotes are plain text
                yield start, list(map(str.strip, line.split("\t")))
            else:
                on_bad_row(start, [line.strip()], f"a quote is misplaced ({error})")
            start += 1
