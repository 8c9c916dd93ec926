"""The record of imports, and of what each did to the catalogue."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select, update

from storage import products, tables
from storage.database import chunks, upsert
from storage.products import Product, Status
from storage.records import Kind
from storage.values import now

_imports = tables.imports.c
_replaced = tables.replaced_products.c


class ImportRecord(NamedTuple):
    id: int
    started_at: int
    files: list[str]
    undone_at: int | None


class Change(NamedTuple):
    """What an import did to one product. `old` and `new` have only the fields that changed."""

    old_status: Status  # "seen" if there was no such product
    new_status: Status
    old: dict[str, Any]
    new: dict[str, Any]
    unlisted: bool
    as_product: bool = False

    @classmethod
    def between(cls, kind: Kind, old: Product | None, new: Product, unlisted: bool) -> "Change":
        old = old or products.blank(kind, "seen")
        names = [name for name in new.fields if new.fields[name] != old.fields[name]]
        values = ({name: product.fields[name] for name in names} for product in (old, new))
        return cls(old.status, new.status, next(values), next(values), unlisted)


def begin(connection: Connection, paths: Sequence[Path]) -> int:
    names = [str(path).encode(errors="replace").decode() for path in paths]
    statement = insert(tables.imports).values(started_at=now(), files=names)
    return int(connection.execute(statement.returning(_imports.id)).scalar_one())


def list_imports(connection: Connection) -> list[ImportRecord]:
    return [ImportRecord(*row) for row in connection.execute(select(*_imports).order_by("id"))]


def record(
    connection: Connection, import_id: int, kind: Kind, changes: Mapping[str, Change]
) -> None:
    rows = [
        {"import_id": import_id, "kind": kind, "id": id_, "before": change._asdict()}
        for id_, change in changes.items()
    ]
    if rows:
        connection.execute(
            upsert(connection.dialect.name, tables.replaced_products).on_conflict_do_nothing(), rows
        )


def changes_of(connection: Connection, import_id: int, kind: Kind) -> dict[str, Change]:
    query = select(_replaced.id, _replaced.before)
    rows = connection.execute(query.where(_replaced.import_id == import_id, _replaced.kind == kind))
    return {id_: Change(**change) for id_, change in rows}


def unlisted(connection: Connection, kind: Kind, hidden: Iterable[str]) -> set[str]:
    """Which of these hidden products were hidden by `--sync`, and not by somebody's choice."""
    latest = {
        id_: c.unlisted for _, id_, c in _changes(connection, kind, hidden) if "available" in c.new
    }
    return {id_ for id_, by_sync in latest.items() if by_sync}


def forget_unlisted(connection: Connection, kind: Kind, ids: Iterable[str]) -> None:
    """Somebody has said whether these are on sale, so no later file may bring them back."""
    for import_id, id_, change in list(_changes(connection, kind, ids)):
        if change.unlisted:
            row = update(tables.replaced_products).filter_by(import_id=import_id, kind=kind, id=id_)
            connection.execute(row.values(before=change._replace(unlisted=False)._asdict()))


def taken_for_items(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Which of these items a file described as a `product_id`."""
    return {id_ for _, id_, change in _changes(connection, "item", ids) if change.as_product}


def _changes(
    connection: Connection, kind: Kind, ids: Iterable[str]
) -> Iterator[tuple[int, str, Change]]:
    """Each product's changes that still stand, oldest first."""
    query = (
        select(_imports.id, _replaced.id, _replaced.before)
        .select_from(tables.imports)
        .join(tables.replaced_products, _imports.id == _replaced.import_id)
        .where(_imports.undone_at.is_(None), _replaced.kind == kind)
        .order_by(_imports.id)
    )
    for chunk in chunks(ids):
        for import_id, id_, change in connection.execute(query.where(_replaced.id.in_(chunk))):
            yield import_id, id_, Change(**change)
