"""Each bundle's popularity now: the snapshot's count, brought up to date from the log."""

import time
from typing import NamedTuple

import numpy as np

from app.service.background import PATIENCE_SECONDS, Background
from serving.arrays import Floats
from serving.catalogue import Catalogue
from serving.history import summarise
from serving.snapshot import Snapshot
from storage import histories
from storage.database import Database
from storage.state import State
from training.stored import to_events

_INLINE_EVENTS = 5000
_RECOUNT_SHARE = 0.05  # of its time that a process may spend counting a large log over again


class _Tally(NamedTuple):
    position: int
    removals: int  # votes of events removed since then are still in it
    votes: Floats


class _Changes(NamedTuple):
    start: _Tally
    position: int
    votes: dict[str, float]
    seconds: float


class Popularity:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database, self._catalogue = database, catalogue
        self._tally: _Tally | None = None
        self._counting: Background[_Changes] | None = None
        self._recount_at = 0.0

    def votes(self, state: State, snapshot: Snapshot | None) -> Floats:
        """By bundle number. It lags only while more than a few thousand events are counted."""
        if self._tally is None:
            base = (
                (snapshot.manifest.position, snapshot.popularity) if snapshot else (0, np.zeros(0))
            )
            self._tally = _Tally(base[0], 0 if snapshot else state.removals, base[1])
            self._apply(self._count(self._tally, state.position))
        if self._counting is None:
            self._catch_up(self._tally, state)
        if self._counting is not None and self._counting.is_ready():
            counting, self._counting = self._counting, None
            changes = counting.result()
            self._apply(changes)
            self._recount_at = time.monotonic() + changes.seconds / _RECOUNT_SHARE
        return _padded(self._tally.votes, len(self._catalogue))

    def _catch_up(self, start: _Tally, state: State) -> None:
        # An erasure, a merge or an undo leaves nothing to subtract, so the log is counted anew.
        recount = start.removals != state.removals and time.monotonic() >= self._recount_at
        if recount:
            start = _Tally(0, state.removals, np.zeros(0))
        elif start.position >= state.position:
            return
        if state.position - start.position <= _INLINE_EVENTS:
            self._apply(self._count(start, state.position))
        else:  # a request waits briefly for an import's events, but never for a recount
            patience = 0 if recount else PATIENCE_SECONDS
            self._counting = Background(lambda: self._count(start, state.position), patience)

    def _count(self, start: _Tally, position: int) -> _Changes:
        """How the events up to `position` changed each visitor's votes."""
        began, changes = time.monotonic(), dict[str, float]()
        with self._database.read() as connection:
            for _, rows in histories.by_visitor(connection, took_bundles_after=start.position):
                events = to_events(rows)
                before, after = (
                    summarise([e for e in events if e.position <= end], self._catalogue).votes()
                    for end in (start.position, position)
                )
                for bundle in before.keys() | after.keys():
                    change = after.get(bundle, 0) - before.get(bundle, 0)
                    changes[bundle] = changes.get(bundle, 0) + change
        return _Changes(start, position, changes, time.monotonic() - began)

    def _apply(self, changes: _Changes) -> None:
        votes = _padded(changes.start.votes, len(self._catalogue)).copy()
        votes[self._catalogue.ids.known_rows(changes.votes)] += list(changes.votes.values())
        position = max(changes.position, changes.start.position)
        self._tally = _Tally(position, changes.start.removals, votes.clip(min=0))


def _padded(votes: Floats, size: int) -> Floats:
    return votes if len(votes) == size else np.pad(votes, (0, size - len(votes)))
