"""Puts the API together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from app.api import (
    admin,
    catalogue,
    description,
    errors,
    health,
    interactions,
    metrics,
    recommendations,
    users,
)
from app.api.context import Context
from app.api.front_door import FrontDoor
from app.console import maps, overview, shell, trials
from app.settings import Settings, load_settings
from storage.garbage import loading_for_good


def create_app(settings: Settings | None = None) -> FrontDoor:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Context(settings or load_settings())) as context:
            with loading_for_good():
                context.recommender.refresh()
            # One user's products are too small to share out, and idle BLAS threads spin.
            threadpool_limits(1, "blas")
            app.state.context = context
            yield

    # People give /docs their keys, so it must load no script from another host.
    app = FastAPIOffline(
        title="hyperbundle",
        description=description.INTRODUCTION,
        openapi_tags=description.TAGS,
        static_url="/docs/static",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        version=version("hyperbundle"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        strict_content_type=False,
    )
    errors.install(app)
    description.install(app)
    shell.install(app)
    for router in (
        interactions.router,
        recommendations.router,
        catalogue.reading,
        catalogue.writing,
        users.router,
        admin.router,
        health.router,
        metrics.router,
        overview.router,
        trials.router,
        maps.router,
    ):
        app.include_router(router)
    return FrontDoor(app)
