"""Routes for trying a user or a cart. They rank as the API does, but count as no answer."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from app.api.context import Service
from app.api.guards import router_for
from app.console.products import Product, describe
from app.service.options import Cart, UserOptions
from app.service.recommender import Answer
from storage import activity, histories, search
from storage.records import EventType, Id, Kind
from storage.values import check_text, to_datetime

router = router_for("admin", "console")

SHOWN_BUNDLES = 10

_SHOWN_EVENTS = 50
_SHOWN_ADDS = 8
_SUGGESTED_OF_EACH = 4
_FOUND_OF_EACH = 6
_KINDS: tuple[Kind, ...] = ("item", "bundle")


class Choice(BaseModel):
    bundle: Product
    reasons: list[Product] = Field(description="What in the history counts most for it")
    adds: list[Product] = Field(description="For a cart: the first of the items that it lacks")
    more_adds: int


class Trial(BaseModel):
    source: str
    model_version: str | None
    choices: list[Choice]


class PastEvent(BaseModel):
    product: Product
    type: EventType
    at: datetime


class UserTrial(Trial):
    history: list[PastEvent] = Field(description="Of those last received, the latest first")
    has_older_events: bool


class SuggestedUsers(BaseModel):
    most_active: list[str]
    latest: list[str]


@router.get("/console/data/users")
def suggest_users(service: Service) -> SuggestedUsers:
    """From the end of the event log."""
    with service.database.read() as connection:
        users = activity.active_users(connection)
    users.sort(key=lambda user: -user.events)
    busiest, others = users[:_SUGGESTED_OF_EACH], users[_SUGGESTED_OF_EACH:]
    latest = sorted(others, key=lambda user: -user.last_position)[:_SUGGESTED_OF_EACH]
    return SuggestedUsers(
        most_active=[user.user_id for user in busiest], latest=[user.user_id for user in latest]
    )


@router.get("/console/data/products")
def find_products(
    service: Service, text: Annotated[str, Query(max_length=256), AfterValidator(check_text)] = ""
) -> list[Product]:
    """Items and bundles whose title or id holds every word."""
    with service.database.read() as connection:
        ids = {kind: search.find_ids(connection, kind, text, _FOUND_OF_EACH) for kind in _KINDS}
        return [p for kind in _KINDS for p in describe(connection, kind, ids[kind]).values()]


@router.get("/console/data/user")
async def try_user(user_id: Id, service: Service) -> UserTrial:
    """A user's latest events and best bundles."""
    recommender = service.recommender
    options = UserOptions(k=SHOWN_BUNDLES, explain=True)
    answer = recommender.for_user(recommender.refresh(user_id), options)

    def with_history() -> UserTrial:
        with service.database.read() as connection:
            rows = histories.page_for_user(connection, user_id, None, _SHOWN_EVENTS + 1)
            known = {
                kind: describe(connection, kind, (row.target for row in rows if row.kind == kind))
                for kind in _KINDS
            }
            trial = _described(connection, answer)
        history = [
            PastEvent(
                product=known[row.kind][row.target],
                type=row.type,
                at=to_datetime(row.received_at if row.timestamp is None else row.timestamp),
            )
            for row in rows[:_SHOWN_EVENTS]
        ]
        history.sort(key=lambda event: event.at, reverse=True)
        return UserTrial(**dict(trial), history=history, has_older_events=len(rows) > len(history))

    return await run_in_threadpool(with_history)


@router.post("/console/data/cart")
async def try_cart(cart: Cart, service: Service) -> Trial:
    """The best bundles for a cart. Nothing is stored."""
    answer = service.recommender.for_cart(cart)

    def with_titles() -> Trial:
        with service.database.read() as connection:
            return _described(connection, answer)

    return await run_in_threadpool(with_titles)


def _described(connection: Connection, answer: Answer) -> Trial:
    named = [name for entry in answer.bundles for name in _names_in(entry)]
    known = {
        kind: describe(connection, kind, (id_ for of_kind, id_ in named if of_kind == kind))
        for kind in _KINDS
    }
    choices = [
        Choice(
            bundle=known["bundle"][entry["bundle_id"]],
            reasons=[known[kind][id_] for kind, id_ in _reasons(entry)],
            adds=[known["item"][id_] for id_ in entry.get("adds", ())[:_SHOWN_ADDS]],
            more_adds=len(entry.get("adds", ())[_SHOWN_ADDS:]),
        )
        for entry in answer.bundles
    ]
    return Trial(source=answer.source, model_version=answer.model_version, choices=choices)


def _names_in(entry: dict[str, Any]) -> Iterator[tuple[Kind, str]]:
    yield "bundle", entry["bundle_id"]
    yield from _reasons(entry)
    yield from (("item", id_) for id_ in entry.get("adds", ())[:_SHOWN_ADDS])


def _reasons(entry: dict[str, Any]) -> list[tuple[Kind, str]]:
    """Of both kinds, strongest first."""
    explanation = entry.get("explanation", {})
    reasons = [(kind, reason) for kind in _KINDS for reason in explanation.get(f"{kind}s", ())]
    reasons.sort(key=lambda pair: -pair[1]["contribution"])
    return [(kind, reason[f"{kind}_id"]) for kind, reason in reasons]
