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
