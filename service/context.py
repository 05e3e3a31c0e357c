"""What a route needs from the running process."""

from typing import Annotated

from fastapi import Depends, Request

from linclf.model.model import Prediction
from service.backend import Backend
from service.models.cache import ModelCache, Served
from service.monitoring.readiness import Readiness
from service.monitoring.recorder import Recorder
from service.web.helper import Helper
from service.web.metrics import Metrics


class Context:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.settings = backend, backend.settings
        self.budget = backend.budget
        self.cache = ModelCache(
            backend.models, backend.budget.for_models, self.settings.outage_seconds
        )
        self.metrics = Metrics(backend.jobs.counts, backend.traffic.verdicts)
        self.recorder = Recorder(backend.traffic)
        self.helper = Helper(self.budget)
        self.readiness = Readiness(backend)
        self.is_draining = False

    def observe(self, served: Served, prediction: Prediction) -> None:
        self.metrics.count_rows(served.name, len(prediction.chosen), prediction.values.notices)
        self.recorder.note(served, prediction)


def context_of(request: Request) -> Context:
    context: Context = request.scope["state"]["context"]
    return context


async def _without_a_thread(request: Request) -> Context:
    return context_of(request)


App = Annotated[Context, Depends(_without_a_thread)]
