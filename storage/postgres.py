"""PostgreSQL connections that give up on a server that is down or frozen.

A slow statement and a frozen server look alike on one connection. So after a second's silence, a
new connection is tried: a server that is merely busy answers that.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout
from sqlalchemy import Engine, event

from storage.breaker import Breaker

T = TypeVar("T")

_SILENCE_SECONDS = 1.0
_DEFAULTS = {
    "connect_timeout": 3,
    "application_name": "hyperbundle",
    # These end a connection whose other end vanished, as after a failover.
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "tcp_user_timeout": 10_000,
}


def watch(engine: Engine) -> Engine:
    """Have the engine use such connections."""
    server = _Server(engine.dialect.create_connect_args(engine.url)[1])
    event.listen(engine, "do_connect", lambda *_: server.connect())
    event.listen(engine, "engine_disposed", lambda _: server.close())
    return engine


class _WatchedConnection(psycopg.Connection[Any]):
    is_frozen: Callable[[], bool]

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, exchange: PQGen[T]) -> PQGen[T]:
        """psycopg resumes an exchange ten times a second, whether or not the socket is ready."""
        heard_at = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if ready:
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > _SILENCE_SECONDS:
                    if self.is_frozen():
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the server stopped answering")
                    heard_at = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class _Server:
    """Makes connections. Once one fails, the next fail at once, until the server is back."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters: dict[str, Any] = {**_DEFAULTS, **parameters}
        self._breaker = Breaker("PostgreSQL", self._probe)

    def connect(self) -> psycopg.Connection[Any]:
        if cause := self._breaker.cause:
            raise psycopg.OperationalError(str(cause))
        try:
            connection = _WatchedConnection.connect(**self._parameters)
        except psycopg.OperationalError as error:
            self._breaker.trip(error)
            raise
        connection.is_frozen = self._is_frozen
        return connection

    def close(self) -> None:
        self._breaker.close()

    def _probe(self) -> None:
        psycopg.connect(**self._parameters).close()

    def _is_frozen(self) -> bool:
        if self._breaker.cause is None:
            try:
                self._probe()
            except psycopg.OperationalError as error:
                self._breaker.trip(error)
        return isinstance(self._breaker.cause, ConnectionTimeout)  # a refusal is a sign of life
