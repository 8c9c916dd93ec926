"""Ids and instants, checked the same way whether they come from a file or over HTTP."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo

MAX_ID_LENGTH = 256

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_YEAR_2200 = 7_258_118_400_000
# As seconds this is the year 5138 and as milliseconds 1973, so no real event is ambiguous.
_SMALLEST_MILLISECONDS = 100_000_000_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
_COMPACT_DATE = re.compile(r"(19|20)\d{6}", re.ASCII)


def now() -> int:
    """The present instant. All stored instants are epoch milliseconds."""
    return time.time_ns() // 1_000_000


def check_text(text: str) -> str:
    """Refuse what PostgreSQL cannot store, so that both databases behave alike."""
    if _UNSTORABLE.search(text):
        raise ValueError("must not contain a NUL character or a lone surrogate")
    return text


def parse_id(value: object) -> str:
    """An id is opaque text, kept exactly; an integer means its digits."""
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise ValueError("must be text or an integer")
    if not 1 <= len(value) <= MAX_ID_LENGTH:
        raise ValueError(f"must have 1 to {MAX_ID_LENGTH} characters, but has {len(value)}")
    return value if value.isprintable() else check_text(value)  # the first test is quicker


def parse_instant(value: object, zone: tzinfo = UTC) -> int:
    """Read ISO 8601, epoch seconds or epoch milliseconds. `zone` applies where no offset does."""
    if isinstance(value, str):
        value = _number_or_datetime(value.strip())
    if isinstance(value, datetime):
        aware = value if value.tzinfo else value.replace(tzinfo=zone)
        instant: float = (aware - _EPOCH) // _MILLISECOND
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        instant = value if value >= _SMALLEST_MILLISECONDS else value * 1000
    else:
        raise ValueError("must be ISO 8601 text, epoch seconds or epoch milliseconds")
    if not 0 <= instant < _YEAR_2200:
        raise ValueError("must lie between the years 1970 and 2200")
    return round(instant)


def to_datetime(instant: int) -> datetime:
    return _EPOCH + instant * _MILLISECOND


def _number_or_datetime(text: str) -> float | datetime:
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return float(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{text[:40]!r} is not ISO 8601 (2020-10-05T14:30:00Z, which leaves no doubt about "
            "day and month), epoch seconds or epoch milliseconds"
        ) from None
