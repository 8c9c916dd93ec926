"""Routes that answer with a ranked list."""

import math
from typing import Annotated, Literal

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from app.api.context import Service
from app.api.guards import PathId, router_for
from app.api.user_lists import Encoded, encode
from app.service.options import Cart, Clicks, ListOptions, UserOptions

router = router_for("client", "recommendations")


class BundleReason(BaseModel):
    bundle_id: str
    contribution: float = Field(description="What the score would lose without it")


class ItemReason(BaseModel):
    item_id: str
    contribution: float = Field(description="What the score would lose without it")


class Explanation(BaseModel):
    distances: dict[str, float | None] = Field(description="From the user, in each view")
    bundles: list[BundleReason]
    items: list[ItemReason]


class Recommendation(BaseModel):
    bundle_id: str
    score: float = Field(description="Comparable only within one answer")
    title: str | None = None
    explanation: Explanation | None = None
    adds: list[str] | None = Field(None, description="For a cart: the items that it lacks")


class Recommendations(BaseModel):
    bundles: list[Recommendation]
    source: Literal["model", "popular"]
    model_version: str | None
    next_cursor: str | None
    request_id: str = Field(description="Send it with the interactions that this answer leads to")


class UserRecommendations(Recommendations):
    user_id: str


class NextItem(BaseModel):
    item_id: str
    score: float = Field(description="From `session`, its chance of being the next click")
    title: str | None = None


class ItemRecommendations(BaseModel):
    items: list[NextItem]
    source: Literal["session", "model", "popular"] = Field(
        description="The session model; or else the `source` of the bundles that lent their items"
    )
    model_version: str | None
    request_id: str


class _Json(Response):
    media_type = "application/json"


@router.get("/users/{user_id}/bundles", response_model=UserRecommendations)
async def bundles_for_user(
    user_id: PathId, options: Annotated[UserOptions, Query()], request: Request, service: Service
) -> Response:
    """The best bundles for a user. An unknown user gets the popular ones."""
    fresh = service.recommender.refresh(user_id)
    found = service.user_lists.find(user_id, fresh, options, request.scope["query_string"])
    return _Json(service.serve(found))


@router.post("/sessions/bundles", response_model=Recommendations)
async def bundles_for_cart(cart: Cart, service: Service) -> Response:
    """Bundles for a visitor's clicks or cart. Unknown ids are passed over."""
    return _Json(service.serve(encode(service.recommender.for_cart(cart))))


@router.post("/sessions/items", response_model=ItemRecommendations)
async def next_items(clicks: Clicks, service: Service) -> Response:
    """The items that a visitor may click next. Unknown ids are passed over."""
    answer = service.recommender.next_items(clicks)
    start = orjson.dumps(answer._asdict())[:-1]
    return _Json(service.serve(Encoded(start, answer.answered_by, math.inf)))


@router.get("/bundles/{bundle_id}/similar", response_model=Recommendations)
async def similar_bundles(
    bundle_id: PathId, options: Annotated[ListOptions, Query()], service: Service
) -> Response:
    """Bundles that share items or buyers with this one."""
    return _Json(service.serve(encode(service.recommender.similar_to(bundle_id, options))))


@router.get("/popular/bundles", response_model=Recommendations)
async def popular_bundles(options: Annotated[ListOptions, Query()], service: Service) -> Response:
    """By distinct buyers, each of whom counts half as much every 30 days."""
    return _Json(service.serve(encode(service.recommender.popular(options))))
