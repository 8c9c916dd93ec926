"""Stores what an import has checked, and counts it. A dry run only counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, delete

from storage import catalogue, log, products, tables
from storage.database import Database, chunks
from storage.files import history
from storage.files.history import Change
from storage.files.listing import Entry
from storage.files.options import OnProgress
from storage.files.pacing import EVENTS_AT_A_TIME, PRODUCTS_AT_A_TIME, PacedWriter
from storage.files.summary import Summary
from storage.records import EventRow, Kind
from storage.state import read_state


class Loader:
    def __init__(
        self, database: Database, summary: Summary, dry_run: bool, progress: OnProgress
    ) -> None:
        self._database = database
        self._writer = PacedWriter(database)
        self._summary = summary
        self._dry_run = dry_run
        self._progress = progress
        self._known: products.Known = defaultdict(set)
        self._known_as_of: int | None = None  # the catalogue's revision

    def begin(self, paths: Sequence[Path]) -> None:
        if not self._dry_run:
            with self._writer.write() as connection:
                self._summary.import_id = history.begin(connection, paths)

    def finish(self) -> None:
        """An import that changed nothing leaves no record."""
        summary = self._summary
        if summary.import_id and not (summary.accepted or +summary.changed or +summary.hidden):
            with self._writer.write() as connection:
                connection.execute(delete(tables.imports).filter_by(id=summary.import_id))
            summary.import_id = None

    def store_products(self, kind: Kind, entries: Mapping[str, Entry]) -> None:
        for number, ids in enumerate(chunks(entries, PRODUCTS_AT_A_TIME)):
            self._progress(f"Storing {kind}s", number * PRODUCTS_AT_A_TIME, len(entries))
            with self._transaction() as connection:
                self._store_products(connection, kind, {id_: entries[id_] for id_ in ids})

    def store_events(self, events: Iterable[EventRow], bundle_ids: set[str], total: int) -> None:
        summary = self._summary
        with self._database.read() as connection:
            deleted = {kind: products.deleted(connection, kind) for kind in products.TABLES}
        for batch in chunks(events, EVENTS_AT_A_TIME):
            self._progress("Storing events", summary.events, total)
            targets = _targets(batch, bundle_ids)
            summary.events += len(batch)
            summary.bundle_events += len(targets["bundle"])
            for kind, ids in targets.items():
                summary.of_deleted_products += (
                    sum(map(deleted[kind].__contains__, ids)) if deleted[kind] else 0
                )
            if not self._dry_run:
                appended = self._append(batch)
                summary.accepted += appended.accepted
                summary.duplicates += appended.duplicates
                summary.of_erased_users += appended.erased

    def _append(self, events: Sequence[EventRow]) -> log.Appended:
        with self._writer.write() as connection:
            if read_state(connection).catalogue_revision != self._known_as_of:
                self._known = defaultdict(set)
            appended = log.append(connection, events, self._summary.import_id, self._known)
            self._known_as_of = read_state(connection).catalogue_revision
        return appended

    def _transaction(self) -> AbstractContextManager[Connection]:
        return self._database.read() if self._dry_run else self._writer.write()

    def _store_products(
        self, connection: Connection, kind: Kind, entries: dict[str, Entry]
    ) -> None:
        summary = self._summary
        stored = products.load(connection, kind, entries)
        hidden = [id_ for id_, product in stored.items() if not product.fields["available"]]
        unlisted = history.unlisted(connection, kind, hidden)
        wanted, changes = {}, {}
        for id_, entry in entries.items():
            old = stored.get(id_)
            if id_ in unlisted and entry.status == "listed":
                entry = replace(entry, fields={"available": True} | entry.fields)
            new = entry.applied_to(kind, old)
            if new.status == "deleted" and entry.status != "deleted":
                summary.still_deleted[kind] += 1
            elif new != old:
                change = Change.between(kind, old, new, entry.unlisted)
                wanted[id_], changes[id_] = new, change._replace(as_product=entry.as_product)
                (summary.hidden if entry.unlisted else summary.changed)[kind] += 1
        if summary.import_id is not None:
            chosen = [i for i in unlisted if entries[i].fields.get("available") is False]
            history.forget_unlisted(
                connection, kind, (i for i in chosen if not entries[i].unlisted)
            )
            history.record(connection, summary.import_id, kind, changes)
            catalogue.store(connection, kind, wanted)


def _targets(events: Sequence[EventRow], bundle_ids: set[str]) -> dict[Kind, list[str]]:
    targets: dict[Kind, list[str]] = {"bundle": [], "item": []}
    for event in events:
        kind, target = event[1], event[2]
        if kind == "product":
            kind = "bundle" if target in bundle_ids else "item"
        targets[kind].append(target)
    return targets
