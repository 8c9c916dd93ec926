"""Errors whose message is written for the person who caused them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class HyperbundleError(Exception):
    """Shown as it is, with no traceback, by the command line and the API."""


class InputError(HyperbundleError):
    """A file, setting or request is not acceptable."""


class NotFoundError(HyperbundleError):
    """The named thing is not stored."""


class ConflictError(HyperbundleError):
    """The request is well formed, but what is stored rules it out."""


def problems_of(error: "ValidationError") -> str:
    """On one line, each after the field that it is in."""
    return "; ".join(": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
