"""Answers as JSON. A user's personalised lists are cached in that form, here and in Redis."""

import hashlib
import time
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import orjson

from app.service.cache import Cache
from app.service.options import UserOptions
from app.service.recommender import Answer, Recommender
from storage import request_ids
from storage.reader import Freshness
from storage.values import now

if TYPE_CHECKING:
    from storage.redis_store import RedisStore

_RELEASE = version("hyperbundle")  # during an upgrade, two releases share one Redis
_CACHE_BYTES = 128 * 2**20
_ENTRY_OVERHEAD = 600
# A busy process that lost its whole cache at once would stall, so it changes model list by list.
_HANDOVER_SECONDS = 10
_SECONDS_BETWEEN_RENEWALS = 0.001

_Key: TypeAlias = tuple[str, int | None, bytes]


class Lookup(NamedTuple):
    user_id: str
    fresh: Freshness
    options: UserOptions
    query_string: bytes  # which says the same as `options`


class Encoded(NamedTuple):
    """A response body that lacks only its request id."""

    start: bytes
    answered_by: str
    valid_until: float

    @property
    def is_personal(self) -> bool:
        return self.answered_by != request_ids.POPULAR

    @classmethod
    def unpack(cls, packed: bytes) -> "Encoded":
        answered_by, valid_until, start = packed.split(b" ", 2)
        return cls(start, answered_by.decode(), float(valid_until))

    def pack(self) -> bytes:
        return f"{self.answered_by} {self.valid_until} ".encode() + self.start

    def body(self) -> bytes:
        return b'%b,"request_id":"%b"}' % (self.start, request_ids.issue(self.answered_by).encode())


def encode(answer: Answer, **subject: str) -> Encoded:
    document = subject | {
        "bundles": answer.bundles,
        "source": answer.source,
        "model_version": answer.model_version,
        "next_cursor": answer.next_cursor,
    }
    return Encoded(orjson.dumps(document)[:-1], answer.answered_by, answer.valid_until)


class UserLists:
    def __init__(self, recommender: Recommender, redis: "RedisStore | None") -> None:
        self._recommender, self._redis = recommender, redis
        self._cache: Cache[Encoded] = Cache(_CACHE_BYTES)
        self._basis: object = None
        self._version: str | None = None
        self._outgoing: Cache[Encoded] = Cache(0)  # the previous model's lists
        self._handover_ends = self._next_renewal = 0.0

    def find(
        self, user_id: str, fresh: Freshness, options: UserOptions, query_string: bytes
    ) -> Encoded:
        lookup = Lookup(user_id, fresh, options, query_string)
        return self.cached(lookup) or self.make([lookup])[0]

    def cached(self, lookup: Lookup) -> Encoded | None:
        key = self._key(lookup)
        encoded = self._cache.get(key) or self._handed_over(key)
        if encoded is not None and encoded.valid_until > now():
            return encoded
        redis = self._redis_for(lookup)
        if redis and (shared := redis.get_list(lookup.fresh.visitor, self._digest(key))):
            encoded = Encoded.unpack(shared)
            if encoded.valid_until > now():
                self._keep(key, encoded)
                return encoded
        return None

    def make(self, lookups: Sequence[Lookup]) -> list[Encoded]:
        answers = self._recommender.for_users([(each.fresh, each.options) for each in lookups])
        made = []
        for lookup, answer in zip(lookups, answers, strict=True):
            made.append(encoded := encode(answer, user_id=lookup.user_id))
            if encoded.is_personal:  # the popular list moves with everybody's events
                self._keep(key := self._key(lookup), encoded)
                if redis := self._redis_for(lookup):
                    redis.put_list(lookup.fresh.visitor, self._digest(key), encoded.pack())
        return made

    def forget_all(self) -> None:
        self._cache.clear()
        self._outgoing.clear()

    def _key(self, lookup: Lookup) -> _Key:
        """Also empties the cache, if something has changed that all of it rests on."""
        recommender, fresh = self._recommender, lookup.fresh
        # An erasure raises `removals`, so nothing of the erased user stays in memory.
        basis = fresh.lineage, recommender.catalogue.revision, fresh.state.removals
        if basis != self._basis:
            self._basis = basis
            self.forget_all()
        if recommender.model.version != self._version:
            self._version = recommender.model.version
            # A rollback pins its model, and is in a hurry.
            is_gradual = recommender.is_busy and not fresh.state.pinned
            self._outgoing = self._cache if is_gradual else Cache(0)
            self._cache = Cache(_CACHE_BYTES)
            self._handover_ends = time.monotonic() + _HANDOVER_SECONDS
        return lookup.user_id, fresh.revision, lookup.query_string

    def _handed_over(self, key: _Key) -> Encoded | None:
        """The previous model's list, unless it is this one's turn to be made again."""
        instant = time.monotonic()
        if instant >= self._handover_ends:
            self._outgoing.clear()
        encoded = self._outgoing.get(key)
        if encoded is None or instant < self._next_renewal:
            return encoded
        self._next_renewal = instant + _SECONDS_BETWEEN_RENEWALS
        return None

    def _keep(self, key: _Key, encoded: Encoded) -> None:
        self._cache.put(key, encoded, len(encoded.start) + len(key[2]) + _ENTRY_OVERHEAD)

    def _redis_for(self, lookup: Lookup) -> "RedisStore | None":
        # With no lineage, a restored database could not be told from the one before.
        fresh = lookup.fresh
        return None if fresh.lineage is None or fresh.revision is None else self._redis

    def _digest(self, key: _Key) -> bytes:
        return hashlib.sha256(repr((_RELEASE, self._basis, self._version, key)).encode()).digest()
