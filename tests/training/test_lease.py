import pytest
from sqlalchemy import update
from sqlalchemy.exc import OperationalError

from storage import jobs, tables
from storage.jobs import LeaseLostError
from tests.service import run_here
from training import lease, runner


def test_a_worker_that_lost_its_lease_promotes_nothing(trained, monkeypatch):
    before = trained.answer("u0-0")["model_version"]

    def train_and_lose_the_lease(function, task, watch):
        outcome = run_here(function, task, watch)
        assert outcome.passed
        with trained.database.write() as connection:
            connection.execute(update(tables.jobs).values(lease_until=0))
            assert jobs.claim(connection).attempts == 2
        return outcome

    monkeypatch.setattr(runner, "run_in_child", train_and_lose_the_lease)
    monkeypatch.setattr(
        lease.Lease, "keep", lambda *_: None
    )  # so that only the last check can tell
    assert trained.train()["status"] == "running"
    assert [m["version"] for m in trained.ok("GET", "/admin/models")["models"]] == [before]
    assert trained.stored_versions() == {before}


def test_a_holder_outlasts_a_short_outage_but_stops_before_its_lease_ends(database, monkeypatch):
    def fail(*_):
        raise OperationalError(None, None, OSError("down"))

    with database.write() as connection:
        jobs.enqueue(connection, "request")
        job = jobs.claim(connection)
    monkeypatch.setattr(jobs, "renew", fail)
    monkeypatch.setattr(lease.time, "monotonic", lambda: seconds)
    seconds = 100
    held = lease.Lease(database, job)
    seconds += 10
    held.keep(None)
    seconds += jobs.LEASE_MS / 1000 - 15
    with pytest.raises(LeaseLostError):
        held.keep(None)
