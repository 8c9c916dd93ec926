"""What a request passes before its handler: a key first, then a bounded, well-formed body.

Dependencies would run too late, since FastAPI reads the whole body before them.
"""

from collections.abc import Callable, Coroutine, Sequence, Set
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel
from pydantic_core import from_json

from app.api.context import context_of
from app.api.errors import ErrorBody
from storage.keys import Role
from storage.values import parse_id

MAX_BODY_BYTES = 16 * 2**20
MAX_BATCH = 10_000
SECURITY_SCHEME = "key"
CLIENT_ROLES: tuple[Role, ...] = ("client", "admin")


def decode_path_id(segment: str) -> str:
    """Routing sees the path still percent-encoded, so that an id may hold a slash."""
    try:
        return parse_id(unquote(segment, errors="strict"))
    except UnicodeDecodeError:
        raise ValueError("must be percent-encoded UTF-8") from None


PathId = Annotated[str, AfterValidator(decode_path_id)]


class _JsonRequest(Request):
    _content: bytes
    _document: Any

    async def load(self) -> None:
        too_large = HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES} bytes")
        if int(self.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise too_large
        content = bytearray()
        async for chunk in self.stream():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                raise too_large
        self._content = bytes(content)
        if content and "json" not in self.headers.get("content-type", "json").lower():
            raise HTTPException(415, "send the body with `Content-Type: application/json`")
        try:
            # This parser refuses deep nesting, NaN and lone surrogates, which `json` lets through.
            self._document = from_json(content, allow_inf_nan=False) if content else None
        except ValueError as error:
            problem = {"loc": ("body",), "msg": f"not acceptable JSON: {error}"}
            raise RequestValidationError([problem]) from None

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._document


async def guard(
    request: Request, roles: Sequence[Role], options: Set[str] | None, *, has_body: bool
) -> Request:
    """The request with its body read, if it has a key of these roles and no other options."""
    context = await context_of(request)
    authorization = request.headers.get("authorization", "")
    if context.admit(authorization, context.recommender.reader.freshness()) not in roles:
        raise HTTPException(403, "this route needs the admin key")
    if options is not None and (unknown := request.query_params.keys() - options):
        problem = {"loc": ("query", min(unknown)), "msg": "this route has no such option"}
        raise RequestValidationError([problem])
    if has_body:
        request = _JsonRequest(request.scope, request.receive)
        await request.load()
    return request


class _ClientRoute(APIRoute):
    roles: ClassVar[tuple[Role, ...]] = CLIENT_ROLES

    def __init__(self, *args: Any, **options: Any) -> None:
        options["openapi_extra"] = {"security": [{SECURITY_SCHEME: []}]}
        super().__init__(*args, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler, names = super().get_route_handler(), self._option_names()

        async def guarded(request: Request) -> Response:
            has_body = self.body_field is not None
            return await handler(await guard(request, self.roles, names, has_body=has_body))

        return guarded

    def _option_names(self) -> set[str] | None:
        """None if the options are a model, which refuses unknown names by itself."""
        fields = self.dependant.query_params
        kinds = (field.field_info.annotation for field in fields)
        if any(isinstance(kind, type) and issubclass(kind, BaseModel) for kind in kinds):
            return None
        return {field.alias for field in fields}


class _AdminRoute(_ClientRoute):
    roles = ("admin",)


def router_for(role: Role, tag: str) -> APIRouter:
    """Routes that need a key of this role. The admin key opens them all."""
    return APIRouter(
        route_class=_AdminRoute if role == "admin" else _ClientRoute,
        tags=[tag],
        responses={"4XX": {"model": ErrorBody}, 503: {"model": ErrorBody}},
        strict_content_type=False,
    )
