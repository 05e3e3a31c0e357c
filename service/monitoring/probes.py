"""Health, readiness and metrics."""

import asyncio
import time

import sqlalchemy as sa
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from service.context import App, Context
from service.problems import Refusal
from service.processes import worker_ready_file

router = APIRouter(tags=["operation"])

_CHECK_SECONDS = 4
# A worker that never comes up must not keep predictions out of service for good.
_WORKER_START_SECONDS = 45


class Health(BaseModel):
    status: str


async def check_ready(context: Context) -> None:
    def check() -> None:
        context.backend.database.all(sa.text("SELECT version_num FROM alembic_version"))
        context.backend.files.check()

    try:
        await asyncio.wait_for(asyncio.to_thread(check), _CHECK_SECONDS)
    except TimeoutError:
        raise Refusal(503, "not_ready", "The database or the storage does not answer.") from None
    except OSError as error:
        raise Refusal(503, "not_ready", f"Files cannot be stored: {error.strerror}.") from None
    is_starting = time.monotonic() - context.started_at < _WORKER_START_SECONDS
    if is_starting and (ready := worker_ready_file()) and not ready.exists():
        raise Refusal(503, "starting", "The training worker is starting.", retry_after=1)


@router.get("/healthz", summary="Is the process alive?")
async def health() -> Health:
    return Health(status="ok")


@router.get("/readyz", summary="Do the database and the storage answer?")
async def readiness(context: App) -> Health:
    await check_ready(context)
    return Health(status="ready")


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
def metrics(context: App) -> Response:
    return Response(context.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
