"""The stored item events, as sessions."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from storage import clicks
from storage.clicks import Click
from storage.database import Database
from storage.errors import InputError
from training.sessions.examples import Session
from training.sessions.settings import SmdgSettings

MIN_SESSIONS = 500


@dataclass(slots=True)
class Visit:
    last: Click
    known_since: int  # when its first event was stored
    items: list[str] = field(default_factory=list)


def read_visits(database: Database, settings: SmdgSettings, *, required: bool) -> list[Visit]:
    """In the order of their starts. Too few to learn from give none or, if `required`, an error."""
    visits = []
    with database.read() as connection:
        if required or clicks.has_at_least(connection, MIN_SESSIONS):
            latest = clicks.latest(connection, settings.max_clicks)
            visits = group(latest, settings.gap_minutes * 60_000)
    if len(visits) >= MIN_SESSIONS:
        return visits
    if required:
        raise InputError(
            f"smdg needs {MIN_SESSIONS} sessions of two or more item events, and {len(visits)} "
            "are stored: send item events with a `session_id` or a `timestamp`"
        )
    return []


def group(ordered: Iterable[Click], gap_ms: float) -> list[Visit]:
    """By `session_id`, which may span a sign-in; without one, by pauses in a user's activity."""
    visits: list[Visit] = []
    current: dict[tuple[bool, str], Visit] = {}
    for click in ordered:
        key = click.session_id is None, click.session_id or click.visitor
        visit = current.get(key)
        if visit is None or (click.session_id is None and click.at - visit.last.at > gap_ms):
            visit = current[key] = Visit(click, click.received_at)
            visits.append(visit)
        elif _came_together(visit.last, click):
            continue
        visit.last, visit.known_since = click, min(visit.known_since, click.received_at)
        visit.items.append(click.item)
    return [visit for visit in visits if len(visit.items) > 1]


def items_of(visits: Iterable[Visit]) -> list[Session]:
    return [visit.items for visit in visits]


def _came_together(first: Click, second: Click) -> bool:
    """The lines of an order, or of a batch, were not chosen one after another."""
    if second.order_id is not None and second.order_id == first.order_id:
        return True
    return second.session_id is None and second.at == first.at
