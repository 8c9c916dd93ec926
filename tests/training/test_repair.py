"""Recovery from snapshots that cannot be read."""

import pytest

from app.service import model_slot
from storage import jobs, registry
from storage.model_store import FolderShelf
from tests.backends.programs import wait_for

pytestmark = pytest.mark.slow  # each trains several times


def serving(service):
    answer = service.answer("u0-0")
    return answer["source"], answer["model_version"]


def newest_job(service):
    return service.ok("GET", "/admin/jobs")["jobs"][0]


def test_a_new_replica_serves_the_earlier_model_until_a_worker_has_repaired(trained, new_service):
    first, second = serving(trained), trained.train()["model_version"]
    trained.damage(second)
    replica = new_service()
    assert (serving(replica), replica.get("/readyz").status_code) == (first, 200)
    assert "hyperbundle_model_current 0.0" in replica.get("/metrics").text
    trained.worker().step()
    job = newest_job(trained)
    assert (job["trigger"], serving(replica)) == ("repair", ("model", job["model_version"]))
    assert ("model", trained.ok("POST", "/admin/models/rollback")["model_version"]) == first


def test_with_no_earlier_model_a_replica_is_not_ready_until_the_repair(trained, new_service):
    trained.damage(trained.ok("GET", "/admin/models")["model_version"])
    replica = new_service()
    assert (serving(replica), replica.get("/readyz").status_code) == (("popular", None), 503)
    trained.worker().step()
    assert (serving(replica)[0], replica.get("/readyz").status_code) == ("model", 200)


def test_a_damaged_snapshot_does_not_keep_an_erased_user_in_service(new_service, planted):
    service = new_service(erasure_days=0)
    planted.store(service.database)
    damaged = service.train()["model_version"]
    service.damage(damaged)
    service.ok("DELETE", "/users/u3-0")
    for _ in range(2):
        service.worker().step()
    assert service.stored_versions() == {serving(service)[1]} != {damaged}


def test_a_false_alarm_withdraws_nothing(trained):
    before = serving(trained)
    with trained.database.write() as connection:
        registry.set_suspect(connection, before[1], suspect=True)
    trained.worker().step()
    assert (serving(trained), newest_job(trained)["trigger"]) == (before, "command")
    with trained.database.read() as connection:
        assert not registry.in_service(connection).suspect


@pytest.fixture
def host(new_service, planted, tmp_path):
    """Starts a service on the named host. All share a folder, which has one model."""

    def start(name):
        return new_service(home=tmp_path / name, model_store=tmp_path / "shared")

    worker = start("worker")
    planted.store(worker.database)
    worker.train()
    return start


def test_hosts_mend_and_drop_their_own_copies(host):
    worker = host("worker")
    [first] = worker.stored_versions()
    (worker.context.store.folder / first / "ids.json").write_text("junk")
    replica = host("worker")
    assert serving(replica) == ("model", first)
    other, second = host("api"), worker.train()["model_version"]
    other.get("/readyz")
    assert other.context.store.copies() == worker.context.store.copies() == [second]


def test_a_store_out_of_reach_is_waited_out_and_is_no_damage(host, monkeypatch):
    def fail(*_):
        raise OSError("no route to the store")

    monkeypatch.setattr(model_slot, "_RETRY_SECONDS", 0)
    with monkeypatch.context() as outage:
        outage.setattr(FolderShelf, "download", fail)
        replica = host("api")
        [version] = replica.stored_versions()
        assert serving(replica) == ("popular", None)
        assert replica.post(f"/admin/models/{version}/promote").status_code == 503
    with replica.database.read() as connection:
        assert not registry.in_service(connection).suspect
    wait_for(lambda: serving(replica) == ("model", version))


def test_a_snapshot_spoilt_on_its_way_to_the_store_is_not_promoted(host, monkeypatch):
    worker = host("worker")
    before = serving(worker)
    monkeypatch.setattr(FolderShelf, "upload", lambda *_: None)
    monkeypatch.setattr(jobs, "MAX_ATTEMPTS", 1)
    job = worker.train()
    assert (job["status"], "cannot be read" in job["reason"]) == ("failed", True)
    assert serving(worker) == before
