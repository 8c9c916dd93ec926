"""Guests are sessions, one for each order, and never one giant user."""

from array import array
from collections.abc import Collection, Iterable

import numpy as np

from storage.duplicates import key_of
from storage.errors import InputError
from storage.files.sources import Source

_MIN_CUSTOMERS = 10
_MIN_ROWS = 100
_MIN_SHARE = 0.1
_TIMES_THE_THIRD = 5  # not the second, which may be another stand-in


def guest_session(order_id: str | None, target: str, timestamp: int | None) -> str:
    return f"order:{order_id}" if order_id else f"guest:{key_of(target, timestamp):x}"


class UserTally:
    """Counts a file's rows by user. It keeps hashes, since a dict of all users slows each row."""

    def __init__(self) -> None:
        self._hashes = array("q")

    def add(self, user_ids: Iterable[str]) -> None:
        self._hashes.fromlist(list(map(hash, user_ids)))

    def refuse_giant_user(self, source: Source, real_users: Collection[str]) -> None:
        """Stop at an id that holds so much of a file that it is likely to stand for all guests."""
        users, counts = np.unique(self._hashes, return_counts=True)
        if len(users) < _MIN_CUSTOMERS:
            return
        total = len(self._hashes)
        *largest, third = np.argsort(-counts)[:3]
        implausible = max(_MIN_ROWS, _MIN_SHARE * total, _TIMES_THE_THIRD * counts[third])
        giants = {int(users[n]): int(counts[n]) for n in largest if counts[n] >= implausible}
        for user_id in real_users:
            giants.pop(hash(user_id), None)
        if giants:
            rows = max(giants.values())
            user_id = next(id_ for id_ in source.column("user_id") if giants.get(hash(id_)) == rows)
            raise InputError(
                f"{source.sheet.path}: the user {user_id!r} has {rows:,} of the {total:,} rows "
                f"that name a user. If this id stands for guests, pass --guest-id {user_id!r}; if "
                f"it is one customer, pass --real-user {user_id!r}. Nothing was stored."
            )
