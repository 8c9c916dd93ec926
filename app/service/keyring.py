"""Which keys open the API, and the ones generated at first start."""

import os
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic import SecretStr

from app.settings import Settings
from storage import keys
from storage.database import Database
from storage.keys import Role
from storage.reader import Freshness


class Caller(NamedTuple):
    digest: str
    role: Role


class Keyring:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        configured: list[tuple[SecretStr | None, Role]] = [
            (settings.api_key, "client"),
            (settings.admin_key, "admin"),
        ]
        self._configured = {
            keys.digest(key.get_secret_value()): role for key, role in configured if key
        }
        self._revision: object = None
        self._callers: dict[str, Caller] = {}

    def identify(self, authorization: str, fresh: Freshness) -> Caller | None:
        """Looking up a digest takes no time that depends on how close a guess was."""
        if (revision := (fresh.lineage, fresh.state.keys_revision)) != self._revision:
            with self._database.read() as connection:
                stored = {k.digest: k.role for k in keys.list_all(connection) if not k.revoked_at}
            roles = stored | self._configured
            self._callers = {digest: Caller(digest, role) for digest, role in roles.items()}
            self._revision = revision
        scheme, _, secret = authorization.partition(" ")
        return (
            self._callers.get(keys.digest(secret.strip())) if scheme.lower() == "bearer" else None
        )


def key_file(settings: Settings, role: Role) -> Path:
    return settings.home / f"{role}.key"


def generate_first_keys(database: Database, settings: Settings) -> list[Path]:
    """If no key is configured and none was ever stored, write one of each role to a file."""
    if settings.api_key or settings.admin_key:
        return []
    files = []
    with database.write() as connection:
        if keys.list_all(connection):
            return []
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for role in get_args(Role):
            path = key_file(settings, role)
            path.unlink(missing_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(keys.create(connection, "generated at first start", role)[1] + "\n")
            files.append(path)
    return files
