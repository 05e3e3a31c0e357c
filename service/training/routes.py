"""The routes that start a job and wait for it."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Body, Header, Query, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from linclf.model.report import CrossValidation
from linclf.tables.profile import Profile
from linclf.workflows.recipe import Recipe
from service.context import App, Context
from service.datasets.store import file_options
from service.jobs.schemas import Job, Kind
from service.jobs.store import digest
from service.jobs.waiting import wait_for_job
from service.models.schemas import Version
from service.options import Options, Versioned
from service.problems import Refusal, to_problem
from service.storage.tables import ACTIVE
from service.training import examples, schemas
from service.web.bodies import JsonRoute
from service.web.errors import problem_response
from service.web.parameters import ModelName
from service.web.responses import json_response

router = APIRouter(tags=["training"], route_class=JsonRoute)


class Waiting(Options):
    wait: float = Field(default=30, ge=0, le=3600, description="Seconds to wait before a 202")


class WaitingOnVersion(Waiting, Versioned):
    pass


Wait = Annotated[Waiting, Query()]
WaitOnVersion = Annotated[WaitingOnVersion, Query()]
RetryKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A retry with the same key gets the first job"),
]


def _gives(job: type[BaseModel]) -> dict[str, Any]:
    pending = {"model": job, "description": "Still going. Follow `Location`"}
    return {"response_model": job, "responses": {202: pending}}


@router.post("/models/{name}/train", summary="Train a new version", **_gives(Job[Version]))
async def train(
    name: ModelName,
    recipe: Annotated[schemas.TrainRequest, Body(openapi_examples=examples.TRAIN)],
    options: Wait,
    context: App,
    key: RetryKey = None,
) -> Response:
    """Only `dataset` and `target` are required. A failed or cancelled run changes nothing."""
    return await _run(context, "train", name, recipe, options, key)


@router.post(
    "/cross-validations", summary="Cross-validate a recipe", **_gives(Job[CrossValidation])
)
async def cross_validate(
    recipe: Annotated[
        schemas.CrossValidationRequest, Body(openapi_examples=examples.CROSS_VALIDATE)
    ],
    options: Wait,
    context: App,
    key: RetryKey = None,
) -> Response:
    return await _run(context, "cross_validation", None, recipe, options, key)


@router.post(
    "/models/{name}/tune",
    summary="Rank a grid, and train the best",
    **_gives(Job[schemas.TunedVersion]),
)
async def tune(
    name: ModelName,
    recipe: Annotated[schemas.TuneRequest, Body(openapi_examples=examples.TUNE)],
    options: Wait,
    context: App,
    key: RetryKey = None,
) -> Response:
    return await _run(context, "tune", name, recipe, options, key)


@router.post("/models/{name}/update", summary="Learn on from new rows", **_gives(Job[Version]))
async def update(
    name: ModelName,
    rows: Annotated[schemas.UpdateRequest, Body(openapi_examples=examples.UPDATE)],
    options: WaitOnVersion,
    context: App,
    key: RetryKey = None,
) -> Response:
    """The features stay as they were learned. The result is a new version."""
    return await _run(context, "update", name, rows, options, key)


@router.post(
    "/models/{name}/evaluate",
    summary="Metrics on a labelled dataset",
    **_gives(Job[schemas.ModelEvaluation]),
)
async def evaluate(
    name: ModelName,
    dataset: Annotated[schemas.EvaluateRequest, Body(openapi_examples=examples.EVALUATE)],
    options: WaitOnVersion,
    context: App,
    key: RetryKey = None,
) -> Response:
    return await _run(context, "evaluate", name, dataset, options, key)


@router.post(
    "/models/{name}/threshold",
    summary="The same weights under another threshold",
    **_gives(Job[Version]),
)
async def set_threshold(
    name: ModelName,
    wish: Annotated[schemas.ThresholdRequest, Body(openapi_examples=examples.THRESHOLD)],
    options: WaitOnVersion,
    context: App,
    key: RetryKey = None,
) -> Response:
    """The result is a new version, which predictions, metrics and exports all follow."""
    return await _run(context, "threshold", name, wish, options, key)


@router.post(
    "/models/{name}/compare",
    summary="Two versions on the same rows",
    **_gives(Job[schemas.VersionComparison]),
)
async def compare(
    name: ModelName,
    pair: Annotated[schemas.CompareRequest, Body(openapi_examples=examples.COMPARE)],
    options: Wait,
    context: App,
    key: RetryKey = None,
) -> Response:
    return await _run(context, "compare", name, pair, options, key)


async def _run(
    context: Context,
    kind: Kind,
    name: str | None,
    body: BaseModel,
    options: Waiting,
    key: str | None,
) -> Response:
    job_id = await run_in_threadpool(_submit, context, kind, name, body, options, key or None)
    job = await wait_for_job(context, job_id, options.wait)
    if job["status"] == "succeeded":
        return json_response(job)
    if job["status"] in ACTIVE:
        return json_response(job, 202, {"Location": f"{context.settings.root_path}/jobs/{job_id}"})
    cancelled = Refusal(409, "cancelled", "The job was cancelled, and changed nothing.")
    return problem_response((job["error"] or to_problem(cancelled).model_dump()) | {"job": job}, "")


def _submit(
    context: Context,
    kind: Kind,
    name: str | None,
    body: BaseModel,
    options: Waiting,
    key: str | None,
) -> str:
    backend, version = context.backend, getattr(options, "version", None)
    given = orjson.Fragment(body.model_dump_json(exclude_unset=True))
    request: dict[str, Any] = {"body": given, "version": version}
    fingerprint = digest(f"{kind} {name} {orjson.dumps(request).decode()}")
    if earlier := backend.jobs.repeat_of(key, fingerprint):
        return earlier
    for each in [version] if isinstance(options, Versioned) else getattr(body, "versions", []):
        backend.models.locate(name or "", each)
    if trusted := getattr(body, "compare_on", None):
        backend.datasets.get(trusted)
    files = {}
    if dataset := getattr(body, "dataset", None):
        row = backend.datasets.get(dataset)
        request |= {"sha256": row["sha256"], "file_options": file_options(row)}
        files = {name: row[name] for name in ("table_file", "original_file")}
        if isinstance(body, Recipe):
            body.check(Profile.model_validate_json(row["profile"]), context.settings)
    return backend.jobs.submit(kind, name, orjson.dumps(request).decode(), files, key, fingerprint)
