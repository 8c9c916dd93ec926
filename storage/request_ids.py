"""Request ids carry the name of what answered, so that a read needs no database write."""

import os
import re

POPULAR = "popular"

_REQUEST_ID = re.compile(r"([\w-]+)\.[0-9a-f]{16}", re.ASCII)


def issue(answered_by: str) -> str:
    """A new id for an answer from this model version, or from `POPULAR`."""
    return f"{answered_by}.{os.urandom(8).hex()}"


def answered_by(request_id: str) -> str | None:
    match = _REQUEST_ID.fullmatch(request_id)
    return match[1] if match else None
