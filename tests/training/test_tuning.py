import itertools
import json

import pytest
from typer.testing import CliRunner

from app.cli import cli
from storage import registry
from storage.errors import InputError
from tests.service import QUICK
from training import accuracy, models, tuning
from training.fitted import DivergedError, Fitted, Progress, Recipe

SETTINGS = [f"--set={name}={value}" for name, value in QUICK.items()]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def search(planted, monkeypatch):
    """Tunes a stand-in of two epochs, which is best at a margin of 2.2 and diverges below 1.2."""

    def fit(recipe, data, validation, device, report):
        if recipe.settings["margin"] < 1.2:
            raise DivergedError("training diverged")
        figures = dict.fromkeys(accuracy.HEADLINE, -abs(recipe.settings["margin"] - 2.2))
        for epoch in (1, 2):
            report(Progress("training", epoch, 2, figures))
        return Fitted([], 2, [figures] * 2)

    monkeypatch.setattr(models, "fit", fit)
    return lambda start, **options: tuning.tune(
        start, planted.dataset(), planted.cases(), **options
    )


def test_it_starts_from_the_defaults_outlives_divergence_and_keeps_what_is_set(search):
    trials = search(Recipe(settings={"reach": 0.9}), seconds=60, most_trials=20)
    margins = [trial.recipe.settings["margin"] for trial in trials]
    assert margins[0] == 1.5
    assert 10 < len(margins) < 20
    assert min(abs(margin - 2.2) for margin in margins) < 0.1
    assert {trial.recipe.settings["reach"] for trial in trials} == {0.9}


@pytest.mark.parametrize(("seconds", "finished"), [(0, 1), (3, 1), (4, 2)])
def test_only_the_first_trial_may_overrun_the_budget(search, seconds, finished):
    """A second passes before each later trial, and in each of its epochs."""
    assert len(search(Recipe(), seconds=seconds, clock=itertools.count().__next__)) == finished


@pytest.mark.parametrize("model", tuning.SPACES)
def test_each_range_holds_its_default_and_only_valid_settings(model):
    space, defaults = tuning.SPACES[model], models.PRESETS[model].settings
    for name, values in space.items():
        assert values.low <= getattr(defaults, name) <= values.high
        for value in (values.low, values.high):
            models.resolve(Recipe(model=model, settings={name: value}))


def test_the_result_owes_nothing_to_the_test_file_and_goes_into_service(
    service, database_url, planted, tmp_path, monkeypatch
):
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", database_url)
    folder, first, second = planted.write_folder(tmp_path), tmp_path / "1.json", tmp_path / "2.json"
    assert "best of 2" in run("tune", folder, *SETTINGS, "--trials=2", "--output", first)
    (folder / "user_bundle_test.txt").unlink()
    run("tune", folder, *SETTINGS, "--trials=2", "--output", second)
    assert first.read_text() == second.read_text()
    planted.store(service.database)
    assert "Promoted" in run("train", "--recipe", first, "--set=seed=7")
    with service.database.read() as connection:  # where scheduled jobs take their recipe from
        recipe = registry.in_service(connection).recipe
    assert recipe["settings"] == json.loads(first.read_text())["settings"] | {"seed": "7"}


def test_what_cannot_be_tuned_is_explained(planted, tmp_path):
    folder = planted.write_folder(tmp_path)
    with pytest.raises(InputError, match="popularity has no settings left to tune"):
        run("tune", folder, "--model=popularity")
    with pytest.raises(InputError, match="cannot be written"):
        run("tune", folder, "--output", tmp_path / "missing" / "recipe.json")
    (folder / "user_bundle_tune.txt").write_text("u0-0\tnever-taken\n")
    with pytest.raises(InputError, match="needs held-out bundles"):
        run("tune", folder)
    (folder / "user_bundle_tune.txt").unlink()
    with pytest.raises(InputError, match="needs held-out bundles"):
        run("tune", folder)


@pytest.mark.parametrize(
    ("text", "message"), [("margin: 2", "Invalid JSON"), ('{"margin": 2}', "margin: Extra inputs")]
)
def test_a_bad_recipe_file_is_explained(tmp_path, text, message):
    (file := tmp_path / "recipe.json").write_text(text)
    with pytest.raises(InputError, match=f"is not a recipe: {message}"):
        run("train", "--recipe", file)
