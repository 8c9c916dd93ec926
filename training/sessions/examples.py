"""Sessions as examples: the clicks so far, and the item that came next."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from serving.arrays import Rows
from serving.sessions import NO_ITEM
from serving.vocabulary import Vocabulary

Session: TypeAlias = Sequence[str]


class Examples(NamedTuple):
    clicks: Rows  # examples × window, the latest first, padded with `NO_ITEM`
    targets: Rows  # `NO_ITEM` for one that training never saw, which no model can find

    def sample(self, count: int) -> "Examples":
        rows = np.random.default_rng(0).permutation(len(self.targets))[:count]
        return Examples(self.clicks[rows], self.targets[rows])


class SessionData(NamedTuple):
    """What a model learns from."""

    items: Vocabulary
    examples: Examples
    clicks: Rows  # how often each item was clicked

    @classmethod
    def of(cls, sessions: Sequence[Session], window: int) -> "SessionData":
        counts = Counter(item for session in sessions for item in session)
        items = Vocabulary(counts)
        return cls(items, make_examples(sessions, items, window), np.array([*counts.values()]))


def make_examples(
    sessions: Sequence[Session], items: Vocabulary, window: int, *, last_only: bool = False
) -> Examples:
    """One for each click but a session's first. As in serving, unknown clicks are passed over."""
    lengths = np.array([len(session) for session in sessions], np.intp)
    rows = np.array([items.rows.get(i, NO_ITEM) for session in sessions for i in session], np.int32)
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    places = lengths.cumsum() - 1 if last_only else np.flatnonzero(np.arange(len(rows)) > starts)

    is_known = rows != NO_ITEM
    known, known_before = rows[is_known], is_known.cumsum() - is_known
    first, end = known_before[starts[places]], known_before[places]
    clicks = np.full((len(places), window), NO_ITEM, np.int32)
    for age in range(window):
        reaching = np.flatnonzero(end - age > first)
        clicks[reaching, age] = known[end[reaching] - 1 - age]
    return Examples(clicks, rows[places])
