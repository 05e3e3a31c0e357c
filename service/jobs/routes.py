"""Follow, draw and cancel jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from linclf.model.report import CrossValidation, Metrics
from service.context import App
from service.jobs.schemas import Job, JobSummary, Kind, Status
from service.jobs.waiting import wait_for_job
from service.models.schemas import Version
from service.names import Name
from service.options import Options
from service.problems import Refusal
from service.training.schemas import ModelEvaluation, TunedVersion, VersionComparison
from service.web.parameters import (
    GIVES_PICTURE,
    METRIC_PLOTS,
    CostPicture,
    NoOptions,
    Page,
    Paging,
    Picture,
    gives,
)
from service.web.responses import download, json_response

router = APIRouter(prefix="/jobs", tags=["jobs"])

JobId = Annotated[str, Path(pattern=r"^[\w-]+$", description="From a job's answer, or GET /jobs")]


class AnyJob(Job[TunedVersion | Version | CrossValidation | ModelEvaluation | VersionComparison]):
    pass


class JobFilter(Paging):
    status: Status | None = None
    kind: Kind | None = None
    model: Name | None = None


class Following(Options):
    wait: float = Field(default=0, ge=0, le=3600, description="Seconds to wait for its end")
    costs_from: int = Field(default=0, ge=0, description="Leave out this many costs, already seen")


@router.get("", summary="List jobs, newest first", response_model=Page[JobSummary])
def list_jobs(options: Annotated[JobFilter, Query()], context: App) -> Any:
    return context.backend.jobs.page(**options.model_dump())


@router.get("/{id}", summary="A job's progress, costs and result", response_model=AnyJob)
async def get_job(id: JobId, options: Annotated[Following, Query()], context: App) -> Response:
    return json_response(await wait_for_job(context, id, options.wait, options.costs_from))


@router.post("/{id}/cancel", summary="Stop a job", response_model=AnyJob)
async def cancel_job(id: JobId, _: NoOptions, context: App) -> Response:
    """A cancelled job changes nothing. One that has already ended is returned as it is."""
    await run_in_threadpool(context.backend.jobs.cancel, id)
    return json_response(await wait_for_job(context, id, 0))


@router.get(
    "/{id}/predictions",
    summary="Each row's held-out prediction, from a job with folds",
    response_class=Response,
    responses=gives("text/csv"),
)
def download_predictions(id: JobId, _: NoOptions, context: App) -> Response:
    """`row` counts the table's data rows from 1."""
    if not (key := context.backend.jobs.result_file(id)):
        detail = "Only a cross-validation, a tuning or a training with `folds` has predictions"
        raise Refusal(409, "no_predictions", f"{detail}, once it has succeeded.")
    return download(context.backend.files.open(key), "held-out-predictions.csv", "text/csv")


@router.get(
    "/{id}/plots/cost",
    summary="The cost curve so far, even of a run that diverged",
    response_class=Response,
    responses=GIVES_PICTURE,
)
async def plot_job_cost(id: JobId, options: Annotated[CostPicture, Query()], context: App) -> Any:
    job = await wait_for_job(context, id, 0)
    if not len(job["costs"]):
        raise Refusal(
            409, "no_costs", f"This {job['kind']} job is {job['status']} and has no costs."
        )
    state = job["error"]["code"] if job["error"] else job["status"]
    title = f"Cost of {job['model'] or 'the job'} ({state})"
    arguments = {"cost": job["costs"]}, title, "cost", options.log
    return await context.helper.draw("cost:draw_costs", options.format, *arguments)


def _add_metric_plot(kind: str, summary: str, plot: str) -> None:
    @router.get(
        f"/{{id}}/plots/{kind}",
        summary=f"{summary}, in a cross-validation or an evaluation",
        name=f"plot_job_{kind}",
        response_class=Response,
        responses=GIVES_PICTURE,
    )
    async def draw(id: JobId, options: Annotated[Picture, Query()], context: App) -> Any:
        job = await wait_for_job(context, id, 0)
        if job["status"] != "succeeded" or job["kind"] not in ("cross_validation", "evaluate"):
            detail = "Only a cross-validation or an evaluation that has succeeded has this plot."
            raise Refusal(409, "no_confusion_matrix", detail)
        metrics = Metrics.model_validate(job["result"])
        title = (
            f"Evaluation of {job['model']}" if job["model"] else "Cross-validation, held-out rows"
        )
        return await context.helper.draw(plot, options.format, metrics, title)


for kind, (summary, plot) in METRIC_PLOTS.items():
    _add_metric_plot(kind, summary, plot)
