"""Copies a whole database, from either kind to either kind."""

from sqlalchemy import Connection, func, insert, select, update

from storage import tables
from storage.errors import ConflictError

_ROWS_AT_A_TIME = 10_000
_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.state]


def require_empty(connection: Connection) -> None:
    for table in _TABLES:
        if connection.execute(select(table).limit(1)).first():
            raise ConflictError(
                f"the database is not empty (it has {table.name.replace('_', ' ')}); "
                "restore into a new home or a new database"
            )


def copy_database(source: Connection, target: Connection) -> None:
    """Every row as it is, so that positions and revisions still match the snapshots."""
    require_empty(target)
    for table in _TABLES:
        rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_A_TIME))
        for part in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in part])
    state = source.execute(select(tables.state)).mappings().one()
    target.execute(update(tables.state).values(dict(state)))
    if target.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(tables.imports.name, "id")
        target.execute(select(func.setval(sequence, func.max(tables.imports.c.id))))
