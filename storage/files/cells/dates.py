"""Instants as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import get_args

from storage.files.cells.convention import Convention
from storage.files.options import DateOrder, ImportOptions
from storage.values import parse_instant

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_DATE_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")
_TIME = re.compile(
    r"(?:t|at )?(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?$"
)
_EPOCH_SECONDS = re.compile(r"(?:[1-6][0-9]{9},)*")  # from 2001 to 2191; a comma after each
_COMPACT = re.compile(r"(20\d{6})(\d{4}|\d{6})")
_SERIAL = re.compile(r"[3-5]\d{4}([.,]\d+)?")  # a spreadsheet's days from 1982 to 2064
_EARLIEST_EPOCH = 100_000_000_000  # 1973; smaller numbers are dates such as 15032024


class Instants:
    """Reads one column's cells as epoch milliseconds."""

    def __init__(self, column: Callable[[], Iterable[str]], options: ImportOptions) -> None:
        self._zone = options.timezone
        self._days = Convention(_day_readings, column, options.date_order, "--date-order")

    def read_all(self, texts: Sequence[str]) -> Sequence[int | None]:
        if set(map(len, texts)) == {10} and _EPOCH_SECONDS.fullmatch(",".join(texts) + ","):
            return [seconds * 1000 for seconds in map(int, texts)]
        instants = {text: self.read(text) for text in set(texts) if text}
        return list(map(instants.get, texts))

    def read(self, text: str) -> int:
        if _SERIAL.fullmatch(text):
            raise ValueError(
                f"{text!r} looks like a spreadsheet's day number; format the column as dates"
            )
        if compact := _COMPACT.fullmatch(text):
            text = "T".join(compact.groups())
        try:
            instant = parse_instant(text, self._zone)
        except ValueError:
            if text.isdecimal():
                raise
        else:
            if text.isdecimal() and 0 < instant < _EARLIEST_EPOCH:
                raise ValueError(
                    f"{text!r} is too small for epoch seconds; write dates as 2020-10-05"
                )
            return instant
        day = self._days.read(text, "a date, such as 2020-10-05 14:30, or epoch seconds")
        return parse_instant(datetime.combine(day, _time_of_day(text)), self._zone)


def _time_of_day(text: str) -> time:
    found = _TIME.search(text.strip().lower())
    if not found:
        return time()
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    offset = found["offset"] or ("Z" if found["utc"] else "")
    return time.fromisoformat(f"{hour:02}{found['rest']}{offset}")


def _day_readings(text: str) -> dict[str, date]:
    return _read_day(_TIME.sub("", text.strip().lower()))


@lru_cache(maxsize=4096)
def _read_day(text: str) -> dict[str, date]:
    parts = [digits or word for digits, word in _DATE_PART.findall(_WEEKDAY.sub("", text))]
    readings: dict[str, date] = {}
    for order in get_args(DateOrder):
        with suppress(ValueError, OverflowError):
            readings[order] = _to_date(dict(zip(order, parts, strict=True)))
    if readings and not all(len(part) <= 2 for part in parts[:2]):
        # A month's name or a leading year leaves no doubt, whatever the column's order is.
        return dict.fromkeys(get_args(DateOrder), next(iter(readings.values())))
    return readings


def _to_date(parts: dict[str, str]) -> date:
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 70 else 1900
    elif len(parts["y"]) != 4:
        raise ValueError("not a year")
    return date(year, _MONTH_NUMBERS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
