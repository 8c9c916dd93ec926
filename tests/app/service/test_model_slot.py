import threading
from collections import deque
from math import inf

from app.service import model_choice
from app.service.model_slot import ModelSlot


def test_a_busy_process_goes_on_answering_while_another_model_loads(trained, monkeypatch):
    old = trained.answer("u0-0")["model_version"]
    trained.train()
    assert trained.answer("u0-0")["model_version"] != old
    trained.context.recommender._latest_requests = deque([inf])  # as if requests never paused
    [new] = set(trained.stored_versions()) - {old}
    may_load, load = threading.Event(), ModelSlot._load
    monkeypatch.setattr(ModelSlot, "_load", lambda *a: may_load.wait(60) and load(*a))
    monkeypatch.setattr("app.service.model_slot.PATIENCE_SECONDS", 120)
    model_choice.roll_back(trained.database, trained.context.store)
    assert trained.answer("u0-0")["model_version"] == new
    may_load.set()
    for version in (old, new):  # the route waits for the load
        trained.ok("POST", f"/admin/models/{version}/promote")
        assert trained.answer("u0-0")["model_version"] == version


def test_a_busy_process_hands_its_cached_lists_over_gradually(trained, monkeypatch):
    def versions(*users):
        return [trained.answer(user)["model_version"] for user in users]

    users = "u0-0", "u1-0", "u2-0", "u3-0"
    [old] = set(versions(*users))
    new = trained.train()["model_version"]
    recommender = trained.context.recommender
    recommender._latest_requests = deque([inf], maxlen=10_000)
    monkeypatch.setattr("app.api.user_lists._SECONDS_BETWEEN_RENEWALS", 600)
    monkeypatch.setattr("app.api.user_lists._HANDOVER_SECONDS", 600)
    trained.portal.call(recommender.take_up_model)
    assert versions(*users) == [new, old, old, old]

    trained.buy("u1-0", bought := trained.top("u1-0")[0])
    assert bought not in trained.top("u1-0")
    assert versions(*users) == [new, new, old, old]
    trained.context.user_lists._handover_ends = 0
    assert versions(*users) == [new] * 4

    model_choice.roll_back(trained.database, trained.context.store)
    trained.portal.call(recommender.take_up_model)
    assert versions(*users) == [old] * 4
