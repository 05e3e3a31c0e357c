"""DBOS's part: handing each waiting job to exactly one free worker.

The API only writes a job's row, which keeps DBOS out of that process and makes accepting a job
one commit. Workers pass new rows on to DBOS, and pass them on again if their worker falls silent.
"""

import logging
import sqlite3
import time
import uuid
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, SetWorkflowID

from service.jobs.lease import next_turn
from service.logs import log
from service.settings import Settings
from service.storage.database import Database, Row
from service.storage.locks import file_lock
from service.storage.tables import IS_ACTIVE, jobs

_APPLICATION, _QUEUE = "linclf", "linclf-jobs"
# Fixed, because DBOS runs a job only on the version that queued it: an upgrade would strand it.
_APPLICATION_VERSION = "1"
_TURNS = sa.select(jobs.c.id, jobs.c.turn, jobs.c.beats).where(IS_ACTIVE)
_NEW = _TURNS.add_columns(jobs.c.attempts).where(~jobs.c.dispatched).order_by(jobs.c.created_at)
# Of jobs whose worker has died so often, one runs at a time, so that the next death tells which
# is to blame. The others wait in the table, where they hold no slot and use no attempt.
_SUSPECT_ATTEMPTS = 2
_A_SUSPECT = _TURNS.where(jobs.c.dispatched, jobs.c.attempts >= _SUSPECT_ATTEMPTS).limit(1)
_LONGEST_STEP = 0.6


def _workflow_id(job: Row) -> str:
    return f"{job['id']}-{job['turn']}"


class JobQueue:
    def __init__(
        self, database: Database, settings: Settings, slots: int, run: Callable[[str, int], None]
    ) -> None:
        self._database, self._timeout = database, settings.worker_timeout_seconds
        self._silence: dict[tuple[str, int], float] = {}
        self._rescued_at = time.monotonic()
        config: DBOSConfig = {
            "name": _APPLICATION,
            "application_version": _APPLICATION_VERSION,
            # Two live processes with one id would run each other's jobs.
            "executor_id": uuid.uuid4().hex,
            "log_level": "WARNING",
            "sys_db_pool_size": slots + 4,
            "use_listen_notify": False,
        }
        if database.is_sqlite:
            config["system_database_url"] = _queue_file(settings)
        else:
            config["system_database_engine"] = database.new_engine(slots + 4)
        DBOS(config=config)

        @DBOS.step(name="run")
        def step(job_id: str, turn: int) -> None:
            run(job_id, turn)

        @DBOS.workflow(name="job")
        def workflow(job_id: str, turn: int) -> None:
            step(job_id, turn)

        self._workflow = workflow
        # DBOS brings its own handler, and logs must have one format.
        logging.getLogger("dbos").handlers = logging.getLogger().handlers
        pace: Any = {"worker_concurrency": slots, "polling_interval_sec": 0.1}
        if url := config.get("system_database_url"):
            # A new queue that is registered after the launch is first polled a second later.
            DBOS.migrate(url)
            client = DBOSClient(system_database_url=url, application_name=_APPLICATION)
            client.register_queue(_QUEUE, **pace)
            client.destroy()
        DBOS.launch()
        if not url:
            DBOS.register_queue(_QUEUE, **pace)

    def dispatch(self) -> None:
        """Any number of workers may do this at once: DBOS takes each id one time."""
        for job in self._database.all(_NEW):
            if job["attempts"] == _SUSPECT_ATTEMPTS and self._database.first(_A_SUSPECT):
                continue
            with SetWorkflowID(_workflow_id(job)):
                DBOS.enqueue_workflow(_QUEUE, self._workflow, job["id"], job["turn"])
            DBOS.wake_queue(_QUEUE)
            this_turn = (jobs.c.id == job["id"]) & (jobs.c.turn == job["turn"])
            self._database.change(sa.update(jobs).where(this_turn).values(dispatched=True))

    def rescue(self, own: Collection[tuple[str, int]]) -> None:
        """Requeues jobs that are neither waiting in DBOS, nor `own`, nor showing life.

        Heartbeats are counted, not timed, so the machines' clocks need not agree. Silence counts
        only while this worker can write, since otherwise the job's own could not either.
        """
        active = self._database.all(_TURNS.where(jobs.c.dispatched))
        active = [job for job in active if (job["id"], job["turn"]) not in own]
        waiting = self._workflows("ENQUEUED") if active else []
        active = [job for job in active if _workflow_id(job) not in waiting]
        if any((_workflow_id(job), job["beats"]) in self._silence for job in active):
            self._database.change(sa.update(jobs).where(sa.false()).values(beats=0))
        before, self._silence, now = self._silence, {}, time.monotonic()
        passed, self._rescued_at = min(now - self._rescued_at, _LONGEST_STEP), now
        for job in active:
            sign_of_life = _workflow_id(job), job["beats"]
            silence = self._silence[sign_of_life] = before.get(sign_of_life, -passed) + passed
            if silence > self._timeout and next_turn(self._database, job["id"], job["turn"]):
                log.warning("Job %s lost its worker, and will run again", job["id"])
                DBOS.cancel_workflow(_workflow_id(job))

    def forget_finished(self) -> None:
        if finished := self._workflows("SUCCESS", "ERROR", "CANCELLED")[:5_000]:
            DBOS.delete_workflows(finished)

    def stop(self) -> None:
        DBOS.destroy()

    def _workflows(self, *statuses: str) -> list[str]:
        found = DBOS.list_workflows(
            status=list(statuses), name="job", load_input=False, load_output=False
        )
        return [workflow.workflow_id for workflow in found]


def _queue_file(settings: Settings) -> str:
    # It holds nothing that the jobs table cannot give again, so backups leave it out.
    path = settings.data_dir / "queue.db"
    lock = file_lock(settings.data_dir / "tmp" / "start.lock", "alone")
    with lock, closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    return sa.URL.create("sqlite", database=str(path)).render_as_string()
