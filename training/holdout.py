"""Which events are held out, so that a candidate is judged on what no contender has seen."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from serving.history import Bundles, Event
from storage.duplicates import key_of

K = TypeVar("K")

_SHARE_OF_ALL = 0.2
_SHARE_OF_FRESH = 0.5  # the candidate must learn from some new events, or they go unjudged
_MOST = 20_000
_GIVEAWAY_SHARE = 0.5


class Slice(IntEnum):
    TRAIN = 0
    STOP = 1  # chooses the epoch and the calibration
    JUDGE = 2


class Cut(NamedTuple):
    """Of the events past position `after`, `share` are held out, half in each slice."""

    after: int
    share: float
    instants: tuple[float, float] | None  # where STOP and JUDGE begin; None if time cannot tell


def plan(after: int, fresh: Sequence[int | None], total: int) -> Cut:
    """`fresh` has the timestamps of the purchases and likes past `after`, of `total` in the log."""
    held = min(_SHARE_OF_ALL * total, _SHARE_OF_FRESH * len(fresh), _MOST)
    share = held / max(len(fresh), 1)
    times = np.sort([instant for instant in fresh if instant is not None])
    if len(times) == 0:
        return Cut(after, share, None)
    stop, judge = (
        times[min(math.floor(len(times) * (1 - s)), len(times) - 1)] for s in (share, share / 2)
    )
    is_mostly_ties = stop == judge or (times >= stop).mean() > 1.5 * share
    return Cut(after, share, None if is_mostly_ties else (stop, judge))


def assign(visitor: str, events: Sequence[Event], cut: Cut, catalogue: Bundles) -> list[Slice]:
    """The slice of each of one visitor's events."""
    slices = [_own_slice(visitor, event, cut) for event in events]
    if not any(slices):
        return slices
    slices = _with_whole_orders(events, slices)
    held = [(e, s) for e, s in zip(events, slices, strict=True) if s and e.kind == "bundle"]
    same_instant: dict[int | None, Slice] = {}
    for event, slice_ in held:
        if event.timestamp is not None:
            _raise(same_instant, [event.timestamp], slice_)
    # Without dates, nothing says that the items came first. If most of a held-out bundle is among
    # them, they were probably logged with it. A few are ordinary taste, and must stay.
    item_events = [event for event in events if event.kind == "item"]
    everything = {event.target for event in item_events}
    undated = {event.target for event in item_events if not _is_dated(event, cut)}
    giveaways: dict[str, Slice] = {}
    for event, slice_ in held:
        contents = catalogue.items_of(event.target)
        suspects = (undated if _is_dated(event, cut) else everything).intersection(contents)
        if len(suspects) >= _GIVEAWAY_SHARE * len(contents):
            _raise(giveaways, suspects, slice_)
    return [
        max(slice_, same_instant.get(event.timestamp, slice_), giveaways.get(event.target, slice_))
        if event.kind == "item"
        else slice_
        for event, slice_ in zip(events, slices, strict=True)
    ]


def _is_dated(event: Event, cut: Cut) -> bool:
    return event.timestamp is not None and cut.instants is not None


def _own_slice(visitor: str, event: Event, cut: Cut) -> Slice:
    if event.position <= cut.after:
        return Slice.TRAIN
    if event.timestamp is not None and cut.instants is not None:
        return Slice(sum(int(event.timestamp >= instant) for instant in cut.instants))
    if event.kind == "item":
        return Slice.TRAIN
    draw = key_of(visitor, event.target) % 2**32 / 2**32
    return Slice((draw < cut.share) + (draw < cut.share / 2))


def _with_whole_orders(events: Sequence[Event], slices: list[Slice]) -> list[Slice]:
    orders: dict[str | None, Slice] = {}
    for event, slice_ in zip(events, slices, strict=True):
        # A refund comes later than its order, and does not carry the order with it.
        if event.order_id is not None and event.type != "refund":
            _raise(orders, [event.order_id], slice_)
    return [
        max(s, orders.get(e.order_id, Slice.TRAIN)) for e, s in zip(events, slices, strict=True)
    ]


def _raise(slices: dict[K, Slice], keys: Iterable[K], slice_: Slice) -> None:
    for key in keys:
        slices[key] = max(slices.get(key, Slice.TRAIN), slice_)
