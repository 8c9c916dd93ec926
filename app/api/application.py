"""Puts the API together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from app.api import admin, catalogue, errors, health, interactions, metrics, recommendations, users
from app.api.context import Context
from app.api.front_door import FrontDoor
from app.api.guards import SECURITY_SCHEME
from app.settings import Settings, load_settings


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        description = super().openapi()
        schemes = {SECURITY_SCHEME: {"type": "http", "scheme": "bearer"}}
        description["components"]["securitySchemes"] = schemes
        return description


def create_app(settings: Settings | None = None) -> FrontDoor:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Context(settings or load_settings())) as context:
            context.recommender.refresh()
            # One user's products are too small to share out, and idle BLAS threads spin.
            threadpool_limits(1, "blas")
            gc.freeze()  # or each full collection walks the catalogue, and stalls requests
            app.state.context = context
            yield

    app = _Api(
        title="hyperbundle",
        version=version("hyperbundle"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        strict_content_type=False,
    )
    errors.install(app)
    for router in (
        interactions.router,
        recommendations.router,
        catalogue.reading,
        catalogue.writing,
        users.router,
        admin.router,
        health.router,
        metrics.router,
    ):
        app.include_router(router)
    return FrontDoor(app)
