from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from storage import jobs
from storage.database import Database
from storage.values import now


def test_racing_workers_take_each_job_once_and_one_at_a_time(database, database_url):
    with database.write() as connection:
        queued = [jobs.enqueue(connection, "command", {"number": n}).id for n in range(12)]
    running, taken = set(), []

    def work(_):
        with closing(Database(database_url)) as own:
            while len(taken) < len(queued):
                with own.write() as connection:
                    job = jobs.claim(connection)
                if job is not None:
                    running.add(job.id)
                    with own.write() as connection:
                        taken.append((job.id, len(running)))
                        running.remove(job.id)
                        jobs.finish(connection, job, "succeeded", "")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert sorted(taken) == [(job_id, 1) for job_id in sorted(queued)]


@pytest.mark.slow
def test_a_host_whose_clock_is_ahead_steals_no_lease(postgres_server, monkeypatch):
    with closing(Database(postgres_server.new_database())) as database, database.write() as held:
        jobs.enqueue(held, "request")
        assert jobs.claim(held) is not None
        monkeypatch.setattr(jobs, "now", lambda: now() + 3_600_000)
        assert jobs.claim(held) is None
