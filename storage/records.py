"""What callers hand to storage: events, and the catalogue's description of a product."""

from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema

from storage.values import MAX_ID_LENGTH, check_text, parse_id

Kind: TypeAlias = Literal["bundle", "item"]
EventType: TypeAlias = Literal["purchase", "like", "cart", "view", "dislike", "refund"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)

MAX_BUNDLE_SIZE = 10_000

_ID_TEXT = {"type": "string", "minLength": 1, "maxLength": MAX_ID_LENGTH}
Id = Annotated[
    str,
    PlainValidator(parse_id),
    WithJsonSchema({"anyOf": [_ID_TEXT, {"type": "integer"}]}, mode="validation"),
    WithJsonSchema(_ID_TEXT, mode="serialization"),
]
_Line = Annotated[str, Field(max_length=4096), AfterValidator(check_text)]
_Prose = Annotated[str, Field(max_length=65_536), AfterValidator(check_text)]
_Amount = Annotated[float, Field(ge=0, le=1e15, allow_inf_nan=False, strict=True)]


def _distinct(values: list[str]) -> list[str]:
    return list(dict.fromkeys(values))


class Event(NamedTuple):
    """One interaction, already checked. It has a `user_id`, a `session_id`, or both."""

    user_id: str | None
    kind: Kind | Literal["product"]  # the catalogue settles which kind a product is
    target: str
    type: EventType = "purchase"
    timestamp: int | None = None
    session_id: str | None = None
    order_id: str | None = None
    event_id: str | None = None
    request_id: str | None = None
    row_key: int | None = None  # tells a file's row from others when no id above does
    received_at: int | None = None  # now, unless the event was stored before


# An `Event`, or its fields as a plain tuple, which is several times quicker to make.
EventRow: TypeAlias = tuple[Any, ...]


class ItemFields(BaseModel):
    """What the catalogue says of an item."""

    model_config = ConfigDict(extra="forbid")

    title: _Line | None = None
    description: _Prose | None = None
    tags: Annotated[list[Id], Field(max_length=1000), AfterValidator(_distinct)] = []
    price: _Amount | None = None
    url: _Line | None = None
    image_url: _Line | None = None
    available: bool = True
    repeat_after_days: _Amount | None = None


class BundleFields(ItemFields):
    """What the catalogue says of a bundle."""

    items: Annotated[list[Id], Field(max_length=MAX_BUNDLE_SIZE), AfterValidator(_distinct)] = []
