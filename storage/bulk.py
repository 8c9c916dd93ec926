"""Statements about many rows, for which binding the values would be most of the work."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, groupby
from typing import Any, TypeAlias

import orjson
from sqlalchemy import (
    JSON,
    BindParameter,
    ColumnElement,
    Connection,
    Table,
    TableValuedAlias,
    Text,
    bindparam,
    cast,
    column,
    select,
    tuple_,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Columns: TypeAlias = Mapping[str, Sequence[Any]]  # rows, given column by column

_ROWS_IN_A_STATEMENT = 50


class _Elements(FunctionElement[Any]):
    """The elements of a JSON array, as rows of text."""

    inherit_cache = True
    name = "elements"


@compiles(_Elements)
def _compile_elements(elements: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    function = "json_each" if compiler.dialect.name == "sqlite" else "json_array_elements_text"
    return f"{function}({compiler.process(elements.clauses, **options)})"


def elements_of(array: BindParameter[Any]) -> TableValuedAlias:
    """A table whose column `value` holds what a JSON parameter lists."""
    return _Elements(array).table_valued(column("value", Text))


def among(text: ColumnElement[str], values: Iterable[str]) -> ColumnElement[bool]:
    """IN, for any number of values."""
    return text.in_(select(elements_of(bindparam(None, list(values), JSON)).c.value))


def in_pairs(
    first: ColumnElement[Any], second: ColumnElement[Any], name: str
) -> ColumnElement[bool]:
    """IN, for the pairs of values that the parameter of this name lists."""
    element = elements_of(bindparam(name, type_=JSON)).c.value
    pair = type_coerce(cast(element, Text().with_variant(JSON(), "postgresql")), JSON)
    parts = (cast(pair[n].as_string(), side.type) for n, side in enumerate((first, second)))
    return tuple_(first, second).in_(select(*parts))


def kept(columns: Columns, flags: Sequence[bool]) -> Columns:
    """The rows whose flag is true."""
    return {name: list(compress(cells, flags)) for name, cells in columns.items()}


def insert_new(connection: Connection, table: Table, columns: Columns) -> int:
    """Insert rows in order, pass over those that a unique index refuses, and count the others."""
    return _insert(connection, table, columns, "DO NOTHING")


def insert_or_replace(connection: Connection, table: Table, columns: Columns) -> None:
    """Write rows whose primary keys differ. The key is the first of the columns."""
    key, *others = columns
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in others)
    _insert(connection, table, columns, f'("{key}") DO UPDATE SET {changes}')


def _insert(connection: Connection, table: Table, columns: Columns, on_conflict: str) -> int:
    """Goes straight to the driver, and binds a value that a whole column shares only once."""
    first, *others = columns
    if not columns[first]:
        return 0
    alike = {name: columns[name][0] for name in others if _is_constant(columns[name])}
    shared = {name: value for name, value in alike.items() if value is not None}
    varying = {name: cells for name, cells in columns.items() if name not in alike}
    names = ", ".join(f'"{name}"' for name in (*shared, *varying))
    is_sqlite = connection.dialect.name == "sqlite"
    # The whole transaction fails with a statement, so SQLite need not journal each one.
    verb = "INSERT OR FAIL" if is_sqlite else "INSERT"
    sources = (
        _sqlite_rows(shared, varying)
        if is_sqlite
        else _postgres_rows(connection, table, shared, varying)
    )
    return sum(
        connection.exec_driver_sql(
            f"{verb} INTO {table.name} ({names}) {rows} WHERE true ON CONFLICT {on_conflict}",
            parameters,
            {"preserve_rowcount": True},
        ).rowcount
        for rows, parameters in sources
    )


def _is_constant(cells: Sequence[Any]) -> bool:
    return bool(cells[0] == cells[-1]) and cells.count(cells[0]) == len(cells)


def _sqlite_rows(
    shared: Mapping[str, Any], varying: Columns
) -> Iterable[tuple[str, list[tuple[Any, ...]]]]:
    """Queries that give the rows, each with the sets of parameters to run it with."""
    width, constants = len(varying), tuple(shared.values())
    values = tuple(chain.from_iterable(zip(*varying.values(), strict=True)))
    size = _ROWS_IN_A_STATEMENT * width
    parts = (values[start : start + size] for start in range(0, len(values), size))
    for length, equally_long in groupby(parts, len):
        rows = ", ".join([f"({', '.join('?' * width)})"] * (length // width))
        query = f"SELECT {'?, ' * len(shared)}* FROM (VALUES {rows})"
        yield query, [constants + part for part in equally_long]


def _postgres_rows(
    connection: Connection, table: Table, shared: Mapping[str, Any], varying: Columns
) -> Iterable[tuple[str, list[tuple[Any, ...]]]]:
    """The same, with each column as one JSON array."""
    sources = dict.fromkeys(shared, "%s") | {name: f'"{name}"' for name in varying}
    outputs = ", ".join(
        f"CAST({source} AS {table.c[name].type.compile(connection.dialect)})"
        for name, source in sources.items()
    )
    arrays = ", ".join(["json_array_elements_text(CAST(%s AS json))"] * len(varying))
    names = ", ".join(sources[name] for name in varying)
    texts = (orjson.dumps(tuple(cells)).decode() for cells in varying.values())
    query = f"SELECT {outputs} FROM ROWS FROM ({arrays}) AS given ({names})"
    yield query, [(*shared.values(), *texts)]
