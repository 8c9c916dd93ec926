"""The `hyperbundle` command. Commands import what they need when run, so `--help` is quick."""

import sys

import typer

from app.cli import files
from storage.errors import HyperbundleError

cli = typer.Typer(
    help="Bundle recommendations: import, train, serve.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
cli.command("import")(files.import_files)
cli.command()(files.export)


def main() -> None:
    try:
        cli(prog_name="hyperbundle")
    except (HyperbundleError, OSError) as error:
        sys.exit(f"error: {error}")
