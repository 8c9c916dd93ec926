"""The outermost layer. It keeps paths percent-encoded, times requests and serves the hot routes."""

import logging
import re
from contextlib import suppress
from functools import lru_cache
from time import perf_counter
from urllib.parse import parse_qs, quote

from fastapi import FastAPI, HTTPException, Request
from starlette.types import Message, Receive, Scope, Send

from app.api import errors, interactions
from app.api.context import Context
from app.api.guards import decode_path_id
from app.api.user_lists import Encoded, Lookup
from app.service.batcher import Batcher
from app.service.options import UserOptions
from storage.database import OUTAGES

_USER_BUNDLES = re.compile("/users/([^/]+)/bundles")
_USER_BUNDLES_ROUTE = "/users/{user_id}/bundles"
_REPEATABLE = ("exclude", "tag", "contains")

logger = logging.getLogger(__name__)


class FrontDoor:
    """FastAPI's layers would halve the rates of GET /users/{id}/bundles and POST /interactions.

    A bad GET goes on to the declared route, for its error.
    """

    def __init__(self, app: FastAPI) -> None:
        self.app = app
        self._uncached = Batcher[Lookup, Encoded](
            lambda lookups: app.state.context.user_lists.make(lookups)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began, raw = perf_counter(), scope["raw_path"]
        scope["path"] = raw.decode() if raw.isascii() else quote(raw, safe="/%")
        context: Context = self.app.state.context
        if body := await self._user_bundles(context, scope):
            headers = [
                (b"content-type", b"application/json"),
                (b"content-length", b"%d" % len(body)),
            ]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": body})
            context.meters.requests("GET", _USER_BUNDLES_ROUTE, 200).observe(perf_counter() - began)
            return

        is_event = scope["path"] == interactions.PATH and scope["method"] == "POST"

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The route's pattern and never the path, which holds ids.
                route = getattr(scope.get("route"), "path", scope["path"] if is_event else "other")
                requests = context.meters.requests(scope["method"], route, message["status"])
                requests.observe(perf_counter() - began)
            await send(message)

        await (self._take_events if is_event else self.app)(scope, receive, send_and_count)

    async def _take_events(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request({**scope, "app": self.app}, receive)
        try:
            response = await interactions.take_directly(request)
        except Exception as error:
            response = await errors.respond(request, error)
            if response.status_code == 500:
                logger.exception("POST %s failed", interactions.PATH)
        await response(scope, receive, send)

    async def _user_bundles(self, context: Context, scope: Scope) -> bytes | None:
        match = _USER_BUNDLES.fullmatch(scope["path"])
        if match is None or scope["method"] != "GET":
            return None
        authorization = next((v for name, v in scope["headers"] if name == b"authorization"), b"")
        with suppress(ValueError, HTTPException, *OUTAGES):
            user_id, query = decode_path_id(match[1]), scope["query_string"]
            options = _parse_options(query)  # first, or a bad request would be counted twice
            fresh = context.recommender.refresh(user_id)
            context.admit(authorization.decode("latin-1"), fresh)
            lookup = Lookup(user_id, fresh, options, query)
            found = context.user_lists.cached(lookup) or await self._uncached.submit(lookup)
            return context.serve(found)
        return None


@lru_cache(maxsize=256)
def _parse_options(query_string: bytes) -> UserOptions:
    values = parse_qs(query_string.decode("latin-1"), keep_blank_values=True)
    return UserOptions.model_validate(
        {k: v if k in _REPEATABLE else v[-1] for k, v in values.items()}
    )
