"""Which sessions are kept from training, to stop it and to judge it."""

from typing import NamedTuple

from training.sessions.examples import Session
from training.sessions.stored import Visit, items_of

_SHARE = 0.2
_MOST = 5000


class Slices(NamedTuple):
    training: list[Session]
    stop: list[Session]
    judge: list[Session]


def hold_out(visits: list[Visit], stored_after: int = 0) -> Slices:
    """The latest sessions, and at most half of those stored since an instant."""
    fresh = [n for n, visit in enumerate(visits) if visit.known_since > stored_after]
    count = min(round(_SHARE * len(visits)), len(fresh) // 2, _MOST)
    held = {number: visits[number] for number in fresh[len(fresh) - count :]}
    latest = items_of(held.values())
    training = items_of(visit for number, visit in enumerate(visits) if number not in held)
    return Slices(training, latest[: count // 2], latest[count // 2 :])
