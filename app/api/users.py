"""Routes about one user's stored history."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.concurrency import run_in_threadpool

from app.api.context import Service
from app.api.guards import MAX_BATCH, PathId, router_for
from storage import histories, identity, visitors
from storage.records import EventType, Id
from storage.values import to_datetime

router = router_for("admin", "users")


class StoredInteraction(BaseModel):
    bundle_id: str | None = None
    item_id: str | None = None
    type: EventType
    timestamp: datetime | None = None
    received_at: datetime
    session_id: str | None = None
    order_id: str | None = None
    event_id: str | None = None
    request_id: str | None = None


class StoredInteractions(BaseModel):
    user_id: str
    interactions: list[StoredInteraction]
    next_cursor: str | None = None


class MergeSource(BaseModel):
    model_config = ConfigDict(extra="forbid")

    session_id: Id | None = None
    user_id: Id | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.session_id is None) == (self.user_id is None):
            raise ValueError("needs exactly one of session_id and user_id")
        return self

    @property
    def visitor(self) -> str:
        return (
            visitors.of_user(self.user_id)
            if self.user_id
            else visitors.of_session(self.session_id or "")
        )


class Merged(BaseModel):
    moved: int = Field(description="Events that changed hands")


class Erased(BaseModel):
    erased: int = Field(description="Events removed")


@router.get("/users/{user_id}/interactions", response_model_exclude_none=True)
def stored_interactions(
    user_id: PathId,
    service: Service,
    limit: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 1000,
    cursor: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
) -> StoredInteractions:
    """What is stored for a user, last received first."""
    with service.database.read() as connection:
        rows = histories.page_for_user(connection, user_id, cursor, limit + 1)
    interactions = [
        StoredInteraction.model_validate(
            dict(row._mapping)
            | {
                f"{row.kind}_id": row.target,
                "timestamp": None if row.timestamp is None else to_datetime(row.timestamp),
                "received_at": to_datetime(row.received_at),
            }
        )
        for row in rows[:limit]
    ]
    next_cursor = str(rows[limit - 1].position) if len(rows) > limit else None
    return StoredInteractions(user_id=user_id, interactions=interactions, next_cursor=next_cursor)


@router.post("/users/{user_id}/merge")
def merge_into_user(user_id: PathId, source: MergeSource, service: Service) -> Merged:
    """At sign-in, take over a session's or another id's history. Repeating it changes nothing."""
    with service.database.write() as connection:
        return Merged(moved=identity.merge(connection, source.visitor, user_id))


@router.delete("/users/{user_id}")
async def erase_user(user_id: PathId, service: Service) -> Erased:
    """Erase a user for good: later events that name them are dropped."""

    def erase() -> int:
        with service.database.write() as connection:
            aliases = identity.aliases_of(connection, user_id)
            count = identity.erase(connection, user_id)
        service.database.flush_journal()
        if service.redis is not None:
            service.redis.forget(*aliases)
        return count

    count = await run_in_threadpool(erase)
    service.user_lists.forget_all()
    return Erased(erased=count)
