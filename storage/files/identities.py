"""Restores an export's erasures, merges and API keys. Each function counts those that were new."""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import select, union

from storage import identity, log, tables, visitors
from storage.database import Database, chunks, upsert
from storage.errors import ConflictError
from storage.files.archive import KeyRecord, MergeRecord, TombstoneRecord
from storage.files.pacing import PacedWriter
from storage.state import advance
from storage.values import now

_MERGES_AT_A_TIME = 100


def erase(database: Database, tombstones: Iterable[TombstoneRecord]) -> int:
    erased_at = {tombstone.digest: tombstone.erased_at for tombstone in tombstones}
    if not erased_at:
        return 0
    names = tables.visitors.c.visitor, tables.merges.c.visitor, tables.merges.c.merged_into
    everybody = union(*(select(name) for name in names))
    with database.read() as connection:
        new = erased_at.keys() - set(connection.scalars(select(tables.tombstones.c.digest)))
        stored = connection.scalars(everybody.execution_options(yield_per=10_000))
        present = [visitor for visitor in stored if visitors.digest(visitor) in erased_at]
    writer = PacedWriter(database)
    for visitor in present:
        # They are erased as of now, since this home's models may have learned from them.
        with writer.write() as connection:
            if (user_id := visitors.user_id(visitor)) is not None:
                identity.erase(connection, user_id)
            else:
                identity.add_tombstones(connection, {visitors.digest(visitor): now()})
                log.remove(connection, tables.events.c.visitor == visitor)
    for digests in chunks(new):
        with writer.write() as connection:
            identity.add_tombstones(connection, {digest: erased_at[digest] for digest in digests})
    if present:
        database.flush_journal()
    return len(new)


def merge(database: Database, merges: Iterable[MergeRecord]) -> int:
    writer = PacedWriter(database)
    count = 0
    for chunk in chunks(merges, _MERGES_AT_A_TIME):
        with writer.write() as connection:
            sources = [record.visitor for record in chunk]
            before = visitors.merged_into(connection, sources)
            for record in chunk:
                with suppress(ConflictError):  # erased here, or merged into somebody else
                    identity.merge(connection, record.visitor, record.user_id)
            count += len(visitors.merged_into(connection, sources)) - len(before)
    return count


def add_keys(database: Database, keys: Iterable[KeyRecord]) -> int:
    """A key that was revoked on either side stays revoked."""
    c = tables.api_keys.c
    with database.write() as connection:
        revoked_at = dict(connection.execute(select(c.id, c.revoked_at)).all())
        rows = [
            key.model_dump()
            for key in keys
            if key.id not in revoked_at or (key.revoked_at and not revoked_at[key.id])
        ]
        if rows:
            statement = upsert(connection.dialect.name, tables.api_keys)
            revocation = {"revoked_at": statement.excluded.revoked_at}
            connection.execute(
                statement.on_conflict_do_update(index_elements=["id"], set_=revocation), rows
            )
            advance(connection, "keys_revision")
    return len(rows)
