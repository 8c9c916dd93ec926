import csv
import json
import random

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from serving import snapshot_files
from serving.snapshot import Manifest
from storage.errors import InputError
from tests.planted import QUICK_TSN
from training import models
from training.exporter import export
from training.fitted import Recipe
from training.folder import read_folder

GENRES = ("Comedy", "Horror", "Western", "Musical")
FILMS = [(str(n), f"Film {n}, The (1999)", f"{GENRES[n % 4]}|Drama") for n in range(80)]
# Each user rates films of one genre, and tags them all.
RATINGS = [
    (str(user), str(film), 3 + film % 3)
    for user in range(60)
    for film in random.Random(user).sample(range(user % 4, 80, 4), 14)
]
TAGS = [(user, film, f"by{user}") for user, film, _ in RATINGS]


def write(folder, ratings=RATINGS, tags=TAGS):
    for name, header, rows in [
        ("movies", ("movieId", "title", "genres"), FILMS),
        ("ratings", ("userId", "movieId", "rating"), ratings),
        ("tags", ("userId", "movieId", "tag"), tags),
    ]:
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return folder


def test_ratings_are_split_8_1_1_and_scaled(tmp_path):
    splits = read_folder(write(tmp_path))
    tune, test = (sum(len(c.targets) for c in cases) for cases in (splits.tune, splits.test))
    assert splits.data.bundle_edges.nnz + tune + test == len(RATINGS)
    assert [tune, test] == pytest.approx([len(RATINGS) / 10] * 2, rel=0.25)
    assert np.unique(splits.data.bundle_edges.data) == pytest.approx([0.6, 0.8, 1])


def test_no_held_out_rating_or_tag_reaches_a_document_or_a_walk(tmp_path):
    """The model is the same to the last bit without them, and not without one that it may see."""

    def model(ratings, tags):
        data = read_folder(write(tmp_path, ratings, tags)).data
        fitted = models.fit(Recipe(model="tsn", settings=QUICK_TSN), data, epochs=1)
        arrays = snapshot_files.arrays(export(fitted, data, Manifest(model="tsn")))
        return {name: array.tobytes() for name, array in arrays.items()}

    splits = read_folder(write(tmp_path))
    held_out = {(c.user, film) for c in splits.tune + splits.test for film in c.targets}
    ratings, tags = ([row for row in rows if row[:2] not in held_out] for rows in (RATINGS, TAGS))
    whole = model(RATINGS, TAGS)
    assert whole == model(ratings, tags)
    assert whole != model(ratings[:-1], tags)
    assert whole != model(ratings, tags[:-1])


@pytest.mark.slow
def test_evaluate_sets_tsn_beside_popularity_dssm_and_the_ablations(tmp_path):
    settings = [f"--set={name}={value}" for name, value in QUICK_TSN.items()]
    command = ["evaluate", str(write(tmp_path)), "--model=tsn", "--ablations", "--json", *settings]
    summary = json.loads(CliRunner().invoke(cli, command, catch_exceptions=False).stdout)
    rivals = {name: of["test"] for name, of in summary["baselines"].items()}
    popular = rivals.pop("popularity")
    assert len(rivals) == 5
    for figures in (summary["test"], *rivals.values()):
        assert figures["hr@10"] > 2 * popular["hr@10"]
        assert figures["hr@100"] >= figures["mrr@100"] > popular["mrr@100"]
    assert len({figures["ndcg@50"] for figures in (summary["test"], *rivals.values())}) == 6


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        (
            [("1", "2", "good")],
            "ratings.csv, line 2: a rating is above 0 and at most 5, not 'good'",
        ),
        ([("1", "2", "10")], "at most 5, not '10'"),
        ([("1", "99", "3")], "line 2: movies.csv has no film '99'"),
        ([], "too few ratings"),
    ],
)
def test_a_bad_folder_is_explained(tmp_path, ratings, message):
    with pytest.raises(InputError, match=message):
        read_folder(write(tmp_path, ratings))
