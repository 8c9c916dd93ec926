"""What makes two events the same one.

An event has a key, and a unique index refuses a visitor's second event with that key. Only an
order line that comes once with an `event_id` and once without needs more.
"""

import hashlib
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, TypeAlias

import orjson
from sqlalchemy import Connection, Select, func, select, update

from storage import tables
from storage.bulk import Columns, in_pairs, kept
from storage.database import chunks

_events = tables.events.c
_LINE = ("visitor", "order_id", "kind", "target", "type")
_Line: TypeAlias = tuple[Any, ...]

_HAS_BOTH_IDS = _events.order_id.is_not(None) & _events.event_id.is_not(None)
_ANY_WITH_BOTH_IDS = select(func.min(_events.order_id)).where(_HAS_BOTH_IDS)
_SELECT_LINES = select(_events.position, *_events[_LINE])
_BY_KEY = _SELECT_LINES.where(in_pairs(_events.visitor, _events.key, "pairs"))
_BY_ORDER = _SELECT_LINES.where(_HAS_BOTH_IDS, in_pairs(_events.visitor, _events.order_id, "pairs"))


def key_of(*parts: object) -> int:
    """A stable 64-bit key. Keys are compared only within one visitor's events."""
    return keys_of([parts])[0]


def keys_of(rows: Iterable[tuple[object, ...]]) -> list[int]:
    """`key_of` for the parts in each row."""
    blake, number = hashlib.blake2b, int.from_bytes
    return [number(blake(t, digest_size=8).digest(), signed=True) for t in map(orjson.dumps, rows)]


def event_keys(columns: Columns) -> Sequence[int]:
    """By the `event_id`, or else the order line, or else the `row_key`, or else at random."""
    keys: Sequence[int] = columns["row_key"]
    if None in keys:
        drawn = array("q", os.urandom(8 * len(keys)))
        keys = [draw if key is None else key for key, draw in zip(keys, drawn, strict=True)]
    if not (any(columns["event_id"]) or any(columns["order_id"])):
        return keys
    identities = [
        ("event", event_id) if event_id else line[1] and _identity(line)
        for event_id, line in zip(columns["event_id"], _lines(columns), strict=True)
    ]
    known = iter(keys_of(filter(None, identities)))
    return [next(known) if has else key for has, key in zip(identities, keys, strict=True)]


def without_repeated_order_lines(connection: Connection, columns: Columns) -> Columns:
    """Drop an order line that is stored with an `event_id` and comes without, or the reverse.

    A webhook and an export differ in this way.
    """
    if not any(columns["order_id"]):
        return columns
    if not any(columns["event_id"]) and not connection.scalar(_ANY_WITH_BOTH_IDS):
        return columns
    lines, has_ids = list(_lines(columns)), list(map(bool, columns["event_id"]))
    without_ids = (line for line, has_id in zip(lines, has_ids, strict=True) if not has_id)
    seen = {  # by whether with an id
        True: {row[1:] for row in _stored_with_id(connection, without_ids)},
        False: {row[1:] for row in _stored_without_id(connection, compress(lines, has_ids))},
    }
    if len(set(has_ids)) == 1 and not any(seen.values()):
        return columns
    keep = []
    for has_id, line in zip(has_ids, lines, strict=True):
        keep.append(line[1] is None or line not in seen[not has_id])
        if keep[-1]:
            seen[has_id].add(line)
    return kept(columns, keep)


def keep_through_undo(connection: Connection, columns: Columns) -> None:
    """An imported event that the API has acknowledged as a duplicate is no longer the import's."""
    lines = set(_lines(columns))
    repeated = [
        *_find(connection, _BY_KEY, zip(columns["visitor"], columns["key"], strict=True)),
        *_stored_without_id(connection, lines),
        *(row for row in _stored_with_id(connection, lines) if row[1:] in lines),
    ]
    disown = update(tables.events).where(_events.import_id.is_not(None)).values(import_id=None)
    for chunk in chunks(row[0] for row in repeated):
        connection.execute(disown.where(_events.position.in_(chunk)))


def _lines(columns: Columns) -> Iterator[_Line]:
    return zip(*(columns[name] for name in _LINE), strict=True)


def _identity(line: _Line) -> tuple[object, ...]:
    return "order", *line[1:]


def _stored_with_id(connection: Connection, lines: Iterable[_Line]) -> Sequence[Any]:
    """The lines that are stored with an `event_id` in the same orders as these."""
    return _find(connection, _BY_ORDER, {line[:2] for line in lines if line[1]})


def _stored_without_id(connection: Connection, lines: Iterable[_Line]) -> Sequence[Any]:
    ordered = [line for line in lines if line[1]]
    keys = keys_of(map(_identity, ordered))
    return _find(connection, _BY_KEY, zip((line[0] for line in ordered), keys, strict=True))


def _find(connection: Connection, query: Select[Any], pairs: Iterable[Any]) -> Sequence[Any]:
    """The position and the line of each event that the query finds for these pairs."""
    wanted = list(pairs)
    return connection.execute(query, {"pairs": wanted}).all() if wanted else ()
