"""The worker process: runs jobs, and shows that they are alive."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy.exc import SQLAlchemyError

from linclf.threads import cpu_count
from service.backend import Backend
from service.embedded import want_worker
from service.jobs.lease import Interrupted, Lease
from service.jobs.queue import JobQueue
from service.logs import log, request_id
from service.problems import Refusal
from service.processes import repeat

_ATTEMPTS = 3
_FINISH_SECONDS = 5


class Worker:
    def __init__(self, backend: Backend, run_task: Callable[[Backend, Lease], None]) -> None:
        self._backend, self._settings, self._run_task = backend, backend.settings, run_task
        self._leases: set[Lease] = set()
        self._stopped = threading.Event()

    def run(self, stopping: threading.Event, on_ready: Callable[[], None]) -> None:
        database = self._backend.database
        # Two at the least, so that a small job need not wait for a long one.
        slots = self._settings.job_concurrency or max(2, cpu_count())
        queue = JobQueue(database, self._settings, slots, self._run_job)
        repeat(0.015 if database.is_sqlite else 0.05, queue.dispatch, stopping)
        repeat(0.25, self._heartbeat, self._stopped)
        repeat(0.5, partial(self._rescue, queue), stopping)
        repeat(60, queue.forget_finished, stopping)
        on_ready()
        log.info("The worker is ready, for %d jobs at a time", slots)
        stopping.wait()

        # Stopping DBOS waits on its database, which may be the very thing that is down.
        threading.Thread(target=queue.stop, daemon=True).start()
        deadline = time.monotonic() + min(_FINISH_SECONDS, self._settings.drain_seconds)
        while self._leases and time.monotonic() < deadline:
            time.sleep(0.02)
        self._stopped.set()
        for lease in list(self._leases):
            with suppress(Exception):
                lease.hand_back()

    def _run_job(self, job_id: str, turn: int) -> None:
        lease = Lease.take(self._backend.database, job_id, turn, self._settings.max_job_seconds)
        if lease is None:
            return
        request_id.set(job_id)
        self._leases.add(lease)
        attempts, started = lease.job["attempts"], time.monotonic()
        log.info("The %s job has started", lease.job["kind"])
        try:
            if attempts > _ATTEMPTS:
                raise Refusal(
                    503,
                    "worker_crashed",
                    f"The worker died {_ATTEMPTS} times while running this job, most likely for "
                    "want of memory. Use fewer rows or features, or give it more.",
                )
            self._run_task(self._backend, lease)
            outcome = "succeeded"
        except Interrupted:
            outcome = "was stopped"
            self._persist(lease.forgive)
        except Exception as error:
            outcome = f"failed with {self._persist(partial(lease.fail, error))}"
        finally:
            self._leases.discard(lease)
        log.info(
            "The %s job %s after %.2f s", lease.job["kind"], outcome, time.monotonic() - started
        )

    def _persist(self, write: Callable[[], object]) -> object:
        """Through an outage, or the job would be taken for one whose worker has died."""
        while not self._stopped.is_set():
            with suppress(SQLAlchemyError):
                return write()
            self._stopped.wait(1)
        return None

    def _rescue(self, queue: JobQueue) -> None:
        queue.rescue({(lease.job["id"], lease.job["turn"]) for lease in list(self._leases)})

    def _heartbeat(self) -> None:
        for lease in list(self._leases):
            # Through an outage too, when no other process can see the job.
            want_worker()
            lease.heartbeat()
