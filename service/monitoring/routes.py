"""How a model's traffic, or a stored table, differs from what it was trained on."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from linclf.arrays import Floats
from linclf.monitoring.drift import count_table, reference_of
from linclf.monitoring.report import Drift
from service.context import App, Context
from service.models.cache import Served
from service.monitoring.store import WATCHED_HOURS
from service.monitoring.watch import judge_hours
from service.names import Name
from service.options import Versioned
from service.web.files import process_file
from service.web.parameters import GIVES_PICTURE, ModelName, Picture

router = APIRouter(prefix="/models/{name}", tags=["monitoring"])

_PLOTTED_PERIODS = 48


class Window(Versioned):
    hours: int = Field(
        default=WATCHED_HOURS, ge=1, le=100_000, description="Whole hours, besides the running one"
    )
    dataset: Name | None = Field(default=None, description="A stored table, in place of traffic")


class DriftPicture(Window, Picture):
    feature: str | None = Field(default=None, description="Unset: those with the largest effect")


class OfVersion(BaseModel):
    model: str
    version: int


class ModelDrift(Drift, OfVersion):
    pass


def _by_hour(context: Context, served: Served, window: Window) -> Iterable[tuple[int, Floats]]:
    reference_of(served.model)
    if window.dataset:
        with context.backend.datasets.open_original(window.dataset) as file:
            return [(0, count_table(served.model, file, context.budget.limits).vector)]
    context.recorder.flush()
    return context.backend.traffic.by_hour(served.name, served.version, window.hours)


async def _run[Result](context: Context, window: Window, work: Callable[[], Result]) -> Result:
    return await (
        process_file(context.budget, None, work) if window.dataset else run_in_threadpool(work)
    )


@router.get("/drift", summary="Has the traffic drifted from what training saw?")
async def get_drift(
    name: ModelName, window: Annotated[Window, Query()], context: App
) -> ModelDrift:
    served = await context.cache.get_current(name, window.version)

    def work() -> ModelDrift:
        report = judge_hours(served.model, _by_hour(context, served, window))
        if not window.dataset and window.hours == WATCHED_HOURS:
            context.backend.traffic.keep_verdict(name, served.version, report)
        return ModelDrift(model=name, version=served.version, **dict(report))

    return await _run(context, window, work)


@router.get(
    "/plots/drift",
    summary="Training beside the traffic, and the course over time",
    response_class=Response,
    responses=GIVES_PICTURE,
)
async def plot_drift(
    name: ModelName, options: Annotated[DriftPicture, Query()], context: App
) -> Any:
    served = await context.cache.get_current(name, options.version)

    def by_period() -> dict[int, Floats]:
        periods, length = dict[int, Floats](), -(-options.hours // _PLOTTED_PERIODS)
        for hour, counts in _by_hour(context, served, options):
            periods[hour - hour % length] = periods.get(hour - hour % length, 0) + counts
        return periods

    title = f"{name}, version {served.version}"
    arguments = served.model, title, await _run(context, options, by_period), options.dataset
    return await context.helper.draw(
        "drift:draw_drift", options.format, *arguments, options.feature
    )
