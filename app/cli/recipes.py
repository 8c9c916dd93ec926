"""What the commands that train share: the options that make a recipe, and the progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli.output import progress_bar
from storage.errors import InputError, problems_of

if TYPE_CHECKING:
    from training.fitted import Progress, Recipe, Report

ModelName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="hypermlbr (default), hypermlbr-paper, crosscbr, calbrec, tsn, dssm or popularity; "
        "for sessions, smdg.",
    ),
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model setting. Repeatable.")
]
RecipeFile = Annotated[
    Path | None,
    Option("--recipe", metavar="FILE", help="A model and its settings, as `tune` writes them."),
]


def make_recipe(
    model: str | None,
    overrides: list[str] | None,
    file: Path | None = None,
    seed: int | None = None,
) -> "Recipe":
    """The options on the command line win over the file."""
    from training.fitted import Recipe

    base = Recipe() if file is None else _read_recipe(file)
    settings = dict(base.settings)
    for pair in overrides or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}")
        settings[key.strip()] = value
    if seed is not None:
        settings["seed"] = seed
    return Recipe(model=model or base.model, settings=settings)


@contextmanager
def training_progress() -> Iterator["Report"]:
    with progress_bar() as bar:
        task = bar.add_task("starting", total=None)

        def report(progress: "Progress") -> None:
            shown = list((progress.figures or {}).items())[:3]  # the rest would not fit the line
            figures = "".join(f", {name} {value:.4f}" for name, value in shown)
            text = progress.stage + (f": epoch {progress.epoch}{figures}" if progress.epoch else "")
            bar.update(task, description=text, completed=progress.epoch, total=progress.epochs or 1)
            if not bar.console.is_terminal:
                bar.console.print(text)

        yield report


def _read_recipe(file: Path) -> "Recipe":
    from pydantic import ValidationError

    from training.fitted import Recipe

    try:
        return Recipe.model_validate_json(file.read_bytes(), extra="forbid")
    except ValidationError as error:
        raise InputError(f"{file} is not a recipe: {problems_of(error)}") from None
