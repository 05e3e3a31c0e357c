"""The worker process: runs jobs, shows that they are alive, and clears up."""

import io
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

import pyarrow as pa
import sqlalchemy as sa

from linclf.recipe import Recipe
from linclf.tables.profile import ReadOptions
from linclf.tables.reader import read_file
from linclf.threads import cpu_count
from linclf.training import train
from service.backend import Backend
from service.jobs.lease import Interrupted, Lease
from service.logs import log, request_id
from service.problems import Refusal
from service.storage.tables import jobs
from service.training.queue import JobQueue
from service.training.tasks import Task

_ATTEMPTS = 3
_FINISH_SECONDS = 5


class Worker:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings
        self._leases: set[Lease] = set()
        self._retrying = threading.Lock()
        self._stopped = threading.Event()

    def run(self, stopping: threading.Event, on_ready: Callable[[], None]) -> None:
        _warm_up()
        database = self._backend.database
        # Two at the least, so that a small job need not wait for a long one.
        slots = self._settings.job_concurrency or max(2, cpu_count())
        queue = JobQueue(database, self._settings, slots, self._run_job)
        self._every(0.015 if database.is_sqlite else 0.05, queue.dispatch, stopping)
        self._every(0.25, self._beat, self._stopped)
        self._every(0.5, queue.rescue, stopping)
        self._every(5, self._backend.ledger.sweep, stopping)
        self._every(60, queue.forget_finished, stopping)
        self._every(3600, self._forget_old_jobs, stopping)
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
            # Retries run one at a time, so that a job that kills its worker takes no other along.
            with self._retrying if attempts > 1 else nullcontext():
                Task(self._backend, lease).run()
            outcome = "succeeded"
        except Interrupted:
            outcome = "was stopped"
        except Exception as error:
            outcome = f"failed with {lease.fail(error)}"
        finally:
            self._leases.discard(lease)
            pa.default_memory_pool().release_unused()
        log.info(
            "The %s job %s after %.2f s", lease.job["kind"], outcome, time.monotonic() - started
        )

    def _beat(self) -> None:
        for lease in list(self._leases):
            lease.beat()

    def _forget_old_jobs(self) -> None:
        oldest = time.time() - 86_400 * self._settings.job_retention_days
        self._backend.database.change(sa.delete(jobs).where(jobs.c.finished_at < oldest))

    def _every(self, seconds: float, chore: Callable[[], None], until: threading.Event) -> None:
        def repeat() -> None:
            while not until.is_set():
                try:
                    chore()
                except Exception as error:
                    log.warning("%s failed (%s); retrying", chore.__name__, type(error).__name__)
                    until.wait(1)
                until.wait(seconds)

        threading.Thread(target=repeat, daemon=True, name=chore.__name__).start()


def _warm_up() -> None:
    """Loads whatever training loads lazily, so that the first job is as quick as the rest."""
    table = read_file(io.BytesIO(b"x,y\n1,a\n2,a\n4,b\n5,b\n"), ReadOptions())
    train(table, Recipe(target="y"))
    train(table, Recipe(target="y", algorithm="perceptron"))
