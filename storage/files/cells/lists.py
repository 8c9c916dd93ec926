"""Cells that hold several ids or tags: `a|b`, `a, b`, or JSON."""

from storage.files.columns import TARGETS
from storage.files.formats.json_lines import decode_json


def read_list(text: str) -> list[object]:
    if text.startswith(("[", "{")):
        try:
            members = decode_json(text)
        except (ValueError, RecursionError):
            raise ValueError(f'{text[:40]!r} is not a JSON list, such as ["a", "b"]') from None
        return list(map(_id_of, members.values() if isinstance(members, dict) else members))
    separator = next((mark for mark in "|;" if mark in text), ",")
    return [part.strip() for part in text.split(separator) if part.strip()]


def _id_of(member: object) -> object:
    """A list of components often describes each one, with its quantity and the like."""
    if isinstance(member, dict):
        return next((member[key] for key in (*TARGETS, "sku", "id") if key in member), member)
    return member
