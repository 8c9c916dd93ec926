"""Parquet, through the optional pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from storage.errors import InputError
from storage.files.formats.json_lines import to_cell
from storage.files.formats.sheet import OnBadRow, Row, Sheet


def open_parquet(path: Path) -> Sheet:
    with _open(path) as file:
        return Sheet(path, file.schema_arrow.names, partial(_rows, path), True, "row")


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ModuleNotFoundError:
        raise InputError(
            f"{path}: reading Parquet needs pyarrow: pip install 'hyperbundle[parquet]'"
        ) from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: this cannot be read as Parquet ({error})") from None


def _rows(path: Path, _on_bad_row: OnBadRow) -> Iterator[Row]:
    with _open(path) as file:
        batches = (map(_as_text, batch.columns) for batch in file.iter_batches(10_000))
        rows = chain.from_iterable(zip(*batch, strict=True) for batch in batches)
        yield from enumerate(map(list, rows), 1)


def _as_text(column: Any) -> list[str]:
    import pyarrow

    if pyarrow.types.is_floating(column.type):
        # pandas keeps whole numbers as floats wherever a column has gaps.
        values = column.to_pylist()
        return [to_cell(int(x) if x is not None and _is_exact(x) else x) for x in values]
    try:
        cells: list[str] = column.cast(pyarrow.string()).fill_null("").to_pylist()
    except pyarrow.ArrowException:  # lists, structures and bytes
        return [to_cell(value) for value in column.to_pylist()]
    return cells


def _is_exact(number: float) -> bool:
    return number.is_integer() and abs(number) <= 2**53
