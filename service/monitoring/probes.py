"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from service.context import App

router = APIRouter(tags=["operation"])


class Health(BaseModel):
    status: str


@router.get("/healthz", summary="Is the process alive?")
async def health() -> Health:
    return Health(status="ok")


@router.get("/readyz", summary="Do the database and the storage answer?")
async def readiness(context: App) -> Health:
    await context.readiness.check()
    return Health(status="ready")


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
def metrics(context: App) -> Response:
    return Response(context.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
