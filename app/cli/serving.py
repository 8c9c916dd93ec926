"""The commands `serve` and `worker`."""

import signal
import sys
from contextlib import closing, nullcontext
from typing import Annotated

from typer import Option

from app.cli.output import console

Port = Annotated[int, Option(min=1, max=65535)]

_GRACE_SECONDS = 20


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, Option(min=1, help="API processes.")] = 1,
    worker: Annotated[bool, Option(help="Run the training worker too.")] = True,
) -> None:
    """Serve the API."""
    import uvicorn

    from app.service.keyring import generate_first_keys
    from app.settings import load_settings
    from app.working import child_worker, configure_logging

    settings = load_settings()
    configure_logging()
    exit_on_sigterm()
    with closing(settings.open_database()) as database:
        for path in generate_first_keys(database, settings):
            console(stderr=True).print(f"Generated a key: {path}")
    with child_worker(settings) if worker else nullcontext():
        uvicorn.run(
            "app.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            access_log=False,  # paths hold user ids, which erasure could not reach in a log
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )


def worker() -> None:
    """Take training jobs and keep the retraining schedule."""
    from app.settings import load_settings
    from app.working import run_worker

    run_worker(load_settings())


def exit_on_sigterm() -> None:
    """Unwind, so that children and temporary folders are cleaned up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
