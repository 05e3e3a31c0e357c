"""One worker's turn at one job.

Every write is conditional on the turn. A worker that was cancelled, or wrongly taken for dead,
finds out at its next write, and so a job that runs twice still publishes once.
"""

import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from linclf.errors import DivergedError
from service.jobs.store import ending
from service.problems import Refusal, to_problem
from service.storage.database import Database, Row
from service.storage.tables import IS_ACTIVE, jobs

# With pauses that double, these outlast an outage of about a minute.
_TURNS, _LONGEST_PAUSE = 7, 15


class Interrupted(Exception):
    """The job is no longer this worker's to run."""


def next_turn(database: Database, job_id: str, turn: int, **values: Any) -> bool:
    """Puts an unfinished job back in line."""
    again = {"status": "queued", "turn": turn + 1, "dispatched": False, "progress": 0, "costs": b""}
    return bool(database.change(_update(job_id, turn).values(again | values)))


def _update(job_id: str, turn: int) -> sa.Update:
    return sa.update(jobs).where(jobs.c.id == job_id, jobs.c.turn == turn, IS_ACTIVE)


class Lease:
    def __init__(self, database: Database, job: Row, max_seconds: float) -> None:
        self.job, self._database = job, database
        self._mine = _update(job["id"], job["turn"])
        self._max_seconds, self._started = max_seconds, time.monotonic()
        self._lost = threading.Event()
        self._share, self._is_forgiven, self._forgiving = 0.0, False, threading.Lock()
        self._costs: Sequence[float] = ()

    @classmethod
    def take(cls, database: Database, job_id: str, turn: int, max_seconds: float) -> Lease | None:
        start = {"status": "running", "started_at": time.time(), "attempts": jobs.c.attempts + 1}
        claim = _update(job_id, turn).where(jobs.c.status == "queued").values(start)
        with database.write() as connection:
            job = connection.execute(claim.returning(jobs)).mappings().first()
        return cls(database, job, max_seconds) if job else None

    def progress(self, share: float, costs: Sequence[float]) -> None:
        """Called between epochs, so it only takes note. `heartbeat` does the writing."""
        self._share, self._costs = share, costs or self._costs
        if self._lost.is_set():
            raise Interrupted
        if time.monotonic() - self._started > self._max_seconds:
            raise Refusal(
                422,
                "job_timeout",
                f"The job ran past the limit of {self._max_seconds:g} seconds. Use fewer epochs, "
                "rows or candidates.",
            )

    def heartbeat(self) -> None:
        """Shows progress to callers, and life to the other workers."""
        values = {"beats": jobs.c.beats + 1, "progress": self._share, "costs": self._packed_costs()}
        if not self._database.change(self._mine.values(values)):
            self._lost.set()
            self.forgive()

    def succeed(self, connection: sa.Connection, result: Any, file: str | None = None) -> None:
        """Call in the transaction that stores the job's work."""
        text = orjson.dumps(result).decode()
        values = ending(
            "succeeded", progress=1, costs=self._packed_costs(), result=text, result_file=file
        )
        if not connection.execute(self._mine.values(values)).rowcount:
            raise Interrupted

    def fail(self, error: Exception) -> str:
        """Returns the failure's code."""
        if isinstance(error, DivergedError):
            self._costs = error.costs
        problem = to_problem(error)
        values = ending("failed", costs=self._packed_costs(), error=problem.model_dump_json())
        if hasattr(problem, "retry_after"):
            if self.job["turn"] < _TURNS:
                # The database or the storage failed, and not the job.
                self._lost.wait(min(0.5 * 2 ** self.job["turn"], _LONGEST_PAUSE))
                self.hand_back()
                return f"{problem.code}, and will run again"
            # So that the retry that the answer invites starts anew.
            values["idempotency_key"] = None
        self._database.change(self._mine.values(values))
        return problem.code

    def hand_back(self) -> None:
        """For what is no fault of the job, so that no attempt counts."""
        self._lost.set()
        next_turn(self._database, self.job["id"], self.job["turn"])
        self.forgive()

    def forgive(self) -> None:
        """A job that is requeued while its worker lives has not killed it."""
        later = (jobs.c.id == self.job["id"]) & (jobs.c.turn > self.job["turn"]) & IS_ACTIVE
        with self._forgiving:
            if not self._is_forgiven:
                fewer = sa.update(jobs).where(later).values(attempts=jobs.c.attempts - 1)
                self._is_forgiven = bool(self._database.change(fewer))

    def _packed_costs(self) -> bytes:
        return np.array(self._costs[:], "<f8").tobytes()
