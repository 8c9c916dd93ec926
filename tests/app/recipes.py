"""The import commands that the manual gives for shop platforms."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from app.cli import cli

MANUAL = Path(__file__).parents[2] / "docs" / "importing.md"


def follow_recipe(platform):
    """Run the manual's command in the current folder."""
    pattern = rf"### {platform}\n.*?```sh\nhyperbundle (.*?)```"
    command = re.search(pattern, MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    arguments = shlex.split(command.replace("\\\n", " "))
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
