"""The commands `import` and `export`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from typer import Argument, Option

from app.cli.output import console, print_table, progress_bar
from storage.errors import InputError
from storage.files.options import DateOrder, DecimalMark, ImportOptions, OnProgress
from storage.files.report import describe


def import_files(
    paths: Annotated[list[Path] | None, Argument(help="Files or folders.")] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=THEIRS", help="Map a column, as in user_id=Customer. Repeatable."),
    ] = None,
    value: Annotated[
        list[str] | None,
        Option(metavar="THEIRS=OURS", help="Map a status, as in Sent=purchase. Repeatable."),
    ] = None,
    guest_id: Annotated[
        list[str] | None, Option(metavar="ID", help="A user id that stands for all guests.")
    ] = None,
    real_user: Annotated[
        list[str] | None, Option(metavar="ID", help="One customer, whatever their share of a file.")
    ] = None,
    infer_bundles: Annotated[
        bool, Option("--infer-bundles", help="An order with all of a bundle's items bought it.")
    ] = False,
    sync: Annotated[
        bool, Option("--sync", help="Hide what the catalogue files leave out.")
    ] = False,
    timezone: Annotated[
        str, Option(metavar="ZONE", help="Of times with no offset, such as Europe/Paris.")
    ] = "UTC",
    date_order: Annotated[DateOrder | None, Option(help="Of dates such as 05/10/2020.")] = None,
    decimal: Annotated[
        DecimalMark | None, Option(help="The mark in numbers such as 1,234.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text files.")] = "utf-8",
    rejects: Annotated[
        Path | None, Option(metavar="FILE", help="Write bad rows here, and load the rest.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and count; store nothing.")] = False,
    list_imports: Annotated[bool, Option("--list", help="Show the imports so far.")] = False,
    undo: Annotated[int | None, Option(metavar="ID", help="Take an import back.")] = None,
) -> None:
    """Load interactions, bundle contents and catalogue rows from files or folders."""
    from app.settings import load_settings
    from storage.files.importer import import_paths

    if bool(paths) + list_imports + (undo is not None) != 1 or (dry_run and undo is not None):
        raise InputError("give either the files to import, or --list, or --undo ID on its own")
    if not paths:
        _list_imports() if undo is None else _undo(undo)
        return
    options = ImportOptions(
        columns=[_split("--column", pair, pair.partition("=")) for pair in column or ()],
        values=dict(_split("--value", pair, pair.rpartition("=")) for pair in value or ()),
        guest_ids=guest_id or (),
        real_users=real_user or (),
        infer_bundles=infer_bundles,
        sync=sync,
        timezone=_zone(timezone),
        date_order=date_order,
        decimal=decimal,
        encoding=_checked_encoding(encoding),
        rejects=rejects,
        dry_run=dry_run,
    )
    with closing(load_settings().open_database()) as database, _progress() as progress:
        summary = import_paths(database, paths, options, progress)
    _print("\n".join(describe(summary, options)))


def export(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Write everything that is stored, in a form that `import` reads back whole."""
    from app.settings import load_settings
    from storage.files.exporter import export_all

    with closing(load_settings().open_database()) as database, _progress() as progress:
        lines = export_all(database, folder, progress)
    print_table(["file", "records"], [(name, f"{count:,}") for name, count in lines.items()])


def _list_imports() -> None:
    from app.settings import load_settings
    from storage.files.history import list_imports
    from storage.values import to_datetime

    with closing(load_settings().open_database()) as database, database.read() as connection:
        rows = [
            (id_, f"{to_datetime(at):%Y-%m-%d %H:%M}", "undone" if undone else "", ", ".join(files))
            for id_, at, files, undone in list_imports(connection)
        ]
    print_table(["id", "started (UTC)", "state", "files"], rows)


def _undo(import_id: int) -> None:
    from app.settings import load_settings
    from storage.files.undo import undo_import

    with closing(load_settings().open_database()) as database:
        undone = undo_import(database, import_id)
    _print(f"Events removed: {undone.events:,}. Products reverted: {undone.products:,}.")
    if undone.later_imports:
        later = ", ".join(map(str, undone.later_imports))
        _print(f"If later imports ({later}) repeated some of these rows, run them again.")


def _print(text: str) -> None:
    """Print names that the terminal's encoding lacks as escapes; the work is done by now."""
    output = console()
    output.print(text.encode(output.encoding, "backslashreplace").decode(output.encoding))


@contextmanager
def _progress() -> Iterator[OnProgress]:
    with progress_bar() as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda activity, done, total: bar.update(
            task, description=f"{activity}: {done:,}", completed=done, total=total
        )


def _split(option: str, pair: str, parts: tuple[str, str, str]) -> tuple[str, str]:
    if not parts[1]:
        raise InputError(f"{option} {pair}: expected two names with = between them")
    return parts[0].strip(), parts[2].strip()


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--timezone: {name!r} is not a zone, such as Europe/Paris") from None


def _checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise InputError(f"--encoding: {name!r} is not an encoding, such as cp1252") from None
    return name
