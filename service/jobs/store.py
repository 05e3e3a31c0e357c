"""Jobs as callers ask for them and read them."""

import hashlib
import time
import uuid
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from linclf.errors import quoted
from service.embedded import want_worker
from service.jobs.schemas import JobSummary, Kind
from service.problems import Refusal
from service.settings import Settings
from service.storage.database import Database, Row
from service.storage.tables import ACTIVE, IS_ACTIVE, jobs

_QUEUE_LOCK = 3
_SUMMARY = sa.select(*(jobs.c[name] for name in JobSummary.model_fields))


def ending(status: str, **values: Any) -> dict[str, Any]:
    """The columns of a job that is over. Its request may hold rows, so it is dropped."""
    return {"status": status, "finished_at": time.time(), "request": None, **values}


def cancel_jobs(connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
    """Their workers notice within a moment, and can no longer publish."""
    return connection.execute(
        sa.update(jobs).where(which, IS_ACTIVE).values(ending("cancelled"))
    ).rowcount


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class JobStore:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def repeat_of(self, idempotency_key: str | None, fingerprint: str) -> str | None:
        """The job that an earlier request with this key started."""
        if idempotency_key is None:
            return None
        query = sa.select(jobs.c.id, jobs.c.fingerprint)
        earlier = self._database.first(
            query.where(jobs.c.idempotency_key == digest(idempotency_key))
        )
        if earlier and earlier["fingerprint"] != fingerprint:
            detail = "This Idempotency-Key was used for a different request. Send a new key."
            raise Refusal(422, "idempotency_key_reused", detail)
        return earlier["id"] if earlier else None

    def submit(
        self,
        kind: Kind,
        model: str | None,
        request: str,
        files: dict[str, str],
        idempotency_key: str | None,
        fingerprint: str,
    ) -> str:
        """`files` are those that it reads, by column. They are kept until it ends."""
        job_id, limit = uuid.uuid4().hex, self._settings.max_queue_depth
        with self._database.write() as connection:
            self._database.take_turns(connection, _QUEUE_LOCK)
            waiting = sa.select(sa.func.count()).where(jobs.c.status == "queued")
            if connection.execute(waiting).scalar_one() >= limit:
                detail = f"The queue is full, at {limit:,} waiting. Try again shortly."
                raise Refusal(429, "queue_full", detail, retry_after=5)
            is_new = self._database.insert_new(
                connection, jobs,
                id=job_id, kind=kind, model=model, request=request, **files,
                idempotency_key=idempotency_key and digest(idempotency_key),
                fingerprint=fingerprint,
                status="queued", progress=0, costs=b"", created_at=time.time(),
                turn=0, dispatched=False, attempts=0, beats=0,
            )  # fmt: skip
        want_worker()
        return job_id if is_new else self.repeat_of(idempotency_key, fingerprint) or job_id

    def is_active(self, job_id: str) -> bool:
        return self._get(job_id, sa.select(jobs.c.status))["status"] in ACTIVE

    def any_active(self) -> bool:
        return self._database.first(sa.select(jobs.c.id).where(IS_ACTIVE).limit(1)) is not None

    def expire(self, connection: sa.Connection) -> list[str]:
        """Deletes the jobs that are past their retention, and returns their files."""
        oldest = time.time() - 86_400 * self._settings.job_retention_days
        removal = sa.delete(jobs).where(jobs.c.finished_at < oldest).returning(jobs.c.result_file)
        return list(filter(None, connection.scalars(removal)))

    def document(self, job_id: str, costs_from: int = 0) -> dict[str, Any]:
        """Ready for orjson. A version in its result has no weights yet."""
        row = self._get(job_id, _SUMMARY.add_columns(jobs.c.costs, jobs.c.result, jobs.c.error))
        return JobSummary.model_validate(row).model_dump(mode="json") | {
            "costs": np.frombuffer(row["costs"], "<f8")[costs_from:],
            "result": row["result"] and orjson.loads(row["result"]),
            "error": row["error"] and orjson.loads(row["error"]),
        }

    def page(self, limit: int, offset: int, **equal: str | None) -> dict[str, Any]:
        wanted = [jobs.c[column] == value for column, value in equal.items() if value]
        query = _SUMMARY.where(*wanted).order_by(jobs.c.created_at.desc(), jobs.c.id)
        return self._database.page(query, limit, offset)

    def cancel(self, job_id: str) -> None:
        with self._database.write() as connection:
            cancel_jobs(connection, jobs.c.id == job_id)

    def result_file(self, job_id: str) -> str | None:
        key: str | None = self._get(job_id, sa.select(jobs.c.result_file))["result_file"]
        return key

    def counts(self) -> list[Row]:
        groups = jobs.c.kind, jobs.c.status
        return self._database.all(
            sa.select(*groups, sa.func.count().label("jobs")).group_by(*groups)
        )

    def _get(self, job_id: str, query: sa.Select[*tuple[Any, ...]]) -> Row:
        if row := self._database.first(query.where(jobs.c.id == job_id)):
            return row
        raise Refusal(404, "job_not_found", f"There is no job {quoted(job_id)}. See GET /jobs.")
