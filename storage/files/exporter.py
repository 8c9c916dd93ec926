"""Writes everything that is stored, as of one instant, in the form that `restore` reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel
from sqlalchemy import Connection, Row, Table, select

from storage import log, products, tables, visitors
from storage.database import Database, chunks
from storage.errors import InputError
from storage.files import archive, history
from storage.files.options import OnProgress, no_progress
from storage.garbage import few_collections
from storage.records import Event, Kind

_Records = Iterable[Mapping[str, Any]]

_RECORDS_AT_A_TIME = 1000


@few_collections()
def export_all(
    database: Database, folder: Path, progress: OnProgress = no_progress
) -> dict[str, int]:
    """Fill a new or empty folder, and return the number of records in each file."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: export needs a new or empty folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _write_manifest(folder, None)
    with database.read() as connection:
        lines = {
            archive.FILES[record]: _write(folder / archive.FILES[record], records, progress)
            for record, records in _everything(connection).items()
        }
    _write_manifest(folder, lines)
    return lines


def _everything(connection: Connection) -> dict[type[BaseModel], _Records]:
    return {
        archive.BundleRecord: _products(connection, "bundle"),
        archive.ItemRecord: _products(connection, "item"),
        archive.EventRecord: _events(connection),
        archive.MergeRecord: (
            {"visitor": row.visitor, "user_id": visitors.user_id(row.merged_into)}
            for row in _rows(connection, tables.merges)
        ),
        archive.TombstoneRecord: _whole_rows(connection, tables.tombstones),
        archive.KeyRecord: _whole_rows(connection, tables.api_keys),
    }


def _rows(connection: Connection, table: Table) -> Iterator[Row[Any]]:
    query = (
        select(table).order_by(*table.primary_key).execution_options(yield_per=_RECORDS_AT_A_TIME)
    )
    yield from connection.execute(query)


def _whole_rows(connection: Connection, table: Table) -> _Records:
    names = list(map(str, table.c.keys()))
    return (_without_nulls(names, row) for row in _rows(connection, table))


def _without_nulls(names: Sequence[str], values: Iterable[Any]) -> dict[str, Any]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def _events(connection: Connection) -> _Records:
    rows = _rows(connection, tables.events)
    return (_without_nulls(Event._fields, log.to_event(row)) for row in rows)


def _products(connection: Connection, kind: Kind) -> _Records:
    for chunk in chunks(products.scan(connection, kind)):
        hidden = (id_ for id_, product in chunk if not product.fields["available"])
        unlisted = history.unlisted(connection, kind, hidden)
        for id_, (status, fields) in chunk:
            yield {"id": id_, "status": status, "unlisted": id_ in unlisted, "fields": fields}


def _write(path: Path, records: _Records, progress: OnProgress) -> int:
    path.touch(mode=0o600)
    count = 0
    with path.open("wb") as file:
        for chunk in chunks(records, _RECORDS_AT_A_TIME):
            progress(f"Writing {path.name}", count, None)
            file.writelines(orjson.dumps(one, option=orjson.OPT_APPEND_NEWLINE) for one in chunk)
            count += len(chunk)
    return count


def _write_manifest(folder: Path, lines: dict[str, int] | None) -> None:
    manifest = archive.Manifest(format=archive.FORMAT, lines=lines)
    (folder / archive.MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
