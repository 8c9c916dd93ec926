"""Holds two replicas of the service to a simple reference, over random sequences of operations."""

import shutil
import tempfile
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from app.settings import Settings
from storage.records import EVENT_TYPES
from tests.service import ADMIN_KEY, Service, ids, run_here

USERS = ["ann", "bob", "a/b", "new"]
BUNDLES = ["b0", "b1", "b2", "b3", "new0", "new1"]
ITEMS = ["i0", "i1", "i2", "new"]
users, bundles, items = map(st.sampled_from, (USERS, BUNDLES, ITEMS))


class Reference:
    """The rules of the manual, with no cache, index or revision."""

    def __init__(self):
        self.events = []  # (user, bundle, type)
        self.event_ids = set()
        self.bundles = {}  # None once deleted
        self.sold_out, self.erased = set(), set()

    def add(self, user, bundle, type_, event_id=None):
        if user in self.erased or (user, event_id) in self.event_ids:
            return 0
        if event_id is not None:
            self.event_ids.add((user, event_id))
        self.events.append((user, bundle, type_))
        self.bundles.setdefault(bundle, {"items": [], "tags": [], "available": True})
        return 1

    def is_done_with(self, user, bundle):
        types = [type_ for u, b, type_ in self.events if (u, b) == (user, bundle)]
        return (
            "like" in types or "dislike" in types or types.count("purchase") > types.count("refund")
        )

    def eligible(self, user, tag):
        return {
            id_
            for id_, bundle in self.bundles.items()
            if bundle and bundle["available"] and self.sold_out.isdisjoint(bundle["items"])
            if (tag is None or tag in bundle["tags"]) and not self.is_done_with(user, id_)
        }


def start(home):
    return Service(Settings(home=home, admin_key=ADMIN_KEY))


def stock(service, reference):
    for number, bundle in enumerate(BUNDLES[:4]):
        fields = {"items": [ITEMS[number % 3]], "tags": ["red"] * (number % 2), "available": True}
        reference.bundles[bundle] = fields
        service.ok("PUT", f"/bundles/{bundle}", fields)
    for user, bundle in zip(USERS[:3], BUNDLES, strict=False):
        reference.add(user, bundle, "purchase")
        service.buy(user, bundle)
        service.send_events({"user_id": user, "item_id": "i0"})


class Machine(RuleBasedStateMachine):
    def __init__(self, template, reference, versions):
        super().__init__()
        self.stack = ExitStack()
        home = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(template, home, dirs_exist_ok=True)
        self.writer, self.replica = (self.stack.enter_context(start(home)) for _ in range(2))
        self.reference, self.versions, self.version = reference, versions, versions[-1]

    def teardown(self):
        self.stack.close()

    @rule(
        user=users,
        bundle=bundles,
        type_=st.sampled_from(EVENT_TYPES),
        event_id=st.sampled_from([None, "1", "2"]),
    )
    def interact(self, user, bundle, type_, event_id):
        receipt = self.writer.buy(user, bundle, type=type_, event_id=event_id)
        assert receipt["accepted"] == self.reference.add(user, bundle, type_, event_id)

    @rule(user=users, item=items)
    def view_an_item(self, user, item):
        self.writer.send_events({"user_id": user, "item_id": item, "type": "view"})

    @rule(
        bundle=bundles,
        contents=st.lists(items, unique=True),
        is_red=st.booleans(),
        available=st.booleans(),
    )
    def describe(self, bundle, contents, is_red, available):
        fields = {"items": contents, "tags": ["red"] * is_red, "available": available}
        self.writer.ok("PUT", f"/bundles/{bundle}", fields)
        self.reference.bundles[bundle] = fields

    @rule(bundle=bundles)
    def delete(self, bundle):
        exists = bundle in self.reference.bundles
        assert self.writer.delete(f"/bundles/{bundle}").status_code == (200 if exists else 404)
        if exists:
            self.reference.bundles[bundle] = None

    @rule(item=items, available=st.booleans())
    def restock(self, item, available):
        self.writer.ok("PUT", f"/items/{item}", {"available": available})
        (self.reference.sold_out.discard if available else self.reference.sold_out.add)(item)

    @rule(user=users)
    def erase(self, user):
        self.writer.ok("DELETE", f"/users/{quote(user, safe='')}")
        self.reference.erased.add(user)
        self.reference.events = [event for event in self.reference.events if event[0] != user]

    @rule(which=st.integers(0, 1))
    def swap_models(self, which):
        self.version = self.versions[which]
        self.writer.ok("POST", f"/admin/models/{self.version}/promote")

    @rule(user=users)
    def a_replica_that_starts_now_agrees(self, user):
        with start(self.writer.settings.home) as fresh:
            path = quote(user, safe="")
            scores = [
                {e["bundle_id"]: e["score"] for e in s.answer(path)["bundles"]}
                for s in (fresh, self.replica)
            ]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)

    @invariant()
    def lists_hold_exactly_what_is_eligible(self):
        for user in USERS:
            for k, tag in ((20, None), (2, None), (20, "red")):
                answer = self.replica.answer(
                    quote(user, safe=""), k=k, **{"tag": tag} if tag else {}
                )
                eligible, found = self.reference.eligible(user, tag), ids(answer)
                assert len(found) == len(set(found)) == min(k, len(eligible))
                assert set(found) <= eligible
                assert answer["model_version"] == self.version
                assert answer["source"] == "popular" or user not in self.reference.erased


def test_the_service_agrees_with_the_reference(tmp_path, monkeypatch):
    monkeypatch.setattr("training.runner.run_in_child", run_here)
    reference = Reference()
    with start(tmp_path) as service:
        stock(service, reference)
        versions = [service.train(seed=seed)["model_version"] for seed in (0, 1)]
    run_state_machine_as_test(
        lambda: Machine(tmp_path, deepcopy(reference), versions),
        settings=settings(max_examples=12, stateful_step_count=30),
    )
