"""Requests sent at a fixed rate, whether or not the server keeps up.

A latency counts from when its request was due, so a stall shows in every request that it delays.
"""

import selectors
import socket
import time
from collections import deque
from collections.abc import Sequence

from benchmarks.harness import KEY

_CONNECTIONS = 64
_PATIENCE_SECONDS = 30


def request(method: str, path: str, body: str = "") -> bytes:
    head = f"Host: benchmark\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body.encode())}"
    return f"{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()


def latencies(port: int, requests: Sequence[bytes], rate: float) -> list[float]:
    """In seconds, in the order of `requests`. Each must get a 2xx answer with a JSON object."""
    selector, idle = selectors.SelectSelector(), deque()  # epoll counts in whole milliseconds
    for _ in range(_CONNECTIONS):
        idle.append(socket.create_connection(("127.0.0.1", port)))
    found, sent, answered = [0.0] * len(requests), 0, 0
    start = time.perf_counter()
    while answered < len(requests):
        now = time.perf_counter() - start
        if now > len(requests) / rate + _PATIENCE_SECONDS:
            raise TimeoutError("the server does not keep up")
        while idle and sent < len(requests) and sent / rate <= now:
            connection = idle.popleft()
            connection.sendall(requests[sent])
            selector.register(connection, selectors.EVENT_READ, (sent, bytearray()))
            sent += 1
        wait = sent / rate - now if idle and sent < len(requests) else 1
        for key, _ in selector.select(wait):
            number, response = key.data
            response += key.fileobj.recv(2**16)
            if not response.startswith(b"HTTP/1.1 2"):
                raise RuntimeError(response)
            if response.endswith(b"}"):
                found[number] = time.perf_counter() - start - number / rate
                answered += 1
                idle.append(selector.unregister(key.fileobj).fileobj)
    for connection in idle:
        connection.close()
    return found
