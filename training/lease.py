"""A worker's hold on the job that it runs."""

import time
from contextlib import suppress
from typing import Any

from storage import jobs
from storage.database import OUTAGES, Database
from storage.jobs import Job, LeaseLostError

_RENEW_SECONDS = 1.0
# The holder gives up at this share of the lease, before another worker can take the job.
_SAFE_SHARE = 0.7


class Lease:
    def __init__(self, database: Database, job: Job) -> None:
        self._database, self._job = database, job
        self._renewed_at, self._tried_at = time.monotonic(), 0.0

    def keep(self, progress: dict[str, Any] | None) -> None:
        """Call this often. A short outage of the database does not cost the work done so far."""
        if time.monotonic() - self._tried_at < _RENEW_SECONDS:
            return
        self._tried_at = time.monotonic()
        with suppress(*OUTAGES):
            with self._database.write() as connection:
                jobs.renew(connection, self._job, progress)
            self._renewed_at = self._tried_at
            return
        if (time.monotonic() - self._renewed_at) * 1000 > _SAFE_SHARE * jobs.LEASE_MS:
            raise LeaseLostError(f"the lease on job {self._job.id} could not be renewed")
