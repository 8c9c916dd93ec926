"""The commands `serve` and `worker`."""

import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Annotated

from typer import Option

from storage.errors import InputError

Port = Annotated[int, Option(min=1, max=65535)]

_GRACE_SECONDS = 20

logger = logging.getLogger(__name__)


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, Option(min=1, help="API processes.")] = 1,
    worker: Annotated[bool, Option(help="Run the training worker too.")] = True,
    drain: Annotated[
        int, Option(min=0, help="Seconds to go on answering after SIGTERM, for a proxy's sake.")
    ] = 0,
) -> None:
    """Serve the API."""
    import uvicorn

    from app.api.protocol import JsonErrorProtocol
    from app.logs import configure_logging, log_config
    from app.service.keyring import generate_first_keys
    from app.settings import load_settings
    from app.working import child_worker

    require_free(host, port)
    settings = load_settings()
    configure_logging(settings)
    exit_on_sigterm()
    # A wrong setting is reported here in one line, and not by each process with a traceback.
    settings.open_model_store()
    settings.open_redis()
    with closing(settings.open_database()) as database:
        for path in generate_first_keys(database, settings):
            logger.info("Generated a key: %s", path)
    with (
        child_worker(settings) if worker else nullcontext(),
        _shared_metrics() if workers > 1 else nullcontext(),
    ):
        uvicorn.run(
            "app.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            http=JsonErrorProtocol,
            ws="none",
            log_config=log_config(settings),
            access_log=False,  # paths hold user ids, which erasure could not reach in a log
            proxy_headers=False,
            timeout_lame_duck=drain,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )


def worker() -> None:
    """Take training jobs and keep the retraining schedule."""
    from app.settings import load_settings
    from app.working import run_worker

    run_worker(load_settings())


def is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def require_free(host: str, port: int) -> None:
    if is_listening(host, port):
        raise InputError(f"port {port} is in use; choose another with --port")


def exit_on_sigterm() -> None:
    """Unwind, so that children and temporary folders are cleaned up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@contextmanager
def _shared_metrics() -> Iterator[None]:
    """The API's processes keep their counts in one folder, so that each can report them all."""
    with tempfile.TemporaryDirectory(prefix="hyperbundle-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield
