"""Libraries that only some settings need."""

from collections.abc import Iterator
from contextlib import contextmanager

from storage.errors import InputError


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around an import: if it fails, say what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{purpose} needs the `{extra}` extra of hyperbundle") from error
