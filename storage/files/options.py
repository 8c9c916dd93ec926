"""What a caller can tell the importer about its files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
DecimalMark: TypeAlias = Literal[".", ","]

# Called with what is going on, the rows done, and the rows in all if that is known.
OnProgress: TypeAlias = Callable[[str, int, int | None], None]


def no_progress(_activity: str, _done: int, _total: int | None) -> None:
    """For callers that show none."""


@dataclass(frozen=True)
class ImportOptions:
    """The options of `hyperbundle import`; docs/importing.md describes each."""

    columns: Sequence[tuple[str, str]] = ()  # our name, and the files' name or "" for none
    values: Mapping[str, str] = field(default_factory=dict)  # the files' word, and ours
    guest_ids: Collection[str] = ()
    real_users: Collection[str] = ()
    infer_bundles: bool = False
    sync: bool = False
    timezone: tzinfo = UTC
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8"
    rejects: Path | None = None
    dry_run: bool = False
