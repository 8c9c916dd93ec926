"""Routes for the console's overview."""

from datetime import date

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.api.context import Service
from app.api.guards import router_for
from app.console.traffic import Traffic, read_traffic
from storage import activity, histories, jobs, registry, search
from storage.values import to_datetime

router = router_for("admin", "console")

_DAYS = 30


class Day(BaseModel):
    date: date
    events: dict[str, int] = Field(description="By type")


class Stored(BaseModel):
    events: int
    bundles: int
    items: int
    untrained_events: int
    model_age_seconds: float | None
    days: list[Day]
    days_cover: int | None = Field(description="If not all events: this many, the last received")


@router.get("/console/data/traffic")
def traffic(service: Service) -> Traffic:
    """Since this server started, over all its processes. Other replicas count their own."""
    return read_traffic(service.meters)


@router.get("/console/data/stored")
def stored(service: Service) -> Stored:
    """From the database, so every replica gives the same."""
    with service.database.read() as connection:
        model, instant = registry.in_service(connection), jobs.clock(connection)
        events = histories.count_after(connection, 0)
        return Stored(
            events=events,
            bundles=search.count(connection, "bundle"),
            items=search.count(connection, "item"),
            untrained_events=histories.count_after(connection, model.position) if model else events,
            model_age_seconds=(instant - model.trained_at) / 1000 if model else None,
            days=_days(connection, instant // activity.DAY),
            days_cover=activity.RECENT_EVENTS if events > activity.RECENT_EVENTS else None,
        )


def _days(connection: Connection, today: int) -> list[Day]:
    days = {
        day: Day(date=to_datetime(day * activity.DAY).date(), events={})
        for day in range(today - _DAYS + 1, today + 1)
    }
    for day, type_, events in activity.by_day(connection, min(days)):
        # The clock of the host that took an event may be ahead of the database's.
        counts = days[min(day, today)].events
        counts[type_] = counts.get(type_, 0) + events
    return list(days.values())
