"""Waiting for a job inside a request."""

import asyncio
import time
from typing import Any, get_args

from starlette.concurrency import run_in_threadpool

from service.context import Context
from service.models.schemas import Source

_SECONDS_WHILE_DRAINING = 1


async def wait_for_job(
    context: Context, job_id: str, seconds: float, costs_from: int = 0
) -> dict[str, Any]:
    """The job's document, once it is over or the time is up."""
    store, started = context.backend.jobs, time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        # A 202 now is better than a broken connection when the time to drain runs out.
        must_leave = context.is_draining and waited > _SECONDS_WHILE_DRAINING
        if must_leave or not await run_in_threadpool(store.is_active, job_id):
            break
        # Small jobs are answered promptly, and long ones are not polled hard.
        await asyncio.sleep(min(0.005 + waited / 50, 0.25, seconds - waited))
    job = await run_in_threadpool(store.document, job_id, costs_from)
    if job["status"] == "succeeded" and job["kind"] in get_args(Source):
        context.cache.invalidate(job["model"])
        job["result"] = await run_in_threadpool(context.backend.models.with_weights, job["result"])
    return job
