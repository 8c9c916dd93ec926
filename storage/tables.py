"""The schema. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    literal_column,
    text,
)

metadata = MetaData()

# SQLite uses the primary key as the row id only when its type is spelled INTEGER.
_RowId = BigInteger().with_variant(Integer(), "sqlite")
_Json = JSON(none_as_null=True)

# One row. Every write locks it, so its counters rise in commit order.
state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),  # of the last event
    Column("removals", BigInteger, nullable=False),  # times that events were taken out of the log
    Column("catalogue_revision", BigInteger, nullable=False),
    Column("keys_revision", BigInteger, nullable=False),
    Column("model_version", Text),
    Column("pinned", Boolean, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("position", _RowId, primary_key=True, autoincrement=False),
    Column("visitor", Text, nullable=False),
    Column("key", BigInteger, nullable=False),  # equal for duplicates
    Column("kind", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("timestamp", BigInteger),
    Column("received_at", BigInteger, nullable=False),
    Column("session_id", Text),
    Column("order_id", Text),
    Column("event_id", Text),
    Column("request_id", Text),
    Column("credited_to", Text),
    Column("as_product", Boolean, nullable=False),  # the catalogue chose `kind`
    Column("import_id", Integer),
    Index("events_by_visitor", "visitor", "key", unique=True),
    Index(
        "events_by_credit",
        "credited_to",
        "type",
        sqlite_where=text("credited_to IS NOT NULL"),
        postgresql_where=text("credited_to IS NOT NULL"),
    ),
    Index(
        "events_by_order",
        "order_id",
        "visitor",
        sqlite_where=text("order_id IS NOT NULL AND event_id IS NOT NULL"),
        postgresql_where=text("order_id IS NOT NULL AND event_id IS NOT NULL"),
    ),
)

# Finds a product's events block by block. In an index of targets alone, each new event would
# rewrite a page of its own; in this one, new events are all in the last few pages.
BLOCK_BITS = 14
event_block = events.c.position.op(">>")(literal_column(str(BLOCK_BITS)))
Index(
    "events_by_product",
    event_block,
    events.c.target,
    sqlite_where=text("as_product = 1"),
    postgresql_where=text("as_product"),
)

visitors = Table(
    "visitors",
    metadata,
    Column("visitor", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

merges = Table(
    "merges",
    metadata,
    Column("visitor", Text, primary_key=True),
    Column("merged_into", Text, nullable=False, index=True),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("erased_at", BigInteger, nullable=False, index=True),
)


def _product_columns() -> list[Column[Any]]:
    return [
        Column("id", Text, primary_key=True),
        Column("status", Text, nullable=False),
        Column("revision", BigInteger, nullable=False, index=True),
        Column("title", Text),
        Column("description", Text),
        Column("tags", _Json),
        Column("price", Double),
        Column("url", Text),
        Column("image_url", Text),
        Column("available", Boolean, nullable=False),
        Column("repeat_after_days", Double),
    ]


bundles = Table(
    "bundles",
    metadata,
    *_product_columns(),
    Column("number", Integer, nullable=False, unique=True),  # 0, 1, 2, …; never reused
    Column("contents", _Json),
)

items = Table("items", metadata, *_product_columns())

imports = Table(
    "imports",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("started_at", BigInteger, nullable=False),
    Column("files", _Json, nullable=False),
    Column("undone_at", BigInteger),
)

# What an import found in the catalogue rows that it changed, so that it can be undone.
replaced_products = Table(
    "replaced_products",
    metadata,
    Column("import_id", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("before", _Json),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False, index=True),
    Column("trigger", Text, nullable=False),
    Column("recipe", _Json),
    Column("created_at", BigInteger, nullable=False, index=True),
    Column("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("attempts", Integer, nullable=False),
    Column("lease_until", BigInteger, nullable=False),  # while queued: not to start before
    Column("covers", _Json),  # the state of the data when the last attempt began
    Column("progress", _Json),
    Column("metrics", _Json),
    Column("model_version", Text),
    Column("promoted", Boolean),
    Column("reason", Text),
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("recipe", _Json, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("read_at", BigInteger, nullable=False),  # it knows nobody erased before this
    Column("metrics", _Json, nullable=False),
    Column("reason", Text, nullable=False),
    Column("promoted_at", BigInteger),
    Column("replaced", Text),  # the version that a rollback returns to
    Column("pruned", Boolean, nullable=False),
    Column("suspect", Boolean, nullable=False),  # a process could not read its snapshot
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
)
