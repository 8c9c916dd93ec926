"""The commands `evaluate` and `tune`, which train models but put none in service."""

import json
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from app.cli.output import console, print_table
from app.cli.recipes import ModelName, Overrides, RecipeFile, make_recipe, training_progress
from storage.errors import InputError
from storage.extras import needing_extra

if TYPE_CHECKING:
    from training.dataset import Splits

Source = Annotated[
    Path | None,
    Argument(
        help="A dataset in the research layout. Without one: the stored events, split by time."
    ),
]
Seed = Annotated[int | None, Option(help="[default: 0]")]


def evaluate(
    folder: Source = None,
    model: ModelName = None,
    seed: Seed = None,
    overrides: Overrides = None,
    recipe_file: RecipeFile = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    recommendations: Annotated[
        Path | None, Option(metavar="FILE", help="Write every user's top 20 here, as CSV.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page of curves and baselines.")
    ] = None,
) -> None:
    """Train and score a model, on a dataset folder or on the stored events."""
    from app.settings import load_settings
    from storage.files.spreadsheets import csv_file
    from training.report.page import render

    with needing_extra("train", "`evaluate`"):
        from training import models
        from training.experiment import run_experiment

    if recommendations and folder is None:
        raise InputError("--recommendations needs a folder; for stored users, run `recommend`")
    _check_writable(report)
    recipe = make_recipe(model, overrides, recipe_file, seed)
    models.resolve(recipe)
    header = ["user_id", "bundle_id", "rank"]
    output = csv_file(recommendations, header) if recommendations else nullcontext()
    with output as write, training_progress() as progress:
        experiment = run_experiment(
            _read(folder), recipe, load_settings().device, progress, detailed=report is not None
        )
        if write is not None:
            for user in experiment.splits.histories:
                for rank, bundle in enumerate(experiment.top_bundles(user), 1):
                    write([user, bundle, rank])
    if report is not None:
        source = "the stored events" if folder is None else folder.resolve().name
        report.write_text(render(experiment.summary, source), "utf-8", errors="replace")
    if as_json:
        print(json.dumps(experiment.summary))
    else:
        _print_summary(experiment.summary)


def tune(
    folder: Source = None,
    model: ModelName = None,
    seed: Seed = None,
    overrides: Overrides = None,
    minutes: Annotated[float, Option(min=0, help="The time budget.")] = 30,
    trials: Annotated[int | None, Option(min=1, help="Stop after this many trials.")] = None,
    output: Annotated[Path, Option(metavar="FILE", help="Gets the best recipe.")] = Path(
        "recipe.json"
    ),
) -> None:
    """Search for better settings, on validation data only. What --set names is held fixed."""
    from app.settings import load_settings
    from training import accuracy

    with needing_extra("train", "`tune`"):
        from training import models
    with needing_extra("tune", "`tune`"):
        from training import tuning

    _check_writable(output)
    start = make_recipe(model, overrides, seed=seed)
    models.resolve(start)
    splits = _read(folder)
    with training_progress() as progress:
        finished = tuning.tune(
            start,
            splits.data,
            splits.tune,
            seconds=60 * minutes,
            most_trials=trials,
            device=load_settings().device,
            report=progress,
        )
    best = max(finished, key=lambda trial: accuracy.quality(trial.figures))
    output.write_text(best.recipe.model_dump_json(indent=2) + "\n", "utf-8")
    rows = (
        [name, *(round(trial.figures[key], 4) for key in accuracy.HEADLINE)]
        for name, trial in (("at the start", finished[0]), (f"best of {len(finished)}", best))
    )
    print_table(["on tune", *accuracy.HEADLINE], rows)
    console().print(f"Wrote {output}. Put it in service with: hyperbundle train --recipe {output}")


def _read(folder: Path | None) -> "Splits":
    from app.settings import load_settings
    from training.folder import read_folder
    from training.stored import read_stored

    if folder is not None:
        return read_folder(folder)
    database = load_settings().open_database()
    try:
        with database.read() as connection:
            return read_stored(connection)
    finally:
        database.close()


def _check_writable(path: Path | None) -> None:
    """Before the training, so that its result is not lost."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise InputError(f"{path} cannot be written: name a file in a folder that you can write to")


def _print_summary(summary: dict[str, Any]) -> None:
    console().print(
        f"{summary['model']}: epoch {summary['epochs']}, {summary['training_seconds']} s"
    )
    columns: dict[str, dict[str, float]] = {
        split: summary[split] for split in ("tune", "test") if split in summary
    }
    if first_stage := summary["baselines"].get("first_stage"):
        columns |= {f"{split}, first stage": figures for split, figures in first_stage.items()}
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = (
        [name, *(round(of[name], 4) if name in of else None for of in columns.values())]
        for name in names
    )
    print_table(["", *columns], rows)
