"""The `hyperbundle` command. Commands import what they need when run, so `--help` is quick."""

import os
import sys

import typer

from app.cli import admin, campaigns, demo, experiments, files, operations, serving, training
from storage.errors import HyperbundleError

cli = typer.Typer(
    help="Bundle recommendations: import, train, serve.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
cli.command()(demo.demo)
cli.command("import")(files.import_files)
cli.command()(training.train)
cli.command()(serving.serve)
cli.command()(serving.worker)
cli.command()(experiments.evaluate)
cli.command()(experiments.tune)
cli.command()(campaigns.recommend)
cli.command()(files.export)
cli.command()(operations.backup)
cli.command()(operations.restore)
cli.command()(operations.check)
cli.add_typer(admin.models_cli, name="models")
cli.add_typer(admin.keys_cli, name="keys")


def _under_torchrun() -> None:
    """Rank 0 runs the command, and the other ranks share its training."""
    from training.child import load

    if os.environ["RANK"] != "0":
        load("training.learning.trainer:follow")()
        return
    try:
        cli(prog_name="hyperbundle")
    finally:
        load("training.learning.team:dismiss")()


def main() -> None:
    try:
        if "TORCHELASTIC_RUN_ID" in os.environ:
            _under_torchrun()
        else:
            cli(prog_name="hyperbundle")
    except (HyperbundleError, OSError) as error:
        sys.exit(f"error: {error}")
    except Exception as error:
        from sqlalchemy.exc import DatabaseError

        if not isinstance(error, DatabaseError):
            raise
        sys.exit(f"error: the database cannot be used: {error.orig}")
