"""The outermost layer. It keeps paths percent-encoded, and takes the hot route past FastAPI."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import parse_qs, quote

from fastapi import FastAPI
from sqlalchemy.exc import OperationalError
from starlette.types import Receive, Scope, Send

from app.api.context import Context
from app.api.guards import decode_path_id
from app.service.options import UserOptions

_USER_BUNDLES = re.compile("/users/([^/]+)/bundles")
_REPEATABLE = ("exclude", "tag", "contains")


class FrontDoor:
    """FastAPI's routing and validation would halve the rate of GET /users/{id}/bundles.

    Only good requests are answered here. The others go on to the declared route, for its errors.
    """

    def __init__(self, app: FastAPI) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            raw: bytes = scope["raw_path"]
            scope["path"] = raw.decode() if raw.isascii() else quote(raw, safe="/%")
            if body := self._user_bundles(scope):
                headers = [
                    (b"content-type", b"application/json"),
                    (b"content-length", b"%d" % len(body)),
                ]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                await send({"type": "http.response.body", "body": body})
                return
        await self.app(scope, receive, send)

    def _user_bundles(self, scope: Scope) -> bytes | None:
        match = _USER_BUNDLES.fullmatch(scope["path"])
        if match is None or scope["method"] != "GET":
            return None
        context: Context = self.app.state.context
        authorization = next((v for name, v in scope["headers"] if name == b"authorization"), b"")
        with suppress(ValueError, OperationalError):
            user_id = decode_path_id(match[1])
            fresh = context.recommender.refresh(user_id)
            if context.keyring.role_of(authorization.decode("latin-1"), fresh.state.keys_revision):
                query = scope["query_string"]
                return context.user_lists.body(user_id, fresh, _parse_options(query), query)
        return None


@lru_cache(maxsize=256)
def _parse_options(query_string: bytes) -> UserOptions:
    values = parse_qs(query_string.decode("latin-1"), keep_blank_values=True)
    return UserOptions.model_validate(
        {k: v if k in _REPEATABLE else v[-1] for k, v in values.items()}
    )
