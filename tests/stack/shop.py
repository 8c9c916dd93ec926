"""A shop's steady traffic, which checks every answer that it gets."""

import itertools
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import mean
from uuid import uuid4

import httpx
from sqlalchemy import select

from storage import registry, tables
from tests.backends.programs import wait_for
from tests.planted import BUNDLES_IN_GROUP, GROUPS, group_of
from tests.service import ids

# With each user's events in one order, the gate has nothing to hold out. So it never refuses a
# model by chance, as it otherwise does about one time in 40.
ONE_ORDER = "order"

_SHOPPERS = 2
_PAUSE_SECONDS = 0.2
_PATIENCE_SECONDS = 180


class Traffic:
    """Each shopper buys through one replica, and at once reads through the other."""

    def __init__(self, replicas):
        self._replicas, self._done = replicas, threading.Event()
        self._shoppers = []
        self.acknowledged = []
        self.failures = Counter()  # by status, or "connection"
        self.hits = defaultdict(list)  # by model version: whether it knew a regular's taste

    def goes_on(self):
        """Wait until ten more purchases have been made."""
        wanted = len(self.acknowledged) + 10
        wait_for(lambda: len(self.acknowledged) >= wanted or self._raise_any_failure())

    @contextmanager
    def flowing(self):
        with ThreadPoolExecutor(_SHOPPERS) as pool:
            self._shoppers = [pool.submit(self._shop, number) for number in range(_SHOPPERS)]
            try:
                self.goes_on()
                yield self
                self.goes_on()
            finally:
                self._done.set()
        self._raise_any_failure()

    def audit(self, database):
        """Every acknowledged event is stored once, and only good, promoted models answered."""
        with database.read() as connection:
            stored = Counter(connection.scalars(select(tables.events.c.event_id)))
            promoted = {m.version for m in registry.list_all(connection) if m.promoted_at}
        assert {stored[event_id] for event_id in self.acknowledged} == {1}
        assert set(self.failures) <= {503, "connection"}
        assert set() < self.hits.keys() <= promoted
        assert all(mean(hits) > 0.5 for hits in self.hits.values())  # chance would give 1 in 20

    def _raise_any_failure(self):
        for shopper in self._shoppers:
            if shopper.done():
                shopper.result()

    def _shop(self, seed):
        draw, turns = random.Random(seed), itertools.count(seed)
        while not self._done.is_set():
            user, group, bought = uuid4().hex, draw.randrange(GROUPS), set()
            for number in draw.sample(range(BUNDLES_IN_GROUP), 4):
                turn, bundle = next(turns), f"b{group}-{number}"
                event = {"user_id": user, "bundle_id": bundle, "event_id": uuid4().hex}
                self._send(turn, "POST", "/interactions", event | {"order_id": ONE_ORDER})
                self.acknowledged.append(event["event_id"])
                bought.add(bundle)
                for reader in (turn + 1, turn):
                    offered = ids(self._send(reader, "GET", f"/users/{user}/bundles"))
                    assert len(set(offered) - bought) == len(offered) == 20
                regular = self._send(turn, "GET", f"/users/u{group}-{number}/bundles")
                if regular["source"] == "model":
                    self.hits[regular["model_version"]].append(group_of(ids(regular)[0]) == group)
                self._done.wait(_PAUSE_SECONDS)

    def _send(self, turn, method, path, body=None):
        """After a failure, it tries the other replica, as a shop's client would."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            replica = self._replicas[turn % len(self._replicas)]
            try:
                response = replica.request(method, path, json=body)
                if response.is_success:
                    return response.json()
                self.failures[response.status_code] += 1
            except httpx.TransportError:
                self.failures["connection"] += 1
            turn += 1
            time.sleep(_PAUSE_SECONDS)
        raise TimeoutError(f"{method} {path} kept failing: {self.failures}")
