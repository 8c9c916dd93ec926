"""The folder that `export` writes: one JSON Lines file for each kind of record, and a manifest."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, model_validator

from storage.records import BundleFields, EventType, Id, ItemFields, Kind
from storage.values import check_text

MANIFEST = "hyperbundle-export.json"
FORMAT = 1

_Integer = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_Text = Annotated[str, Field(min_length=1), AfterValidator(check_text)]


class Manifest(BaseModel):
    format: int
    lines: dict[str, int] | None  # of each file; None until all are written


class EventRecord(BaseModel):
    user_id: Id | None = None
    kind: Kind | Literal["product"]
    target: Id
    type: EventType
    timestamp: _Integer | None = None
    session_id: _Text | None = None  # the importer makes some that are longer than an id
    order_id: Id | None = None
    event_id: _Text | None = None
    request_id: Id | None = None
    row_key: _Integer | None = None
    received_at: _Integer

    @model_validator(mode="after")
    def _has_a_visitor(self) -> "EventRecord":
        if self.user_id is None and self.session_id is None:
            raise ValueError("an event needs a user_id or a session_id")
        return self


class ItemRecord(BaseModel):
    id: Id
    status: Literal["seen", "listed", "deleted"]
    unlisted: bool = False
    fields: ItemFields


class BundleRecord(ItemRecord):
    fields: BundleFields


class MergeRecord(BaseModel):
    visitor: _Text
    user_id: Id


class TombstoneRecord(BaseModel):
    digest: _Text
    erased_at: _Integer


class KeyRecord(BaseModel):
    id: _Text
    name: Annotated[str, AfterValidator(check_text)]
    role: _Text
    digest: _Text
    created_at: _Integer
    revoked_at: _Integer | None = None


FILES: dict[type[BaseModel], str] = {
    BundleRecord: "bundles.jsonl",
    ItemRecord: "items.jsonl",
    EventRecord: "events.jsonl",
    MergeRecord: "merges.jsonl",
    TombstoneRecord: "tombstones.jsonl",
    KeyRecord: "api_keys.jsonl",
}
PRODUCT_RECORDS: dict[Kind, type[ItemRecord]] = {"bundle": BundleRecord, "item": ItemRecord}


def is_export(path: Path) -> bool:
    return (path / MANIFEST).is_file()
