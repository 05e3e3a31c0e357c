"""`linclf serve`: the API's processes, with the training worker beside them."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from service import processes
from service.embedded import WORKER_VARIABLE, EmbeddedWorker, WorkerFiles
from service.settings import Settings, StartError

_MEMORY_FOLDER = Path("/dev/shm")


def serve(settings: Settings) -> None:
    _check_port(settings)
    # uvicorn raises the signal again once it has drained. Exiting on it lets the clean-up run.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    with ExitStack() as running:
        # In memory where possible, so that counters go on working when the disk is full.
        base = _MEMORY_FOLDER if os.access(_MEMORY_FOLDER, os.W_OK) else None
        scratch = running.enter_context(tempfile.TemporaryDirectory(prefix="linclf-", dir=base))
        os.environ[processes.PARENT_VARIABLE] = str(os.getpid())
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
        has_models = _prepare_data(settings)
        if settings.embedded_worker:
            os.environ[WORKER_VARIABLE], files = scratch, WorkerFiles(Path(scratch))
            # With nothing to predict with, training comes next.
            if not (has_models and settings.worker_idle_seconds):
                files.awaited.touch()
                files.wanted.touch()
            running.callback(EmbeddedWorker(files, settings).stop, settings.drain_seconds + 2)

        import uvicorn

        from service.web import connections

        os.environ[connections.TIMEOUT_VARIABLE] = str(settings.client_timeout_seconds)
        uvicorn.run(
            "service.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=connections.WatchedProtocol,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # Access depends on the true peer, which a header must not be able to replace.
            proxy_headers=False,
            # Longer than the idle time of common load balancers, so that they close first.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=30,
        )


def _check_port(settings: Settings) -> None:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise StartError(
            f"Cannot listen on {settings.host}:{settings.port}: {reason}. Try --port or --host."
        ) from None


def _prepare_data(settings: Settings) -> bool:
    """Once, before any API process needs it. Logs how to get in; returns whether it has models."""
    from service.backend import Backend
    from service.logs import log
    from service.models.preloading import preload
    from service.web.access import KEY_FILE, generated_key

    backend = Backend(settings)
    backend.datasets.add_example()
    if settings.model:
        preload(backend.models, settings.model)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}{settings.root_path}"
    log.info("linclf is starting at %s/ (Swagger UI: %s/docs)", url, url)
    log.info("Data folder: %s", settings.data_dir.absolute())
    if settings.api_key:
        log.info("Every request needs the key in LINCLF_API_KEY")
    else:
        key, file = generated_key(backend.database, settings), settings.data_dir / KEY_FILE
        log.info("Other users, machines and proxies need the API key %s (kept in %s)", key, file)
    backend.reserve.fill()
    has_models = bool(backend.models.page(1, 0)["total"])
    backend.database.close()
    return has_models
