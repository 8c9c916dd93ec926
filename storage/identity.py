"""Merging one history into another, and erasing a person."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, func, insert, select, update

from storage import log, tables, visitors
from storage.bulk import Columns, among, insert_new
from storage.errors import ConflictError
from storage.values import now

_events = tables.events.c
_merges = tables.merges.c


def merge(connection: Connection, source: str, user_id: str) -> int:
    """Give a visitor's past and future events to a user, and return how many moved."""
    target = visitors.owner(connection, visitors.of_user(user_id))
    owner = visitors.owner(connection, source)
    if owner == target:
        return 0
    if owner != source:
        raise ConflictError("that history was already merged into another user's")
    if visitors.erased(connection, [source, target]):
        raise ConflictError("an erased user or session cannot be merged")
    connection.execute(
        update(tables.merges).where(_merges.merged_into == source).values(merged_into=target)
    )
    connection.execute(insert(tables.merges).values(visitor=source, merged_into=target))
    return log.append_again(connection, _events.visitor == source)


def aliases_of(connection: Connection, user_id: str) -> list[str]:
    """Every visitor that is, or was merged with, this user."""
    owner = visitors.owner(connection, visitors.of_user(user_id))
    return [owner, *connection.scalars(select(_merges.visitor).where(_merges.merged_into == owner))]


def erase(connection: Connection, user_id: str) -> int:
    """Erase a user, the ids merged with them and their sessions; return how many events went."""
    owner, *aliases = aliases_of(connection, user_id)
    connection.execute(delete(tables.merges).where(_merges.merged_into == owner))
    session_ids = connection.scalars(
        select(_events.session_id)
        .where(_events.visitor == owner, _events.session_id.is_not(None))
        .distinct()
    )
    sessions = {visitors.of_session(session_id) for session_id in session_ids}
    # On a shared computer, a session that this user touched may be somebody else's by now.
    sessions -= visitors.merged_into(connection, sessions).keys()
    person = {owner, *aliases, *sessions}
    add_tombstones(connection, dict.fromkeys(map(visitors.digest, person), now()))
    return log.remove(connection, among(_events.visitor, person))


def add_tombstones(connection: Connection, erased_at: Mapping[str, int]) -> None:
    """Refuse, from now on, the events of the visitors that have these digests."""
    columns: Columns = {"digest": list(erased_at), "erased_at": list(erased_at.values())}
    insert_new(connection, tables.tombstones, columns)


def first_erasure_since(connection: Connection, instant: int) -> int | None:
    column = tables.tombstones.c.erased_at
    first: int | None = connection.scalar(select(func.min(column)).where(column >= instant))
    return first
