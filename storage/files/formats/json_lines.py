"""JSON Lines. The columns are all the keys that the objects have."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.files.formats.sheet import ABSENT, OnBadRow, Row, Sheet, read_lines

_MAX_KEYS = 1000

# Numbers stay as they were typed, so that a long id keeps its digits.
decode_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def open_json_lines(path: Path, encoding: str) -> Sheet:
    keys: dict[str, Any] = {}
    for line, record in _objects(path, encoding, lambda *_: None):
        keys |= record
        if len(keys) > _MAX_KEYS:
            raise InputError(f"{path}, line {line}: the objects have over {_MAX_KEYS} keys in all")
    if not keys:
        raise InputError(
            f"{path}: no line holds a JSON object; the file is empty, or is not JSON Lines "
            "(`jq -c '.[]'` turns an array into that)"
        )
    return Sheet(path, list(keys), partial(_rows, path, encoding, list(keys)), typed=True)


def to_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, default=str)


def _rows(path: Path, encoding: str, keys: list[str], on_bad_row: OnBadRow) -> Iterator[Row]:
    for line, record in _objects(path, encoding, on_bad_row):
        values = map(record.get, keys, repeat(ABSENT))
        yield line, [value if isinstance(value, str) else to_cell(value) for value in values]


def _objects(
    path: Path, encoding: str, on_bad_row: OnBadRow
) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.isspace():
            continue
        try:
            record = decode_json(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            on_bad_row(number, [line.strip()], f"a line must hold one JSON object ({cause})")
            continue
        if isinstance(record, dict):
            yield number, record
        else:
            on_bad_row(number, [line.strip()], "a line must hold one JSON object")
