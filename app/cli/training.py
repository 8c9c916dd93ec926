"""The command `train`."""

from typer import Exit

from app.cli.output import console
from app.cli.recipes import ModelName, Overrides, RecipeFile, make_recipe, training_progress
from storage.errors import HyperbundleError

NOT_PROMOTED = 3


def train(
    model: ModelName = None, overrides: Overrides = None, recipe_file: RecipeFile = None
) -> None:
    """Train on what is stored, and promote the model if it passes the gate."""
    from app.settings import load_settings
    from app.working import train_now

    try:
        with training_progress() as report:
            job = train_now(load_settings(), make_recipe(model, overrides, recipe_file), report)
    except KeyboardInterrupt:
        console(stderr=True).print("Cancelled.")
        raise
    if job.status != "succeeded":
        raise HyperbundleError(job.reason)
    if not job.promoted:
        console().print(f"Not promoted: {job.reason}")
        raise Exit(NOT_PROMOTED)
    console().print(f"Promoted model {job.model_version}: {job.reason}")
