"""The command `demo`."""

import os
import tempfile
import threading
import time
from contextlib import closing

from app.cli.output import console
from app.cli.recipes import ModelName
from app.cli.serving import Port, exit_on_sigterm, is_listening, require_free, serve
from app.cli.training import train

_HOST = "127.0.0.1"


def demo(port: Port = 8000, model: ModelName = None) -> None:
    """Generate a small shop in a temporary home, train on it and serve it."""
    from app.demo.greeting import greeting_for
    from app.demo.layouts import load_shop
    from app.demo.shop import generate_shop
    from app.demo.visits import generate_visits
    from app.settings import PREFIX, forget_settings, load_settings
    from storage import jobs, log
    from training.tasks import SESSION_MODEL

    require_free(_HOST, port)
    exit_on_sigterm()
    with tempfile.TemporaryDirectory(prefix="hyperbundle-demo-") as home:
        forget_settings()
        os.environ[f"{PREFIX}HOME"] = home
        settings, shop = load_settings(), generate_shop()
        console().print(
            f"A shop with {len(shop.bundles)} bundles and {len(shop.orders):,} orders, in {home}"
        )
        with closing(settings.open_database()) as database:
            load_shop(database, shop)
            with database.write() as connection:
                log.append(connection, generate_visits(shop))
            # The session model is left to the worker, so that the demo answers sooner.
            os.environ[f"{PREFIX}TRAIN_SESSIONS"] = "false"
            train(None if model == SESSION_MODEL else model)
            del os.environ[f"{PREFIX}TRAIN_SESSIONS"]
            with database.write() as connection:
                jobs.enqueue(connection, "command", {"model": SESSION_MODEL})
        greeting = greeting_for(shop, settings, f"http://{_HOST}:{port}", model)
        threading.Thread(target=_greet, args=(port, greeting), daemon=True).start()
        serve(_HOST, port)


def _greet(port: int, greeting: str) -> None:
    while not is_listening(_HOST, port):
        time.sleep(0.1)
    console().print(greeting)
