"""When to retrain without being asked."""

from cronsim import CronSim
from sqlalchemy import Connection

from storage import histories, jobs
from storage.jobs import Job, Trigger
from storage.state import read_state
from storage.values import to_datetime

_MIN_NEW_EVENTS = 1000
_NEW_SHARE = 0.1


class Schedule:
    def __init__(self, cron: str | None, after_events: int | None) -> None:
        """`cron` is read in UTC. `after_events` is 0 for never, or None to grow with the log."""
        self._cron, self._after_events = cron, after_events
        self._checked_at: int | None = None

    def due(self, connection: Connection, instant: int | None = None) -> Trigger | None:
        instant = jobs.clock(connection) if instant is None else instant
        last, state = jobs.last_training(connection), read_state(connection)
        has_ticked = self._has_ticked(last, instant)
        covers = (last and last.covers) or {"position": 0, "catalogue_revision": 0}
        has_changed = (state.position, state.catalogue_revision) != (
            covers["position"],
            covers["catalogue_revision"],
        )
        # A job that failed or was cancelled left its changes unlearned.
        is_wanted = has_changed or (last is not None and last.status != "succeeded")
        if has_ticked and is_wanted and state.position:
            return "schedule"
        if _has_rested(last, instant) and self._has_enough(
            connection, covers["position"], state.position
        ):
            return "events"
        return None

    def _has_ticked(self, last: Job | None, instant: int) -> bool:
        """A tick that passed while no worker ran counts; one that found nothing to do does not."""
        marks = [mark for mark in (self._checked_at, last and last.started_at) if mark]
        self._checked_at = instant
        if self._cron is None or not marks:
            return False
        tick = next(CronSim(self._cron, to_datetime(max(marks))), None)
        return tick is not None and tick <= to_datetime(instant)

    def _has_enough(self, connection: Connection, covered: int, position: int) -> bool:
        needed = self._after_events
        if needed is None:
            needed = max(_MIN_NEW_EVENTS, round(_NEW_SHARE * covered))
        # Positions have gaps, so their difference is only a cheap upper bound.
        return (
            0 < needed <= position - covered
            and histories.count_after(connection, covered) >= needed
        )


def _has_rested(last: Job | None, instant: int) -> bool:
    """However fast events come, they keep the worker busy at most half the time."""
    if last is None or last.started_at is None or last.finished_at is None:
        return True
    return instant - last.finished_at >= last.finished_at - last.started_at
