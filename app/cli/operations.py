"""The commands `backup`, `restore` and `check`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from app.cli.output import console

if TYPE_CHECKING:
    from app.service.backups import Contents


def backup(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Copy the database and the models to a folder. The service may be running."""
    from app.service import backups
    from app.settings import load_settings

    _print_contents("Backed up", backups.back_up(load_settings(), folder))


def restore(folder: Annotated[Path, Argument(help="Written by `backup`.")]) -> None:
    """Fill an empty database and its model store from a backup."""
    from app.service import backups
    from app.settings import load_settings

    _print_contents("Restored", backups.restore(load_settings(), folder))
    console().print("The old keys still work. If they are lost, run `hyperbundle keys create`.")


def check() -> None:
    """Fail unless the database and the model in service can be reached. Say whether Redis can."""
    from app.settings import load_settings
    from storage.errors import NotFoundError
    from storage.state import read_state

    settings, output = load_settings(), console()
    with closing(settings.open_database()) as database, database.read() as connection:
        serving = read_state(connection).model_version
        output.print(f"Database: ok ({database.engine.dialect.name})")
    stored = settings.open_model_store().shelf.versions()
    if serving is not None and serving not in stored:
        raise NotFoundError(f"the model store lacks the model in service, {serving}")
    output.print(f"Model store: ok ({len(stored)} stored)")
    if redis := settings.open_redis():
        with closing(redis):
            output.print(f"Redis: {'ok' if redis.is_available() else 'unavailable'}")


def _print_contents(verb: str, contents: "Contents") -> None:
    for damage in contents.damaged:
        console(stderr=True).print(f"warning: {damage}")
    console().print(
        f"{verb} the database (events: {contents.events:,}, models: {contents.snapshots})."
    )
