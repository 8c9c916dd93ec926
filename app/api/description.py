"""What the OpenAPI document says beyond the routes' own types: the key, and the examples."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from app.api.examples import EXAMPLES, Examples
from app.api.guards import SECURITY_SCHEME

INTRODUCTION = """\
Press **Authorize** and paste a key. Unless you set your own, they are in `client.key` and
`admin.key` in the service's home. The examples use the ids of the shop that `hyperbundle demo`
serves. What you send from this page is really stored."""

TAGS = [
    {"name": "recommendations", "description": "Ranked lists. The client key opens them"},
    {"name": "interactions", "description": "What users and guests do"},
    {"name": "catalogue", "description": "Bundles and items. Writing needs the admin key"},
    {"name": "users", "description": "Stored histories. They need the admin key"},
    {"name": "admin", "description": "Training jobs and models. They need the admin key"},
    {"name": "health", "description": "Only the metrics need a key, the admin's"},
    {"name": "console", "description": "The console's own data. Any release may change these"},
]

_KEY = {"type": "http", "scheme": "bearer", "description": "The client key or the admin key"}


def install(app: FastAPI) -> None:
    generate = app.openapi

    @cache
    def described() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {SECURITY_SCHEME: _KEY}
        for route, examples in EXAMPLES.items():
            method, path = route.split()
            _attach(examples, document["paths"][path][method.lower()])
        return document

    app.openapi = described  # type: ignore[method-assign]


def _attach(examples: Examples, operation: dict[str, Any]) -> None:
    parameters = {parameter["name"]: parameter for parameter in operation.get("parameters", ())}
    for name, value in examples.parameters.items():
        parameters[name]["example"] = value
    if examples.bodies:
        operation["requestBody"]["content"]["application/json"]["examples"] = {
            name: {"summary": name, "value": body} for name, body in examples.bodies.items()
        }
