"""What is stored, as a catalogue, datasets and held-out cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from serving.catalogue import Bundle, Catalogue
from serving.history import Event, History, summarise
from storage import histories, products, texts
from storage.errors import InputError
from storage.state import read_state
from training import holdout
from training.dataset import Case, Dataset, DatasetBuilder, Splits
from training.holdout import Cut, Slice


@dataclass
class Split:
    everything: Dataset
    training: Dataset
    stop: list[Case] = field(default_factory=list)
    judge: list[Case] = field(default_factory=list)

    def has_cases(self, count: int) -> bool:
        return min(len(self.stop), len(self.judge)) >= count


def refresh_catalogue(connection: Connection, catalogue: Catalogue) -> None:
    """Bring a catalogue, which may be empty, up to date."""
    latest, since = read_state(connection).catalogue_revision, catalogue.revision
    descriptions = texts.descriptions_since(connection, since)
    catalogue.update(
        latest,
        (
            Bundle(*row, descriptions.get(row.id))
            for row in products.bundles_since(connection, since)
        ),
        products.stock_since(connection, since),
        texts.item_titles_since(connection, since),
    )


def to_events(rows: Sequence[Sequence[Any]]) -> list[Event]:
    return list(map(Event._make, rows))


def plan_cut(connection: Connection, after: int) -> Cut:
    everything = histories.times_taken(connection, 0)
    fresh = histories.times_taken(connection, after) if after else everything
    return holdout.plan(after, fresh, len(everything))


def read_split(
    connection: Connection, catalogue: Catalogue, cut: Cut, up_to: int | None = None
) -> Split:
    """One pass over the log. With `up_to`, `training` has no event past that position."""
    everything, training = DatasetBuilder(catalogue), DatasetBuilder(catalogue)
    cases: dict[Slice, list[Case]] = {Slice.STOP: [], Slice.JUDGE: []}
    for visitor, rows in histories.by_visitor(connection):
        events = to_events(rows)
        whole = summarise(events, catalogue)
        everything.add(visitor, whole)
        sliced = list(zip(events, holdout.assign(visitor, events, cut, catalogue), strict=True))
        learned = [
            e for e, s in sliced if s == Slice.TRAIN and (up_to is None or e.position <= up_to)
        ]
        if len(learned) == len(events):
            training.add(visitor, whole)
            continue
        training.add(visitor, summarise(learned, catalogue))
        for slice_, found in cases.items():
            if case := _case(visitor, sliced, slice_, whole, catalogue):
                found.append(case)
    return Split(everything.build(), training.build(), cases[Slice.STOP], cases[Slice.JUDGE])


def split_after(
    connection: Connection, catalogue: Catalogue, after: int, needed: int
) -> tuple[Split, Cut]:
    """Holds out some of the events past a position, if possible `needed` cases for each slice."""
    cut = plan_cut(connection, after)
    split = read_split(connection, catalogue, cut)
    if split.has_cases(needed) or cut.instants is None or after:
        return split, cut
    # The latest buyers are guests or newcomers, who have no history to judge a model by.
    by_hash = cut._replace(instants=None)
    return read_split(connection, catalogue, by_hash), by_hash


def read_stored(connection: Connection) -> Splits:
    """The whole log, cut by time or, if that leaves nobody to score, as the gate then cuts it."""
    catalogue = Catalogue()
    refresh_catalogue(connection, catalogue)
    split, _ = split_after(connection, catalogue, 0, needed=1)
    if not (split.training.is_learnable and split.has_cases(1)):
        raise InputError(
            "too few events are stored to hold some out: that takes users who took a bundle "
            "after an earlier event. Import more, or name a dataset folder"
        )
    return Splits(split.training, catalogue, split.stop, split.judge)


def _case(
    visitor: str,
    sliced: list[tuple[Event, Slice]],
    slice_: Slice,
    whole: History,
    catalogue: Catalogue,
) -> Case | None:
    """None unless the visitor had a history, and then took a bundle that could be recommended."""
    taken = [
        event
        for event, own in sliced
        if own == slice_
        and event.kind == "bundle"
        and event.type in ("purchase", "like")
        and event.target in whole.taken_at  # not refunded or disliked since
        and catalogue.eligible[catalogue.ids.rows[event.target]]
    ]
    if not taken:
        return None
    history = summarise([event for event, own in sliced if own < slice_], catalogue)
    at = min(event.at for event in taken)
    targets = frozenset(event.target for event in taken) - history.excluded(at)
    return (
        Case(visitor, history, targets, at)
        if targets and (history.bundles or history.items)
        else None
    )
