"""What replicas share through Redis. All of it can be lost, so no failure here is an error."""

from collections.abc import Callable
from typing import Any

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from storage import visitors
from storage.breaker import Breaker
from storage.errors import InputError

# Counted from a visitor's first entry. It bounds how long entries outlive an erasure that Redis
# missed because it could not be reached.
LIST_SECONDS = 600
_TIMEOUT_SECONDS = 0.25


class RedisStore:
    def __init__(self, url: str) -> None:
        try:
            self._client = Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            self._client.connection_pool.make_connection()  # checks the options; sends nothing
        except (ValueError, TypeError):
            raise InputError("the Redis URL must look like redis://HOST:PORT/NUMBER") from None
        # A write, since a full or read-only server answers a ping.
        self._breaker = Breaker("Redis", lambda: self._client.set("hyperbundle:probe", 1, ex=1))

    def is_available(self) -> bool:
        return bool(self._try(self._client.ping))

    def get_list(self, visitor: str, basis: bytes) -> bytes | None:
        """`basis` stands for everything that the list depends on."""
        found: bytes | None = self._try(lambda: self._client.hget(_lists_of(visitor), basis))
        return found

    def put_list(self, visitor: str, basis: bytes, value: bytes) -> None:
        def put() -> None:
            key, pipeline = _lists_of(visitor), self._client.pipeline()
            pipeline.hset(key, basis, value)
            pipeline.expire(key, LIST_SECONDS, nx=True)
            pipeline.execute()

        self._try(put)

    def forget(self, *visitors: str) -> None:
        self._try(lambda: self._client.delete(*map(_lists_of, visitors)))

    def count(self, name: str, amount: int, seconds: int) -> int | None:
        """Raise a counter that lasts for some seconds, and return it; None if Redis is down."""

        def add() -> int:
            key, pipeline = f"hyperbundle:count:{name}", self._client.pipeline()
            pipeline.incrby(key, amount)
            pipeline.expire(key, seconds, nx=True)
            return int(pipeline.execute()[0])

        total: int | None = self._try(add)
        return total

    def close(self) -> None:
        self._breaker.close()
        self._client.close()

    def _try(self, command: Callable[[], Any]) -> Any:
        if self._breaker.cause is None:
            try:
                return command()
            except RedisError as error:
                self._breaker.trip(error)
        return None


def _lists_of(visitor: str) -> str:
    return f"hyperbundle:lists:{visitors.digest(visitor)}"
