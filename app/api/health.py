"""Health checks, which need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.context import Service
from app.api.errors import ErrorBody

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", responses={503: {"model": ErrorBody}})
async def ready(service: Service) -> Health:
    """The database answers, and this process has caught up with it."""
    service.recommender.refresh()
    return Health()
