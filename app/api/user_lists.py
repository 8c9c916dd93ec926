"""Answers as JSON. A user's personalised lists are cached in that form."""

from typing import NamedTuple

import orjson

from app.service.cache import Cache
from app.service.options import UserOptions
from app.service.recommender import Answer, Recommender
from storage import request_ids
from storage.reader import Freshness
from storage.values import now

_CACHE_BYTES = 128 * 2**20
_ENTRY_OVERHEAD = 600


class Encoded(NamedTuple):
    """A response body that lacks only its request id."""

    start: bytes
    answered_by: str
    valid_until: float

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
    def __init__(self, recommender: Recommender) -> None:
        self._recommender = recommender
        self._cache: Cache[Encoded] = Cache(_CACHE_BYTES)
        self._basis: object = None

    def body(
        self, user_id: str, fresh: Freshness, options: UserOptions, query_string: bytes
    ) -> bytes:
        """`options` is what `query_string` says."""
        recommender = self._recommender
        # An erasure raises `removals`, so nothing of the erased user stays in memory.
        basis = recommender.model.version, recommender.catalogue.revision, fresh.state.removals
        if basis != self._basis:
            self._basis = basis
            self._cache.clear()
        key = user_id, fresh.revision, query_string
        encoded = self._cache.get(key)
        if encoded is None or encoded.valid_until <= now():
            answer = recommender.for_user(fresh, options)
            encoded = encode(answer, user_id=user_id)
            if answer.source == "model":  # the popular list moves with everybody's events
                self._cache.put(
                    key, encoded, len(encoded.start) + len(query_string) + _ENTRY_OVERHEAD
                )
        return encoded.body()

    def forget_all(self) -> None:
        self._cache.clear()
