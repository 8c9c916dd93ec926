"""The catalogue's words that ranking does not otherwise load."""

from sqlalchemy import Connection, func, select

from storage import tables

# Every API process holds these, and a description says what it is about early on.
_DESCRIPTION_CHARACTERS = 1000


def descriptions_since(connection: Connection, revision: int) -> dict[str, str]:
    """The opening of each changed bundle's description, if it has one."""
    c = tables.bundles.c
    query = select(c.id, func.substr(c.description, 1, _DESCRIPTION_CHARACTERS))
    changed = query.where(c.revision > revision, c.description.is_not(None))
    return dict(connection.execute(changed).all())


def item_titles_since(connection: Connection, revision: int) -> dict[str, str | None]:
    c = tables.items.c
    changed = select(c.id, c.title).where(c.revision > revision)
    # None takes a title away, and a first reading has none to lose.
    query = changed if revision else changed.where(c.title.is_not(None))
    return dict(connection.execute(query).all())
