"""Sets up a fair contest between a candidate and the model in service."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from serving import snapshot_files
from serving.catalogue import Catalogue
from serving.snapshot import Snapshot
from serving.snapshot_files import SnapshotError
from storage import histories
from storage.registry import ModelRecord
from training import stored
from training.dataset import Dataset
from training.fitted import Recipe
from training.gate import MIN_CASES, NEGLIGIBLE_SHARE
from training.stored import Split

# Above this share of the new events, too many may be old ones that were stored again.
_RESTORED_SHARE = 0.1


class Contest(NamedTuple):
    """At most one of `rival` and `stand_in_data` is set."""

    split: Split
    rival: Snapshot | None = None
    stand_in_data: Dataset | None = None  # to fit the recipe in service on


def arrange(
    connection: Connection,
    catalogue: Catalogue,
    recipe: Recipe,
    serving: ModelRecord | None,
    folder: Path,
) -> Contest:
    """`folder` is that of any snapshot beside the one in service."""
    if serving is None:
        return Contest(stored.split_after(connection, catalogue, 0, MIN_CASES)[0])
    fresh = histories.count_after(connection, serving.position)
    kept = histories.count_after(connection, 0) - fresh
    # A merge, or an import that was undone and run again, gives seen events new positions.
    removed = serving.metrics["events"] - kept
    if fresh >= 4 * MIN_CASES and removed <= _RESTORED_SHARE * fresh:
        split, _ = stored.split_after(connection, catalogue, serving.position, MIN_CASES)
        if split.has_cases(MIN_CASES) and (rival := _load(folder.with_name(serving.version))):
            return Contest(split, rival)

    # The model in service has seen these answers, so a stand-in is fitted without them.
    split, cut = stored.split_after(connection, catalogue, 0, MIN_CASES)
    is_grown = kept > removed and fresh > NEGLIGIBLE_SHARE * kept
    if is_grown:
        earlier = stored.read_split(connection, catalogue, cut, up_to=serving.position)
        return Contest(split, stand_in_data=earlier.training)
    return Contest(
        split, stand_in_data=None if Recipe(**serving.recipe) == recipe else split.training
    )


def _load(folder: Path) -> Snapshot | None:
    try:
        return snapshot_files.load(folder)
    except SnapshotError:
        return None
