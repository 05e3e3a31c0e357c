"""What a route needs from the running process."""

import time
from typing import Annotated

from fastapi import Depends, Request

from service.backend import Backend
from service.models.cache import ModelCache
from service.monitoring.recorder import Recorder
from service.web.helper import Helper
from service.web.metrics import Metrics


class Context:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.settings = backend, backend.settings
        self.cache = ModelCache(backend.models)
        self.metrics = Metrics(backend.jobs.counts, backend.traffic.verdicts)
        self.recorder = Recorder(backend.traffic)
        self.helper = Helper()
        self.started_at = time.monotonic()
        self.is_draining = False


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _without_a_thread(request: Request) -> Context:
    return context_of(request)


App = Annotated[Context, Depends(_without_a_thread)]
