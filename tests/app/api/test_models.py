"""The models' life: promotion, rollback, pruning, erasure and online results."""

from serving import snapshot_files
from tests.planted import group_of


def versions(service):
    return [model["version"] for model in service.ok("GET", "/admin/models")["models"]]


def serving(service):
    return service.answer("u0-0")["model_version"]


def test_a_rollback_pins_the_model_until_it_is_released(trained):
    first = serving(trained)
    assert trained.post("/admin/models/rollback").status_code == 409
    assert trained.ok("GET", "/admin/models")["rollback_to"] is None
    trained.train()
    assert trained.ok("GET", "/admin/models")["rollback_to"] == first
    assert trained.ok("POST", "/admin/models/rollback") == {"model_version": first, "pinned": True}
    job = trained.train()
    assert (job["promoted"], "pinned" in job["reason"], serving(trained)) == (False, True, first)
    trained.ok("POST", "/admin/models/release")
    assert trained.train()["model_version"] == serving(trained)
    trained.ok("POST", f"/admin/models/{job['model_version']}/promote")
    assert serving(trained) == job["model_version"]


def test_old_snapshots_are_pruned_but_never_the_one_to_roll_back_to(new_service, planted, tmp_path):
    service = new_service(keep_models=1)
    planted.store(service.database)
    stranger = tmp_path / "not-ours-1"
    stranger.mkdir()
    (stranger / "file").touch()
    service.context.store.shelf.upload(stranger.name, stranger)
    for _ in range(3):
        service.train()
    newest, previous, oldest = versions(service)
    assert service.stored_versions() == {newest, previous, stranger.name}
    assert "pruned" in service.post(f"/admin/models/{oldest}/promote").json()["error"]["message"]
    assert service.post("/admin/models/nonsense/promote").status_code == 404


def test_a_damaged_snapshot_is_never_served(trained):
    first = serving(trained)
    second = trained.train()["model_version"]
    trained.damage(second)
    assert serving(trained) == first
    assert trained.post(f"/admin/models/{second}/promote").status_code == 409


def test_an_erased_user_stays_gone_through_a_rollback_and_a_late_event(trained):
    trained.train()
    assert trained.answer("u3-0")["source"] == "model"
    assert trained.ok("DELETE", "/users/u3-0") == {"erased": 7}
    trained.ok("POST", "/admin/models/rollback")
    assert trained.buy("u3-0", "b3-0") == {"accepted": 0, "duplicates": 0, "erased": 1}
    assert trained.ok("GET", "/users/u3-0/interactions")["interactions"] == []
    assert trained.answer("u3-0")["bundles"] == trained.answer("stranger")["bundles"]


def test_an_erased_user_leaves_every_snapshot_in_time_even_a_pinned_one(trained, new_service):
    trained.train()
    trained.ok("POST", "/admin/models/rollback")
    trained.ok("DELETE", "/users/u3-0")
    before = trained.answer("u0-0")["bundles"]
    trained.worker().step()
    assert len(trained.stored_versions()) == 2  # within the stated time
    new_service(erasure_days=0).worker().step()
    [version] = trained.stored_versions()
    users = snapshot_files.load(trained.settings.models_folder / version).users.ids
    assert ("uu3-0" in users, "uu3-1" in users) == (False, True)
    assert (serving(trained), trained.answer("u0-0")["bundles"]) == (version, before)
    assert trained.ok("GET", "/admin/models")["pinned"]


def test_interactions_are_credited_to_the_model_that_answered(trained):
    personal, popular = trained.answer("u0-0"), trained.answer("stranger")
    assert personal["request_id"] != trained.answer("u0-0")["request_id"]
    trained.train()
    trained.buy("u0-0", "b0-0", request_id=personal["request_id"])
    trained.buy("u0-0", "b0-1", "b0-2", request_id=personal["request_id"], type="view")
    trained.buy("stranger", "b0-0", request_id=popular["request_id"])
    trained.buy("stranger", "b0-1", request_id="somebody else's id")
    listing = trained.ok("GET", "/admin/models")
    assert [model["online"] for model in listing["models"]] == [{}, {"purchase": 1, "view": 2}]
    assert listing["popular_online"] == {"purchase": 1}


def test_a_forced_index_is_measured_recorded_and_served(new_service, planted):
    service = new_service(index="faiss")
    planted.store(service.database)
    index = service.train()["metrics"]["index"]
    assert (index["kind"], index["recall"] >= 0.99) == ("faiss", True)
    assert {group_of(bundle) for bundle in service.top("u4-0", k=4)} == {4}
