"""The console's files. They hold no data, so they need no key."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

FOLDER = Path(__file__).with_name("static")

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser then refuses to parse text as HTML
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or an upgrade could leave a browser with modules of two releases
}


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_HEADERS)
        return response


def install(app: FastAPI) -> None:
    @app.get("/console", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(FOLDER / "index.html", headers=_HEADERS)

    @app.get("/console/", include_in_schema=False)
    async def without_slash() -> Response:
        return RedirectResponse("../console")

    @app.get("/", include_in_schema=False)
    async def root() -> Response:
        return RedirectResponse("console")

    app.mount("/console/static", _Files(directory=FOLDER))
