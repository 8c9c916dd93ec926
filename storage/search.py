"""Finding and counting the products that have not been deleted."""

from sqlalchemy import ColumnElement, Connection, func, or_, select

from storage.products import LIVE, TABLES
from storage.records import Kind

_MAX_WORDS = 8


def find_ids(connection: Connection, kind: Kind, text: str, limit: int) -> list[str]:
    """Those whose title or id holds every word: an exact id, then short titles that hold all."""
    c, words = TABLES[kind].c, text.split()[:_MAX_WORDS]
    name = func.coalesce(c.title, c.id)
    conditions = [_holds(name, word) | _holds(c.id, word) for word in words]
    closest = c.id != text.strip(), *(~_holds(name, word) for word in words), func.length(name)
    query = select(c.id).where(c.status.in_(LIVE), *conditions)
    return list(connection.scalars(query.order_by(*closest, c.id).limit(limit)))


def count(connection: Connection, kind: Kind) -> int:
    live = TABLES[kind].c.status.in_(LIVE)
    return connection.execute(select(func.count()).where(live)).scalar_one()


def _holds(column: ColumnElement[str], word: str) -> ColumnElement[bool]:
    # SQLite folds the case of ASCII letters only.
    spellings = {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
    return or_(*(column.icontains(spelling, autoescape=True) for spelling in sorted(spellings)))
