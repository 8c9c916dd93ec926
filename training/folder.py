"""A folder in the research layout or MovieLens's, as a dataset and held-out cases."""

import math
from pathlib import Path

from serving.history import FULL_EDGE, History
from storage import research
from storage.errors import InputError
from training.dataset import Splits, splits_of
from training.text.movielens import is_movielens, read_movielens
from training.text.names import named_catalogue


def read_folder(path: Path) -> Splits:
    if is_movielens(path):
        return read_movielens(path)
    if not research.is_research_folder(path):
        raise InputError(f"{path} is not a dataset folder: it has no {research.TRAIN}")
    train, items, tune, test = (
        _grouped(path, name)
        for name in (research.TRAIN, research.USER_ITEM, research.TUNE, research.TEST)
    )
    if not train:
        raise InputError(f"{path / research.TRAIN} is empty")
    # The test file adds no bundle, so that the model is the same with and without it.
    contents = _grouped(path, research.BUNDLE_ITEM)
    for bundles in (*train.values(), *tune.values()):
        for bundle in bundles:
            contents.setdefault(bundle, [])
    histories = {
        user: _history(train.get(user, []), items.get(user, []))
        for user in {**train, **items, **tune, **test}
    }
    return splits_of(named_catalogue(path, contents), histories, tune, test)


def _grouped(path: Path, name: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for first, second in research.read_pairs(path, name):
        groups.setdefault(first, []).append(second)
    return groups


def _history(bundles: list[str], items: list[str]) -> History:
    return History(
        bundles=dict.fromkeys(bundles, FULL_EDGE),
        items=dict.fromkeys(items, FULL_EDGE),
        taken_at=dict.fromkeys(bundles, 0),
        owned_until=dict.fromkeys(bundles, math.inf),
    )
