"""Every error as JSON, in one shape."""

import logging
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from storage.database import OUTAGES
from storage.errors import ConflictError, HyperbundleError, NotFoundError

ONE, MANY = "<one>", "<many>"  # tags for a body that is an object or an array; not part of a field

_LOG_SECONDS = 10
_STATUSES = {NotFoundError: 404, ConflictError: 409}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    status: int
    message: str
    field: str | None = Field(None, description="Where the cause is, such as `body[3].user_id`")


class ErrorBody(BaseModel):
    error: Problem


def install(app: FastAPI) -> None:
    for kind in (
        RequestValidationError,
        HTTPException,
        HyperbundleError,
        *OUTAGES,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, respond)


async def respond(_request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            first = error.errors()[0]
            field = _field(first["loc"])
            return error_response(
                422, f"{field}: {first['msg'].removeprefix('Value error, ')}", field
            )
        case HTTPException():
            return error_response(error.status_code, error.detail, headers=error.headers)
        case HyperbundleError():
            status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 422)
            return error_response(status, str(error))
        case OSError():
            return _unavailable("the model store", error)
        case _ if isinstance(error, OUTAGES):
            return _unavailable("the database", getattr(error, "orig", error))
    return error_response(500, HTTPStatus.INTERNAL_SERVER_ERROR.phrase)


def _unavailable(what: str, cause: Exception) -> Response:
    _log_once(f"{what} is unavailable: {cause}", time.monotonic() // _LOG_SECONDS)
    return error_response(503, f"{what} is unavailable", headers={"Retry-After": "1"})


@lru_cache(maxsize=16)
def _log_once(message: str, _period: float) -> None:
    """An outage fails every request, and must not flood the log."""
    logger.error("%s", message)


def _field(location: Sequence[str | int]) -> str:
    parts = [part for part in location if part not in (ONE, MANY)]
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p[:100]}" for p in parts).lstrip(".")


def error_response(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    body = ErrorBody(error=Problem(status=status, message=message, field=field))
    return Response(body.model_dump_json(), status, headers, "application/json")
