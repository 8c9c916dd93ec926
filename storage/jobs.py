"""The job queue: rows that a worker holds by a lease. One job runs at a time."""

import secrets
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, and_, extract, func, insert, select, update

from storage import tables
from storage.errors import ConflictError, NotFoundError
from storage.state import read_state
from storage.values import now, to_datetime

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Trigger: TypeAlias = Literal["request", "command", "schedule", "events", "erasure", "repair"]

LEASE_MS = 30_000
MAX_ATTEMPTS = 3
RETRY_DELAY_MS = 10_000

_jobs = tables.jobs.c


class Job(NamedTuple):
    id: str
    status: Status
    trigger: Trigger
    recipe: dict[str, Any] | None  # None: that of the model in service
    created_at: int
    started_at: int | None
    finished_at: int | None
    attempts: int  # a claimed job's count is its lease: any later claim raises it
    lease_until: int
    covers: dict[str, int] | None
    progress: dict[str, Any] | None
    metrics: dict[str, Any] | None
    model_version: str | None
    promoted: bool | None
    reason: str | None

    @property
    def version(self) -> str:
        """The name of the model that this attempt makes."""
        return f"{self.id}-{self.attempts}"


class LeaseLostError(ConflictError):
    """The job was cancelled, or another worker took it over."""


def clock(connection: Connection) -> int:
    """The database's time. Leases go by it, since the workers' hosts may disagree."""
    if connection.dialect.name == "sqlite":
        return now()
    return int(
        connection.execute(select(extract("epoch", func.clock_timestamp()))).scalar_one() * 1000
    )


def enqueue(connection: Connection, trigger: Trigger, recipe: dict[str, Any] | None = None) -> Job:
    """Add a job, unless one that does the same is waiting."""
    for job in find(connection, _jobs.status == "queued"):
        if job.recipe == recipe and (job.trigger == "erasure") == (trigger == "erasure"):
            return job
    created_at = clock(connection)
    id_ = f"{to_datetime(created_at):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    connection.execute(
        insert(tables.jobs).values(
            id=id_,
            status="queued",
            trigger=trigger,
            recipe=recipe,
            created_at=created_at,
            attempts=0,
            lease_until=0,
        )
    )
    return get(connection, id_)


def get(connection: Connection, job_id: str) -> Job:
    if found := find(connection, _jobs.id == job_id):
        return found[0]
    raise NotFoundError(f"there is no job {job_id!r}")


def find(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Job]:
    """Newest first."""
    query = select(tables.jobs).where(*conditions).order_by(_jobs.created_at.desc()).limit(limit)
    return [Job(**row._mapping) for row in connection.execute(query)]


def unfinished(connection: Connection) -> list[Job]:
    return find(connection, _jobs.status.in_(("queued", "running")))


def count_by_outcome(connection: Connection) -> dict[tuple[Status, bool], int]:
    """How many jobs there are, by status and by whether their model was promoted."""
    promoted = _jobs.promoted.is_(True)
    query = select(_jobs.status, promoted, func.count()).group_by(_jobs.status, promoted)
    return {(status, bool(was)): count for status, was, count in connection.execute(query)}


def unattended_ms(connection: Connection) -> int:
    """For how long a job has been due while no worker holds any."""
    instant, waiting = clock(connection), unfinished(connection)
    if any(job.status == "running" and job.lease_until > instant for job in waiting):
        return 0
    last_end = connection.scalar(select(func.max(_jobs.finished_at))) or 0
    due = [max(job.created_at, job.lease_until, last_end) for job in waiting]
    return instant - min([instant, *due])


def last_training(connection: Connection) -> Job | None:
    """A command that failed, perhaps on a mistyped setting, does not count."""
    mistake = (_jobs.trigger == "command") & (_jobs.status == "failed")
    found = find(
        connection, _jobs.trigger != "erasure", ~mistake, _jobs.covers.is_not(None), limit=1
    )
    return found[0] if found else None


def claim(connection: Connection, job_id: str | None = None) -> Job | None:
    """Take the oldest job that is due, or the named one, unless another is running."""
    for job in find(connection, _jobs.status == "running"):
        if job.lease_until > clock(connection):
            return None
        retry(connection, job, "its worker stopped answering", delay_ms=0)
    instant = clock(connection)
    due = find(connection, _jobs.status == "queued", _jobs.lease_until <= instant)
    job_ids = [job.id for job in due if job_id in (None, job.id)]
    if not job_ids:
        return None
    state = read_state(connection)
    connection.execute(
        update(tables.jobs)
        .where(_jobs.id == job_ids[-1])
        .values(
            status="running",
            attempts=_jobs.attempts + 1,
            started_at=instant,
            lease_until=instant + LEASE_MS,
            covers={"position": state.position, "catalogue_revision": state.catalogue_revision},
            progress=None,
        )
    )
    return get(connection, job_ids[-1])


def renew(connection: Connection, job: Job, progress: dict[str, Any] | None) -> None:
    _update_held(connection, job, lease_until=clock(connection) + LEASE_MS, progress=progress)


def finish(connection: Connection, job: Job, status: Status, reason: str, **results: Any) -> None:
    """End the job. Anything else in the transaction is undone if the lease is lost."""
    results.setdefault("promoted", False)
    _update_held(
        connection, job, status=status, reason=reason, finished_at=clock(connection), **results
    )


def retry(connection: Connection, job: Job, cause: str, delay_ms: int | None = None) -> None:
    """Queue the job again after a failure, if it has attempts left."""
    if job.attempts >= MAX_ATTEMPTS:
        finish(connection, job, "failed", f"gave up after {job.attempts} attempts: {cause}")
    else:
        delay = RETRY_DELAY_MS * job.attempts if delay_ms is None else delay_ms
        release(connection, job, f"will be tried again: {cause}", delay)


def release(connection: Connection, job: Job, reason: str, delay_ms: int = 0) -> None:
    _update_held(
        connection, job, status="queued", reason=reason, lease_until=clock(connection) + delay_ms
    )


def cancel(connection: Connection, job_id: str) -> None:
    """A running job's worker notices when it next renews its lease."""
    status = get(connection, job_id).status
    if status in ("succeeded", "failed"):
        raise ConflictError(f"job {job_id} has already {status}")
    connection.execute(
        update(tables.jobs)
        .where(_jobs.id == job_id, _jobs.status != "cancelled")
        .values(
            status="cancelled",
            reason="cancelled on request",
            promoted=False,
            finished_at=clock(connection),
        )
    )


def _update_held(connection: Connection, job: Job, **values: Any) -> None:
    held = and_(_jobs.id == job.id, _jobs.status == "running", _jobs.attempts == job.attempts)
    if not connection.execute(update(tables.jobs).where(held).values(values)).rowcount:
        raise LeaseLostError(f"job {job.id} was cancelled, or taken over by another worker")
