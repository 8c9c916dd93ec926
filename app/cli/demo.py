"""The command `demo`."""

import os
import shlex
import socket
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress

from app.cli.output import console
from app.cli.serving import Port, exit_on_sigterm, serve
from app.cli.training import train
from storage.errors import InputError

_HOST = "127.0.0.1"


def demo(port: Port = 8000) -> None:
    """Generate a small shop in a temporary home, train on it and serve it."""
    from app.demo.layouts import load_shop
    from app.demo.shop import generate_shop
    from app.service.keyring import key_file
    from app.settings import PREFIX, load_settings

    if _is_listening(port):
        raise InputError(f"port {port} is in use; choose another with --port")
    exit_on_sigterm()
    with tempfile.TemporaryDirectory(prefix="hyperbundle-demo-") as home:
        # A real shop's settings must not lead the demo to that shop's database.
        for name in list(os.environ):
            if name.upper().startswith(PREFIX) and name.upper() != f"{PREFIX}DEVICE":
                del os.environ[name]
        os.environ[f"{PREFIX}HOME"] = home
        settings, shop = load_settings(), generate_shop()
        console().print(
            f"A shop with {len(shop.bundles)} bundles and {len(shop.orders):,} orders, in {home}"
        )
        with closing(settings.open_database()) as database:
            load_shop(database, shop)
        train()
        [(customer, _)] = Counter(o.customer for o in shop.orders if o.customer).most_common(1)
        key, address = shlex.quote(str(key_file(settings, "client"))), f"http://{_HOST}:{port}"
        url = f"{address}/users/{customer}/bundles?k=5"
        greeting = (
            f"\nThe API's description is at {address}/docs. Ctrl-C stops the demo. Try:\n\n"
            f"curl -H \"Authorization: Bearer $(cat {key})\" '{url}'\n"
        )
        threading.Thread(target=_greet, args=(port, greeting), daemon=True).start()
        serve(_HOST, port)


def _greet(port: int, greeting: str) -> None:
    while not _is_listening(port):
        time.sleep(0.1)
    console().print(greeting)


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
        return True
    return False
