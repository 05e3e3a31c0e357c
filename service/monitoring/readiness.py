"""Whether this server can do all of its work now."""

import asyncio
import threading
import time
from concurrent.futures import Future

import sqlalchemy as sa

from service.backend import Backend
from service.embedded import worker_files
from service.problems import Refusal

_CHECK_SECONDS = 4
# A worker that is only slow to come up must not keep predictions out of service for good.
_WORKER_START_SECONDS = 45


class Readiness:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._started_at = backend, time.monotonic()
        self._running: Future[None] | None = None

    async def check(self) -> None:
        """One check at a time on a thread of its own, so that a stalled one holds up nothing."""
        if self._running is None or self._running.done():
            self._running = Future()
            self._running.set_running_or_notify_cancel()
            threading.Thread(target=self._check_stores, args=[self._running], daemon=True).start()
        try:
            await asyncio.wait_for(asyncio.wrap_future(self._running), _CHECK_SECONDS)
        except TimeoutError:
            raise Refusal(
                503, "not_ready", "The database or the storage does not answer."
            ) from None
        except OSError as error:
            raise Refusal(503, "not_ready", f"Files cannot be stored: {error.strerror}.") from None
        if not (worker := worker_files()):
            return
        if failure := worker.failure():
            raise Refusal(503, "worker_failed", f"The training worker cannot start. {failure}")
        if time.monotonic() - self._started_at < _WORKER_START_SECONDS and worker.awaited.exists():
            raise Refusal(503, "starting", "The training worker is starting.", retry_after=1)

    def _check_stores(self, outcome: Future[None]) -> None:
        try:
            self._backend.database.look_up(sa.text("SELECT version_num FROM alembic_version"))
            self._backend.files.check()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)
