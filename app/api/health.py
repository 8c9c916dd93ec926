"""Health checks, which need no key."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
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
async def ready(service: Service, request: Request) -> Health:
    """The database answers, and this process has its catalogue and model, and is not stopping."""
    if getattr(request.state, "is_draining", False):
        raise HTTPException(503, "this process is shutting down")
    wanted = service.recommender.refresh().state.model_version
    if wanted is not None and service.recommender.model.version is None:
        raise HTTPException(503, "the model in service cannot be loaded")
    return Health()
