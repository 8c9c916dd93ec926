"""Readers that give every format one shape: a header, and rows of text."""

from pathlib import Path

from storage.errors import InputError
from storage.files.columns import ColumnNames
from storage.files.formats.delimited import open_delimited
from storage.files.formats.json_lines import open_json_lines
from storage.files.formats.parquet import open_parquet
from storage.files.formats.sheet import Sheet

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")

_PACKED = (".xlsx", ".xls", ".ods", ".numbers", ".zip", ".gz", ".bz2", ".xz", ".zst")


def open_sheet(path: Path, names: ColumnNames, encoding: str) -> Sheet:
    suffix = path.suffix.lower()
    if suffix in _PACKED:
        raise InputError(f"{path}: {suffix} files are not read; unpack it, or save it as CSV")
    if suffix == ".parquet":
        return open_parquet(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return open_json_lines(path, encoding)
    return open_delimited(path, names, encoding)
