"""The commands `evaluate` and `tune`, which train models but put none in service."""

import json
import os
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from app.cli.output import console, print_table
from app.cli.recipes import ModelName, Overrides, RecipeFile, make_recipe, training_progress
from storage.errors import InputError
from storage.extras import needing_extra

if TYPE_CHECKING:
    from training.dataset import Splits
    from training.fitted import Recipe

Source = Annotated[
    Path | None,
    Argument(
        help="A dataset in the research layout or MovieLens's; for smdg, a folder of sessions. "
        "Without one: the stored events, split by time."
    ),
]
Seed = Annotated[int | None, Option(help="[default: 0]")]

_SHOWN_BASELINES = {
    "first_stage": "first stage",
    "cooccurrence": "co-occurrence",
    "popularity": "popularity",
    "dssm": "DSSM",
    "no_two_stage": "no two-stage",
    "user_side_only": "user side only",
    "bundle_side_only": "bundle side only",
    "cnn_first": "CNN first",
}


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
    ablations: Annotated[
        bool, Option("--ablations", help="With tsn, also train and score the paper's ablations.")
    ] = False,
) -> None:
    """Train and score a model, on a dataset folder or on the stored events."""
    from app.settings import load_settings
    from storage.files.spreadsheets import csv_file
    from training.report.page import render
    from training.tasks import SESSION_MODEL

    with needing_extra("train", "`evaluate`"):
        from training import models
        from training.experiment import run_experiment

    recipe = make_recipe(model, overrides, recipe_file, seed)
    if recipe.model == SESSION_MODEL:
        if recommendations or report or ablations:
            raise InputError("--recommendations, --report and --ablations are not for smdg")
        _evaluate_sessions(folder, recipe, as_json=as_json)
        return
    if recommendations and folder is None:
        raise InputError("--recommendations needs a folder; for stored users, run `recommend`")
    _check_writable(report)
    models.resolve(recipe)
    rivals = models.rivals_of(recipe, ablations=ablations)
    header = ["user_id", "bundle_id", "rank"]
    output = csv_file(recommendations, header) if recommendations else nullcontext()
    with output as write, training_progress() as progress:
        experiment = run_experiment(
            _read(folder),
            recipe,
            load_settings().device,
            progress,
            detailed=report is not None,
            rivals=rivals,
        )
        if write is not None:
            for user in experiment.splits.histories:
                for rank, bundle in enumerate(experiment.top_bundles(user), 1):
                    write([user, bundle, rank])
    if report is not None:
        source = "the stored events" if folder is None else folder.resolve().name
        report.write_text(render(experiment.summary, source), "utf-8", errors="replace")
    _print_summary(experiment.summary, as_json=as_json)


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
    from training.tasks import SESSION_MODEL

    with needing_extra("train", "`tune`"):
        from training import models
    with needing_extra("tune", "`tune`"):
        from training import tuning

    _check_writable(output)
    start = make_recipe(model, overrides, seed=seed)
    if start.model == SESSION_MODEL:
        raise InputError("`tune` is for bundle models; compare smdg's settings with `evaluate`")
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


def _evaluate_sessions(folder: Path | None, recipe: "Recipe", *, as_json: bool) -> None:
    from app.settings import load_settings
    from training.sessions import experiment, holdout, stored
    from training.sessions.folder import read_folder
    from training.sessions.settings import DEFAULT

    settings = recipe.settings_over(DEFAULT)
    if folder is None:
        with closing(load_settings().open_database()) as database:
            slices = holdout.hold_out(stored.read_visits(database, settings, required=True))
    else:
        slices = read_folder(folder)
    with training_progress() as progress:
        summary = experiment.run_experiment(
            slices, settings, load_settings().device, progress, last_only=folder is not None
        )
    _print_summary(summary, as_json=as_json)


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


def _print_summary(summary: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary))
        return
    console().print(
        f"{summary['model']}: epoch {summary['epochs']}, {summary['training_seconds']} s"
    )
    columns: dict[str, dict[str, float]] = {
        split: summary[split] for split in ("tune", "test") if split in summary
    }
    last = "test" if "test" in summary else "tune"
    for key, label in _SHOWN_BASELINES.items():
        if figures := (summary["baselines"].get(key) or {}).get(last):
            columns[f"{last}, {label}"] = figures
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = (
        [name, *(round(of[name], 4) if name in of else None for of in columns.values())]
        for name in names
    )
    print_table(["", *columns], rows)
