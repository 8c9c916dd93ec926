import pytest

from storage import jobs
from storage.jobs import LeaseLostError
from storage.values import now
from tests.service import run_here
from training import runner
from training.child import ChildFailedError, run_in_child
from training.schedule import Schedule

HOUR = 3_600_000


def job_of(service, job_id):
    return service.ok("GET", f"/admin/jobs/{job_id}")


def retrain(service):
    return service.ok("POST", "/admin/retrain")["job_id"]


def claim(service):
    with service.database.write() as connection:
        return jobs.claim(connection)


def during_training(monkeypatch, action):
    def run(function, task, watch):
        result = run_here(function, task, watch)
        action()
        return result

    monkeypatch.setattr(runner, "run_in_child", run)


def test_retrain_answers_with_the_waiting_job_and_keeps_the_recipe(trained):
    response = trained.post("/admin/retrain")
    job_id = response.json()["job_id"]
    assert (response.status_code, retrain(trained)) == (202, job_id)
    assert job_of(trained, job_id)["status"] == "queued"
    trained.worker().step()
    job = job_of(trained, job_id)
    assert (job["status"], job["promoted"], job["progress"]["stage"]) == (
        "succeeded",
        True,
        "exporting",
    )
    assert trained.answer("u0-0")["model_version"] == job["model_version"]
    new, old = trained.ok("GET", "/admin/models")["models"]
    assert new["settings"] == old["settings"] != {}


def test_one_job_runs_at_a_time(service):
    first = retrain(service)
    assert claim(service).id == first
    assert retrain(service) != first
    assert claim(service) is None


def test_an_expired_lease_passes_on_and_fences_off_its_holder(service, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_MS", -1)
    job_id = retrain(service)
    first, second = claim(service), claim(service)
    assert (second.id, second.attempts) == (job_id, 2)
    with pytest.raises(LeaseLostError), service.database.write() as connection:
        jobs.finish(connection, first, "succeeded", "")
    assert (claim(service).attempts, claim(service)) == (3, None)
    assert (
        job_of(service, job_id)["reason"]
        == "gave up after 3 attempts: its worker stopped answering"
    )


def test_a_crash_is_retried_a_bounded_number_of_times(service, monkeypatch):
    def crash(*_):
        raise ChildFailedError("out of memory")

    monkeypatch.setattr(runner, "run_in_child", crash)
    monkeypatch.setattr(jobs, "RETRY_DELAY_MS", 0)
    job_id, statuses = retrain(service), []
    for _ in range(4):
        service.worker().step()
        statuses.append(job_of(service, job_id)["status"])
    assert statuses == ["queued", "queued", "failed", "failed"]
    assert job_of(service, job_id)["reason"] == "gave up after 3 attempts: out of memory"


def test_a_job_cancelled_at_the_last_moment_promotes_nothing(trained, monkeypatch):
    job_id = retrain(trained)
    during_training(monkeypatch, lambda: trained.ok("POST", f"/admin/jobs/{job_id}/cancel"))
    trained.worker().step()
    assert job_of(trained, job_id)["status"] == "cancelled"
    assert len(trained.ok("GET", "/admin/models")["models"]) == 1
    assert len(trained.stored_versions()) == 1


def test_a_model_promoted_by_hand_meanwhile_is_not_overridden(trained, monkeypatch):
    first = trained.answer("u0-0")["model_version"]
    trained.train()
    during_training(monkeypatch, lambda: trained.ok("POST", f"/admin/models/{first}/promote"))
    assert "put in service meanwhile" in trained.train()["reason"]
    assert trained.answer("u0-0")["model_version"] == first


def test_a_stopped_worker_hands_its_job_back(trained):
    job_id, worker = retrain(trained), trained.worker()
    worker.stopping.set()
    worker.step()
    assert job_of(trained, job_id)["status"] == "queued"
    trained.worker().step()
    assert job_of(trained, job_id)["promoted"]


def test_a_child_that_dies_is_reported():
    with pytest.raises(ChildFailedError, match="ended with code 7"):
        run_in_child("tests.training.children:exit_with", 7, lambda progress: None)


def due(service, schedule, hours=0):
    with service.database.read() as connection:
        return schedule.due(connection, now() + hours * HOUR)


def test_the_schedule_skips_a_tick_when_nothing_changed(trained):
    schedule = Schedule("0 * * * *", 0)
    assert due(trained, schedule, hours=1) is None
    trained.buy("ann", "b0-0")
    assert due(trained, schedule, hours=1) is None  # that tick is spent
    assert due(trained, schedule, hours=2) == "schedule"


def test_a_tick_missed_while_no_worker_ran_is_made_up(trained):
    trained.ok("PATCH", "/bundles/b0-0", {"items": ["i1-1"]})
    assert due(trained, Schedule("0 3 * * *", 0), hours=25) == "schedule"


def test_enough_new_events_start_a_training(trained):
    schedule = Schedule(None, 3)
    trained.buy("ann", *["b0-0"] * 5, event_id="the same")
    trained.buy("ann", "b0-1")
    assert due(trained, schedule, hours=1) is None
    trained.buy("ann", "b0-2")
    assert due(trained, schedule, hours=1) == "events"


def test_by_default_a_new_shop_is_trained_unasked(service, planted):
    assert due(service, Schedule(None, None)) is None
    planted.store(service.database)
    assert due(service, Schedule(None, None)) == "events"


def test_a_mistyped_command_does_not_put_off_a_training_that_is_due(service, planted):
    planted.store(service.database)
    assert service.train(epoch=3)["status"] == "failed"
    assert due(service, Schedule(None, None)) == "events"
