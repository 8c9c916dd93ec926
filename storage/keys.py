"""API keys. Only their digests are stored."""

import hashlib
import secrets
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, insert, select, update

from storage import tables
from storage.errors import NotFoundError
from storage.state import advance
from storage.values import now

Role: TypeAlias = Literal["client", "admin"]

_keys = tables.api_keys.c


class Key(NamedTuple):
    id: str
    name: str
    role: Role
    digest: str
    created_at: int
    revoked_at: int | None


def digest(secret: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(connection: Connection, name: str, role: Role) -> tuple[Key, str]:
    """The new key, and its secret, which cannot be read again."""
    secret = f"hb_{secrets.token_urlsafe(32)}"
    key = Key(secrets.token_hex(4), name, role, digest(secret), now(), None)
    connection.execute(insert(tables.api_keys).values(key._asdict()))
    advance(connection, "keys_revision")
    return key, secret


def revoke(connection: Connection, key_id: str) -> None:
    statement = update(tables.api_keys).where(_keys.id == key_id, _keys.revoked_at.is_(None))
    if not connection.execute(statement.values(revoked_at=now())).rowcount:
        raise NotFoundError(f"there is no active key with the id {key_id!r}")
    advance(connection, "keys_revision")


def list_all(connection: Connection) -> list[Key]:
    rows = connection.execute(select(tables.api_keys).order_by(_keys.created_at, _keys.id))
    return [Key(**row._mapping) for row in rows]
