"""A MovieLens folder (Harper and Konstan, 2015), with each film as a bundle that has no items."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from serving.catalogue import Bundle, Catalogue
from serving.history import History
from storage.duplicates import key_of
from storage.errors import InputError
from training.dataset import Splits, splits_of
from training.holdout import Slice
from training.text.tables import read_columns

RATINGS, _FILMS, _TAGS = "ratings.csv", "movies.csv", "tags.csv"
_BEST_RATING = 5
_TENTHS = (Slice.JUDGE, Slice.STOP, *[Slice.TRAIN] * 8)


def is_movielens(path: Path) -> bool:
    return (path / RATINGS).is_file() and (path / _FILMS).is_file()


def slice_of(user: str, film: str) -> Slice:
    """A random 8:1:1 split, by a hash, so that a user's tags go where their rating goes."""
    return _TENTHS[key_of(user, film) % len(_TENTHS)]


def read_movielens(path: Path) -> Splits:
    """An edge weighs its rating over 5."""
    catalogue = _read_films(path)
    histories: dict[str, History] = {}
    held_out: dict[Slice, dict[str, list[str]]] = {Slice.STOP: {}, Slice.JUDGE: {}}
    for place, (user, film, rating) in read_columns(path / RATINGS, "userId", "movieId", "rating"):
        if film not in catalogue.ids.rows:
            raise InputError(f"{place}: {_FILMS} has no film {film!r}")
        weight, history = _weight(rating, place), histories.setdefault(user, History())
        if slice_ := slice_of(user, film):
            held_out[slice_].setdefault(user, []).append(film)
        else:
            history.bundles[film], history.taken_at[film] = weight, 0
            history.owned_until[film] = math.inf
    if not any(history.bundles for history in histories.values()):
        raise InputError(f"{path / RATINGS} has too few ratings to train on")
    splits = splits_of(catalogue, histories, held_out[Slice.STOP], held_out[Slice.JUDGE])
    return replace(splits, is_retrieval=True)


def _read_films(path: Path) -> Catalogue:
    tags = defaultdict(list)
    for _, (user, film, tag) in read_columns(path / _TAGS, "userId", "movieId", "tag"):
        if slice_of(user, film) == Slice.TRAIN:
            tags[film].append(tag)
    rows = read_columns(path / _FILMS, "movieId", "title", "genres")
    films = {film: text for _, (film, *text) in rows}
    catalogue = Catalogue()
    bundles = (
        Bundle(number, film, title=title, tags=[*genres.split("|"), *tags[film]])
        for number, (film, (title, genres)) in enumerate(films.items())
    )
    catalogue.update(0, bundles, {})
    return catalogue


def _weight(rating: str, place: str) -> float:
    with suppress(ValueError):
        if 0 < (weight := float(rating) / _BEST_RATING) <= 1:
            return weight
    raise InputError(f"{place}: a rating is above 0 and at most {_BEST_RATING}, not {rating!r}")
