"""HTTP clients that several threads may share."""

import threading
from collections import defaultdict

import httpx

from tests.service import bearer


class _PoolPerThread(httpx.BaseTransport):
    """httpx's own pool can close a connection that another thread has just begun to use."""

    def __init__(self):
        self._pools = defaultdict(lambda: httpx.HTTPTransport(verify=False))  # no TLS to set up

    def handle_request(self, request):
        return self._pools[threading.get_ident()].handle_request(request)

    def close(self):
        for pool in self._pools.values():
            pool.close()


def client_for(url, key):
    return httpx.Client(base_url=url, headers=bearer(key), timeout=60, transport=_PoolPerThread())
