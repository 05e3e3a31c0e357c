"""The app factory."""

import asyncio
import gc
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from service import processes
from service.backend import Backend
from service.context import Context
from service.datasets import routes as datasets
from service.housekeeping import keep_house
from service.inference import open_inference
from service.inference import routes as inference
from service.jobs import routes as jobs
from service.logs import configure_logging
from service.models import plots
from service.models import routes as models
from service.monitoring import probes
from service.monitoring import routes as monitoring
from service.page import routes as page
from service.settings import Settings
from service.training import routes as training
from service.web import openapi
from service.web.access import Access
from service.web.errors import leave_to_gateway, translate
from service.web.gateway import Gateway


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings = settings or Settings()
    if parent := processes.supervising_parent():
        configure_logging(settings)
        processes.exit_with_parent(parent)
    context = Context(Backend(settings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Context]]:
        # Short waits for the interpreter keep predictions quick while a thread reads an upload.
        sys.setswitchinterval(0.001)
        gc.freeze()
        # At the default, a few requests in flight are enough to set the collector off.
        gc.set_threshold(5_000)
        processes.also_on_stop(lambda: setattr(context, "is_draining", True))
        context.recorder.start()
        checking = asyncio.create_task(context.cache.keep_current())
        keep_house(context, stopping := threading.Event())
        yield {"context": context}
        stopping.set()
        checking.cancel()
        context.recorder.stop()
        context.helper.stop()

    app = FastAPIOffline(
        title="linclf",
        version=version("linclf"),
        description=openapi.DESCRIPTION,
        openapi_tags=openapi.TAGS,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            HTTPException: translate,
            RequestValidationError: translate,
            Exception: leave_to_gateway,
        },
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    for module in (
        datasets,
        training,
        inference,
        models,
        plots,
        monitoring,
        jobs,
        open_inference,
        probes,
        page,
    ):
        app.include_router(module.router)
    openapi.complete(app)
    direct = [*inference.DIRECT_ROUTES, *open_inference.DIRECT_ROUTES]
    access = Access(context.backend.database, settings)
    gateway = Gateway(app, access, context.metrics, settings.root_path, direct)
    if not settings.cors_origins:
        return gateway
    return CORSMiddleware(
        gateway,
        allow_origins=[origin.strip() for origin in settings.cors_origins.split(",")],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Location", "Retry-After", "X-Request-ID", "X-Model-Version", "X-Warnings"],
    )
