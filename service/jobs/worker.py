"""The worker process: runs jobs, shows that they are alive, and clears up."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from linclf.threads import cpu_count
from service.backend import Backend
from service.jobs.lease import Interrupted, Lease
from service.jobs.queue import JobQueue
from service.logs import log, request_id
from service.monitoring.watch import watch
from service.problems import Refusal
from service.storage.tables import jobs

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
        self._every(0.015 if database.is_sqlite else 0.05, queue.dispatch, stopping)
        self._every(0.25, self._heartbeat, self._stopped)
        self._every(0.5, partial(self._rescue, queue), stopping)
        self._every(5, self._backend.ledger.sweep, stopping)
        self._every(60, queue.forget_finished, stopping)
        self._every(3600, self._forget_the_old, stopping)
        self._every(2, self._watch_traffic, stopping)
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
            lease.heartbeat()

    def _watch_traffic(self) -> None:
        watch(self._backend)

    def _forget_the_old(self) -> None:
        self._backend.traffic.expire(self._settings.traffic_retention_days)
        oldest = time.time() - 86_400 * self._settings.job_retention_days
        removal = sa.delete(jobs).where(jobs.c.finished_at < oldest).returning(jobs.c.result_file)
        with self._backend.database.write() as connection:
            self._backend.ledger.discard(
                connection, filter(None, connection.scalars(removal).all())
            )

    def _every(self, seconds: float, chore: Callable[[], None], until: threading.Event) -> None:
        name = getattr(chore, "func", chore).__name__

        def repeat() -> None:
            while not until.is_set():
                try:
                    chore()
                except Exception as error:
                    log.warning("%s failed (%s); retrying", name, type(error).__name__)
                    until.wait(1)
                until.wait(seconds)

        threading.Thread(target=repeat, daemon=True, name=name).start()
