"""Guests are sessions, one for each order, and never one giant user."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from storage.duplicates import key_of
from storage.errors import InputError

_MIN_CUSTOMERS = 10
_MIN_ROWS = 100
_MIN_SHARE = 0.1
_TIMES_THE_THIRD = 5  # not the second, which may be another stand-in


def guest_session(order_id: str | None, target: str, timestamp: int | None) -> str:
    return f"order:{order_id}" if order_id else f"guest:{key_of(target, timestamp):x}"


def refuse_giant_user(path: Path, rows_by_user: Counter[str], real_users: Collection[str]) -> None:
    """Stop at an id that holds so much of a file that it is likely to stand for all guests."""
    if len(rows_by_user) < _MIN_CUSTOMERS:
        return
    total = rows_by_user.total()
    *largest, (_, third) = rows_by_user.most_common(3)
    for user_id, rows in largest:
        implausible = rows >= max(_MIN_ROWS, _MIN_SHARE * total, _TIMES_THE_THIRD * third)
        if implausible and user_id not in real_users:
            raise InputError(
                f"{path}: the user {user_id!r} has {rows:,} of the {total:,} rows that name a "
                f"user. If this id stands for guests, pass --guest-id {user_id!r}; if it is one "
                f"customer, pass --real-user {user_id!r}. Nothing was stored."
            )
