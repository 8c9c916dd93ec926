"""Answers as JSON. A user's personalised lists are cached in that form, here and in Redis."""

import hashlib
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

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

    def find(
        self, user_id: str, fresh: Freshness, options: UserOptions, query_string: bytes
    ) -> Encoded:
        """`options` is what `query_string` says."""
        model, catalogue = self._recommender.model, self._recommender.catalogue
        # An erasure raises `removals`, so nothing of the erased user stays in memory.
        basis = fresh.lineage, model.version, catalogue.revision, fresh.state.removals
        if basis != self._basis:
            self._basis = basis
            self._cache.clear()
        key = user_id, fresh.revision, query_string
        encoded = self._cache.get(key)
        if encoded is None or encoded.valid_until <= now():
            encoded = self._shared_or_new(user_id, fresh, options, (basis, key))
            if encoded.is_personal:  # the popular list moves with everybody's events
                size = len(encoded.start) + len(query_string) + _ENTRY_OVERHEAD
                self._cache.put(key, encoded, size)
        return encoded

    def _shared_or_new(
        self, user_id: str, fresh: Freshness, options: UserOptions, depends_on: object
    ) -> Encoded:
        # With no lineage, a restored database could not be told from the one before.
        if self._redis is None or fresh.lineage is None or fresh.revision is None:
            return self._new(user_id, fresh, options)
        digest = hashlib.sha256(repr((_RELEASE, depends_on)).encode()).digest()
        if shared := self._redis.get_list(fresh.visitor, digest):
            encoded = Encoded.unpack(shared)
            if encoded.valid_until > now():
                return encoded
        encoded = self._new(user_id, fresh, options)
        if encoded.is_personal:
            self._redis.put_list(fresh.visitor, digest, encoded.pack())
        return encoded

    def _new(self, user_id: str, fresh: Freshness, options: UserOptions) -> Encoded:
        return encode(self._recommender.for_user(fresh, options), user_id=user_id)

    def forget_all(self) -> None:
        self._cache.clear()
