"""Prices and counts as people write them: 12.5, 12,5, $1,234.50, 1 234,50 €."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from storage.files.cells.convention import Convention

_UNIT = r"(?:[A-Z]{0,3}[$£¥\u20a0-\u20c0]|[A-Z]{3}|kr\.?|zł|Kč|円|元|days?)"
_AMOUNT = re.compile(rf"{_UNIT}?\s*([-+]?[\d.,' ’]*\d)([eE][-+]?\d+)?\s*{_UNIT}?", re.ASCII)
_GROUP_MARKS = {".": ",' ’", ",": ".' ’"}
_DIGITS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d\d)*([{group}]\d{{3}})+)([{mark}]\d+)?")
    for mark, group in _GROUP_MARKS.items()
}


def amount_reader(
    column: Callable[[], Iterable[str]], decimal_mark: str | None
) -> Callable[[str], float]:
    convention = Convention(_readings, column, decimal_mark, "--decimal")
    return lambda text: convention.read(text, "a number")


def sign(text: str) -> int:
    """Whether a count is above, at or below zero, which no decimal mark changes."""
    for number in _readings(text).values():
        return (number > 0) - (number < 0)
    raise ValueError(f"{text[:40]!r} is not a number")


def _readings(text: str) -> dict[str, float]:
    """The number under each decimal mark that can read it."""
    found = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not found:
        return {}
    digits, exponent = found[1].strip(), found[2] or ""
    return {
        mark: float(re.sub(f"[{_GROUP_MARKS[mark]}]", "", digits).replace(",", ".") + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits) and not (exponent and set(digits) & set(_GROUP_MARKS[mark]))
    }
