"""The commands under `keys` and `models`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from app.cli.output import console, print_table
from storage.values import to_datetime

if TYPE_CHECKING:
    from storage.database import Database
    from storage.model_store import ModelStore
    from storage.state import State

keys_cli = Typer(help="Manage API keys.", no_args_is_help=True)
models_cli = Typer(
    help="List the trained models, and choose the one in service.", no_args_is_help=True
)


class RoleName(StrEnum):
    CLIENT = "client"
    ADMIN = "admin"


@keys_cli.command("create")
def create_key(
    name: Annotated[str, Argument(help="What the key is for.")] = "unnamed",
    role: RoleName = RoleName.CLIENT,
) -> None:
    """Print a new key. It cannot be shown again."""
    from storage import keys

    with _open() as (database, _), database.write() as connection:
        key, secret = keys.create(connection, name, "admin" if role is RoleName.ADMIN else "client")
    console(stderr=True).print(f"Created the {key.role} key {key.id}:")
    print(secret)


@keys_cli.command("list")
def list_keys() -> None:
    """Show the stored keys, without their secrets."""
    from storage import keys

    with _open() as (database, _), database.read() as connection:
        rows = [
            (k.id, k.role, k.name, _time(k.created_at), _time(k.revoked_at))
            for k in keys.list_all(connection)
        ]
    print_table(["id", "role", "name", "created", "revoked"], rows)


@keys_cli.command("revoke")
def revoke_key(key_id: Annotated[str, Argument(metavar="ID", help="From `keys list`.")]) -> None:
    """Refuse a key from the next request on."""
    from storage import keys

    with _open() as (database, _), database.write() as connection:
        keys.revoke(connection, key_id)
    console().print(f"Revoked the key {key_id}.")


@models_cli.command("list")
def list_models(limit: Annotated[int, Option(min=1, max=100_000)] = 20) -> None:
    """Show the models, newest first."""
    from storage import registry
    from storage.state import read_state

    with _open() as (database, _), database.read() as connection:
        state, models = read_state(connection), registry.list_all(connection, limit=limit)
    serving = {state.model_version: "pinned" if state.pinned else "in service"}
    rows = [
        (
            m.version,
            m.recipe["model"],
            serving.get(m.version, "pruned" if m.pruned else "stored"),
            m.reason,
        )
        for m in models
    ]
    print_table(["version", "model", "state", "gate"], rows)


@models_cli.command()
def promote(version: str) -> None:
    """Put a stored model in service, and lift any pin."""
    from app.service import model_choice

    with _open() as (database, store):
        _print_state(model_choice.promote(database, store, version))


@models_cli.command()
def rollback() -> None:
    """Return to the previous model, and pin it."""
    from app.service import model_choice

    with _open() as (database, store):
        _print_state(model_choice.roll_back(database, store))


@models_cli.command()
def release() -> None:
    """Lift the pin, so that training may promote again."""
    from app.service import model_choice

    with _open() as (database, _):
        _print_state(model_choice.release(database))


@contextmanager
def _open() -> Iterator[tuple["Database", "ModelStore"]]:
    from app.settings import load_settings

    settings = load_settings()
    with closing(settings.open_database()) as database:
        yield database, settings.open_model_store()


def _print_state(state: "State") -> None:
    pin = ", pinned until `hyperbundle models release`" if state.pinned else ""
    console().print(f"In service: {state.model_version or 'no model'}{pin}.")


def _time(instant: int | None) -> str | None:
    return None if instant is None else f"{to_datetime(instant):%Y-%m-%d %H:%M} UTC"
