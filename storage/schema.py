"""Brings a database to this release's schema."""

import sqlite3
import time
from importlib.resources import files

from sqlalchemy import Connection, Engine, inspect, text

from storage.errors import ConflictError

REVISION = "0001"

_MIGRATION_LOCK = 0x68797065  # any number, as long as every process takes the same one


def upgrade(engine: Engine) -> None:
    """Run the pending migrations once, even if several processes start together."""
    with engine.connect() as connection:
        revision = _stored_revision(connection)
    if revision == REVISION:
        return
    if revision is not None and revision > REVISION:
        raise ConflictError(
            f"the database has schema {revision}, from a newer hyperbundle than this one "
            f"(schema {REVISION}); upgrade hyperbundle"
        )
    if engine.dialect.name == "sqlite":
        _enable_write_ahead_log(engine)
    with engine.execution_options(sqlite_begin="BEGIN IMMEDIATE").begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
        _migrate(connection)


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _enable_write_ahead_log(engine: Engine) -> None:
    # This pragma fails at once, ignoring the busy timeout, if another process is at it too.
    with engine.connect() as connection:
        for attempts_left in reversed(range(100)):
            try:
                connection.connection.cursor().execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError:
                if not attempts_left:
                    raise
                time.sleep(0.05)


def _migrate(connection: Connection) -> None:
    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
