"""Each bundle's popularity now: the snapshot's count, brought up to date from the log."""

from typing import NamedTuple

import numpy as np

from app.service.background import Background
from serving.arrays import Floats
from serving.catalogue import Catalogue
from serving.history import summarise
from serving.snapshot import Snapshot
from storage import histories
from storage.database import Database
from storage.state import State
from training.stored import to_events

_INLINE_EVENTS = 1000


class _Tally(NamedTuple):
    basis: tuple[int, int]  # the snapshot's position, and the log's count of removals
    position: int
    votes: Floats


class _Changes(NamedTuple):
    start: _Tally
    position: int
    votes: dict[str, float]


class Popularity:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._database, self._catalogue = database, catalogue
        self._tally: _Tally | None = None
        self._counting: Background[_Changes] | None = None

    def votes(self, state: State, snapshot: Snapshot | None) -> Floats:
        """By bundle number. It lags only while a large backlog is being counted."""
        if self._counting is not None and self._counting.is_ready():
            counting, self._counting = self._counting, None
            self._apply(counting.result())
        if self._counting is None:
            self._catch_up(state, snapshot)
        assert self._tally is not None
        return _padded(self._tally.votes, len(self._catalogue))

    def _catch_up(self, state: State, snapshot: Snapshot | None) -> None:
        base = snapshot.manifest.position if snapshot else 0
        start = self._tally
        if start is None or start.basis != (base, state.removals):
            start = _Tally(
                (base, state.removals), base, snapshot.popularity if snapshot else np.zeros(0)
            )
        if start.position >= state.position:
            self._tally = start
        elif self._tally is None or state.position - start.position <= _INLINE_EVENTS:
            self._apply(self._count(start, state.position))
        else:
            counting = Background(lambda: self._count(start, state.position))
            if counting.is_ready():
                self._apply(counting.result())
            else:
                self._counting = counting

    def _count(self, start: _Tally, position: int) -> _Changes:
        """How the events up to `position` changed each visitor's votes."""
        changes: dict[str, float] = {}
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
        return _Changes(start, position, changes)

    def _apply(self, changes: _Changes) -> None:
        votes = _padded(changes.start.votes, len(self._catalogue)).copy()
        votes[self._catalogue.ids.known_rows(changes.votes)] += list(changes.votes.values())
        self._tally = _Tally(changes.start.basis, changes.position, votes.clip(min=0))


def _padded(votes: Floats, size: int) -> Floats:
    return votes if len(votes) == size else np.pad(votes, (0, size - len(votes)))
