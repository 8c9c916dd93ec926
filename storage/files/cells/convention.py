"""Values that two conventions read differently, such as 05/10/2020 and 1,234."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")


class Convention(Generic[T]):
    """Reads a column by the convention that the caller chose, or that its other values show."""

    def __init__(
        self,
        readings: Callable[[str], Mapping[str, T]],  # under each convention that can read a text
        column: Callable[[], Iterable[str]],
        chosen: str | None,
        option: str,
    ) -> None:
        self._readings = readings
        self._column = column
        self._chosen = chosen
        self._option = option

    def read(self, text: str, expected: str) -> T:
        readings = self._readings(text)
        if not readings:
            raise ValueError(f"{text[:40]!r} is not {expected}")
        if self._chosen:
            if self._chosen not in readings:
                raise ValueError(f"{text[:40]!r} does not fit {self._option} {self._chosen}")
            return readings[self._chosen]
        values = set(readings.values())
        if len(values) > 1:
            values = {value for name, value in readings.items() if name in self._fitting}
        if len(values) != 1:
            choices = " or ".join(f"{self._option} {name}" for name in readings)
            raise ValueError(
                f"{text!r} is ambiguous, and the rest of the column does not settle it; "
                f"pass {choices}"
            )
        return values.pop()

    @cached_property
    def _fitting(self) -> frozenset[str]:
        """The conventions that can read the whole column."""
        options = {frozenset(self._readings(text)) for text in self._column()}
        return frozenset.intersection(*filter(None, options))
