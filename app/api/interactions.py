"""The route that takes events."""

from typing import Annotated, Self

from fastapi import Body, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from app.api.context import context_of
from app.api.errors import MANY, ONE
from app.api.guards import CLIENT_ROLES, MAX_BATCH, guard, router_for
from storage.records import Event, EventType, Id
from storage.values import parse_instant

PATH = "/interactions"

router = router_for("client", "interactions")

Instant = Annotated[
    int,
    PlainValidator(lambda value: parse_instant(value)),
    WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}),
]


class Interaction(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"user_id": "ada", "bundle_id": "starter-kit"}]},
    )

    user_id: Id | None = None
    session_id: Id | None = None
    bundle_id: Id | None = None
    item_id: Id | None = None
    product_id: Id | None = Field(
        None, description="A bundle if the catalogue has one by this id, else an item"
    )
    type: EventType = "purchase"
    timestamp: Instant | None = Field(
        None, description="ISO 8601, or epoch seconds or milliseconds"
    )
    event_id: Id | None = Field(None, description="Makes a retry safe")
    order_id: Id | None = None
    request_id: Id | None = Field(None, description="Of the answer that led to this")

    @model_validator(mode="after")
    def _names_a_visitor_and_a_product(self) -> Self:
        if self.user_id is None and self.session_id is None:
            raise ValueError("needs a user_id or a session_id")
        if (self.bundle_id, self.item_id, self.product_id).count(None) != 2:
            raise ValueError("needs exactly one of bundle_id, item_id and product_id")
        return self

    def to_event(self) -> Event:
        return Event(
            self.user_id,
            "bundle" if self.bundle_id else "item" if self.item_id else "product",
            self.bundle_id or self.item_id or self.product_id or "",
            self.type,
            self.timestamp,
            self.session_id,
            self.order_id,
            self.event_id,
            self.request_id,
        )


Interactions = Annotated[
    Annotated[Interaction, Tag(ONE)]
    | Annotated[list[Interaction], Field(max_length=MAX_BATCH, fail_fast=True), Tag(MANY)],
    Discriminator(lambda body: MANY if isinstance(body, list) else ONE),
]
_INTERACTIONS: TypeAdapter[Interaction | list[Interaction]] = TypeAdapter(Interactions)


class Receipt(BaseModel):
    accepted: int
    duplicates: int
    erased: int | None = Field(None, description="Present if events of erased users were dropped")


@router.post(PATH, response_model=Receipt)
async def post_interactions(body: Annotated[Interactions, Body()], request: Request) -> Response:
    """Store one interaction or an array, all or nothing. They are committed before the answer."""
    service = await context_of(request)
    events = [one.to_event() for one in (body if isinstance(body, list) else [body])]
    accepted, duplicates, erased = await service.writer.append(events)
    receipt = Receipt(accepted=accepted, duplicates=duplicates, erased=erased or None)
    return Response(receipt.model_dump_json(exclude_none=True), media_type="application/json")


async def take_directly(request: Request) -> Response:
    """The same route without FastAPI's layers, which are most of the work for a single event."""
    request = await guard(request, CLIENT_ROLES, set(), has_body=True)
    if (document := await request.json()) is None:
        raise RequestValidationError([{"loc": ("body",), "msg": "Field required"}])
    try:
        body = _INTERACTIONS.validate_python(document, from_attributes=True)
    except ValidationError as error:
        problems = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(problems) from None
    return await post_interactions(body, request)
