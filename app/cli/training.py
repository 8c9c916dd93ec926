"""The commands `train` and `evaluate`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from app.cli.output import console, print_table, progress_bar
from storage.errors import HyperbundleError, InputError

if TYPE_CHECKING:
    from training.fitted import Progress, Recipe, Report

ModelName = Annotated[str, Option(metavar="NAME", help="hypermlbr, hypermlbr-paper or popularity.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A model setting. Repeatable.")
]

NOT_PROMOTED = 3


def train(model: ModelName = "hypermlbr", overrides: Overrides = None) -> None:
    """Train on what is stored, and promote the model if it passes the gate."""
    from app.settings import load_settings
    from app.working import train_now

    with _progress() as report:
        job = train_now(load_settings(), _recipe(model, overrides), report)
    if job.status != "succeeded":
        raise HyperbundleError(job.reason)
    if not job.promoted:
        console().print(f"Not promoted: {job.reason}")
        raise Exit(NOT_PROMOTED)
    console().print(f"Promoted model {job.model_version}: {job.reason}")


def evaluate(
    folder: Annotated[Path, Argument(help="A dataset in the research layout.")],
    model: ModelName = "hypermlbr",
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    overrides: Overrides = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    recommendations: Annotated[
        Path | None, Option(metavar="FILE", help="Write every user's top 20 here, as CSV.")
    ] = None,
) -> None:
    """Train and score a model on a dataset folder, with no database."""
    from app.settings import load_settings
    from storage.files.spreadsheets import csv_file
    from training.child import load

    recipe = _recipe(model, [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])])
    run_experiment = load("training.experiment:run_experiment")
    header = ["user_id", "bundle_id", "rank"]
    output = csv_file(recommendations, header) if recommendations else nullcontext()
    with output as write, _progress() as report:
        experiment = run_experiment(folder, recipe, load_settings().device, report)
        if write is not None:
            for user in experiment.folder.histories:
                for rank, bundle in enumerate(experiment.top_bundles(user), 1):
                    write([user, bundle, rank])
    if as_json:
        print(json.dumps(experiment.summary))
    else:
        _print_summary(experiment.summary)


def _recipe(model: str, overrides: list[str] | None) -> "Recipe":
    from training.fitted import Recipe

    settings: dict[str, str | None] = {}
    for pair in overrides or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}")
        settings[key.strip()] = None if value == "none" else value
    return Recipe(model=model, settings=settings)


@contextmanager
def _progress() -> Iterator["Report"]:
    with progress_bar() as bar:
        task = bar.add_task("starting", total=None)

        def report(progress: "Progress") -> None:
            figures = "".join(f", {k} {v:.4f}" for k, v in (progress.figures or {}).items())
            text = (
                f"{progress.stage}: epoch {progress.epoch}{figures}"
                if progress.epoch
                else progress.stage
            )
            bar.update(task, description=text, completed=progress.epoch, total=progress.epochs or 1)
            if not bar.console.is_terminal:
                bar.console.print(text)

        yield report


def _print_summary(summary: dict[str, Any]) -> None:
    console().print(
        f"{summary['model']}: epoch {summary['epochs']}, {summary['training_seconds']} s"
    )
    splits = [name for name in ("tune", "test") if name in summary]
    names = dict.fromkeys(name for split in splits for name in summary[split])
    rows = ([name, *(round(summary[split].get(name, 0), 4) for split in splits)] for name in names)
    print_table(["", *splits], rows)
