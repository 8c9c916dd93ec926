"""What an import found and did."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class FileSummary:
    path: Path
    holds: str
    columns: dict[str, str] = field(default_factory=dict)  # the file's name for each of ours
    unused_columns: list[str] = field(default_factory=list)
    rows: int = 0  # that were read well
    rejected: int = 0
    skipped: int = 0  # unpaid orders, and a group's rows with no id
    guest_rows: int = 0


@dataclass
class Summary:
    import_id: int | None = None  # None if nothing was stored
    files: list[FileSummary] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)  # other files in the folders

    events: int = 0  # that the files stand for, stored or not
    bundle_events: int = 0
    inferred: int = 0
    accepted: int = 0
    duplicates: int = 0
    of_erased_users: int = 0
    of_deleted_products: int = 0  # these are stored, and the product stays deleted

    changed: Counter[str] = field(default_factory=Counter)  # by kind of product
    hidden: Counter[str] = field(default_factory=Counter)
    still_deleted: Counter[str] = field(default_factory=Counter)

    restored: Counter[str] = field(default_factory=Counter)  # merges, erasures and API keys
