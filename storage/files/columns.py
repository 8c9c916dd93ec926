"""Which of a file's columns mean what, and so what the file holds."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from storage.errors import InputError

Holds: TypeAlias = Literal["interactions", "bundle contents", "catalogue rows"]

TARGETS = ("bundle_id", "item_id", "product_id")

# Our names, each with the other names that are taken for it, the likeliest first.
_TARGET_NAMES = {"bundle_id": ["bundle"], "item_id": ["item"], "product_id": ["product"]}
_EVENT_NAMES = {
    "user_id": ["user", "customer_id"],
    "session_id": ["session"],
    "order_id": ["order_number"],
    "type": ["event_type", "financial_status", "order_status", "status", "event", "action"],
    "timestamp": ["event_time", "datetime", "order_date", "created_at", "date", "time"],
    "quantity": ["qty"],
    "cancelled_at": [],
    "event_id": [],
    "request_id": [],
}
_CATALOGUE_NAMES = {
    "title": ["name"],
    "description": [],
    "tags": [],
    "price": [],
    "url": [],
    "image_url": [],
    "available": [],
    "stock": ["in_stock"],
    "repeat_after_days": [],
    "items": [],
    "group": [],
}
_NAMES = _TARGET_NAMES | _EVENT_NAMES | _CATALOGUE_NAMES


class Layout(NamedTuple):
    holds: Holds
    places: dict[str, int]  # of the columns in use, by our name


def fold(name: str) -> str:
    """What `User ID`, `userId` and `user_id` have in common."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]", "", plain) or plain.strip()


class ColumnNames:
    """Finds our columns in headers, by their usual names and by the caller's mappings."""

    def __init__(self, mappings: Sequence[tuple[str, str]]) -> None:
        for ours, _ in mappings:
            if ours not in _NAMES:
                raise InputError(f"--column: {ours!r} is not one of {', '.join(_NAMES)}")
        self._mappings = mappings
        taken = {fold(theirs) for _, theirs in mappings}
        self._candidates: dict[str, list[str]] = {}
        for ours, others in _NAMES.items():
            mapped = [fold(theirs) for name, theirs in mappings if name == ours]
            usual = [name for name in map(fold, [ours, *others]) if name not in taken]
            self._candidates[ours] = [] if "" in mapped else mapped + usual

    def find(self, header: Sequence[str]) -> dict[str, int]:
        folded = [fold(name) for name in header]
        return {
            ours: folded.index(present[0])
            for ours, candidates in self._candidates.items()
            if (present := [name for name in candidates if name in folded])
        }

    def layout(self, header: Sequence[str]) -> Layout:
        """Tell what a file with this header holds, or raise ValueError."""
        layout = _classify(self.find(header), header)
        folded = [fold(name) for name in header]
        for place in layout.places.values():
            if folded.count(folded[place]) > 1:
                raise ValueError(f"two columns are named {header[place]!r}")
        return layout

    def refuse_unused_mappings(self, headers: Sequence[Sequence[str]]) -> None:
        """A misspelt mapping would otherwise leave its column out without a word."""
        names = dict.fromkeys(name for header in headers for name in header)
        present = {"", *map(fold, names)}
        for ours, theirs in self._mappings:
            if fold(theirs) not in present:
                raise InputError(
                    f"--column {ours}={theirs}: no file has a column {theirs!r}; "
                    f"they have {', '.join(map(repr, names))}"
                )


def _classify(found: dict[str, int], header: Sequence[str]) -> Layout:
    def only(*names: str) -> dict[str, int]:
        return {name: found[name] for name in names if name in found}

    targets, details = only(*TARGETS), only(*_CATALOGUE_NAMES)
    if not targets:
        raise ValueError("no column is bundle_id, item_id or product_id")
    if only("user_id", "session_id"):
        return Layout("interactions", only("user_id", "session_id", *TARGETS, *_EVENT_NAMES))
    # Orders whose customer column has an unknown name must not pass for a catalogue.
    dated = "timestamp" in found and fold(header[found["timestamp"]]) != fold("created_at")
    if not dated and "order_id" not in found:
        if "bundle_id" in targets and len(targets) == 2:
            return Layout("bundle contents", targets)
        if len(targets) == 1 and (details or len(header) == 1):
            return Layout("catalogue rows", targets | details)
    raise ValueError(
        "interactions need a user_id or session_id column; catalogue rows need one id column, a "
        "column such as title or price, and no timestamp or order_id"
    )
