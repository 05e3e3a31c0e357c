"""The Open Inference Protocol (KServe V2) over REST."""

import json
from importlib.metadata import version as installed_version
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from linclf.errors import InputError, quoted
from service.context import App, context_of
from service.inference.infer import describe_inputs, describe_outputs, infer, read_tensors
from service.inference.routes import is_small, known_name, respond
from service.inference.tensors import (
    HEADER_LENGTH,
    InferenceRequest,
    InferenceResponse,
    read_request,
)
from service.models.cache import Served
from service.training.examples import FLOWER
from service.web.openapi import path_parameter, schema_of

router = APIRouter(tags=["open inference"])

_EXAMPLE = {
    "inputs": [
        {"name": n, "shape": [1], "datatype": "FP64", "data": [x]} for n, x in FLOWER.items()
    ]
}


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerState(BaseModel):
    """The specification says `live` for readiness too, and KServe's client reads `ready`."""

    live: bool = True
    ready: bool | None = None


class ModelState(BaseModel):
    name: str
    ready: bool


class TensorMetadata(BaseModel):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "linclf"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    properties: dict[str, str]


@router.get("/v2/", include_in_schema=False)
@router.get("/v2", summary="Server metadata")
async def server_metadata() -> ServerMetadata:
    release = installed_version("linclf")
    return ServerMetadata(name="linclf", version=release, extensions=["binary_tensor_data"])


@router.get("/v2/health/live", summary="Is the server live?", response_model_exclude_none=True)
async def server_live() -> ServerState:
    return ServerState()


@router.get("/v2/health/ready", summary="Is the server ready?")
async def server_ready(context: App) -> ServerState:
    await context.readiness.check()
    return ServerState(ready=True)


async def _served(request: Request) -> Served:
    given = request.path_params.get("version")
    if given and not (given.isascii() and given.isdigit() and len(given) < 10 and int(given)):
        raise InputError("invalid_request", f"The version {quoted(given)} is not a number from 1.")
    name = known_name(request.path_params["name"])
    return await context_of(request).cache.get(name, int(given) if given else None)


async def model_metadata(request: Request, context: App) -> ModelMetadata:
    served = await _served(request)
    page = await run_in_threadpool(context.backend.models.versions_page, served.name, 1_000, 0)
    facts = {"features": served.model.features, "classes": served.model.classes}
    return ModelMetadata(
        name=served.name,
        versions=[str(item["version"]) for item in reversed(page["items"])],
        inputs=[TensorMetadata(**tensor) for tensor in describe_inputs(served.model)],
        outputs=[TensorMetadata(**tensor) for tensor in describe_outputs(served.model)],
        properties={name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()},
    )


async def model_ready(request: Request) -> ModelState:
    return ModelState(name=(await _served(request)).name, ready=True)


async def model_infer(request: Request) -> Response:
    """One [rows, features] tensor, or one for each feature by name, as JSON or binary."""
    context, served = context_of(request), await _served(request)
    header_length = request.scope["state"]["headers"].get(HEADER_LENGTH.encode())

    def work(body: bytes) -> Response:
        parsed, tensors = read_request(body, header_length, context.settings.max_json_depth)
        return infer(served, parsed, read_tensors(served.model.reader, tensors), context.observe)

    def is_quick(body: bytes) -> bool:
        return is_small(served, len(body), served.model.reader.takes_only_numbers, has_scores=True)

    return await respond(request, context, is_quick, work)


def _add_model_routes(path: str, suffix: str, **examples: str) -> tuple[str, Any]:
    described: dict[str, Any] = {"parameters": [path_parameter(*pair) for pair in examples.items()]}
    content = {"application/json": {"schema": schema_of(InferenceRequest), "example": _EXAMPLE}}
    body = {"requestBody": {"required": True, "content": content}}
    for method, ending, endpoint, summary, answer, more in (
        ("GET", "", model_metadata, "Inputs and outputs", ModelMetadata, {}),
        ("GET", "/ready", model_ready, "Readiness", ModelState, {}),
        ("POST", "/infer", model_infer, "Inference", InferenceResponse, body),
    ):
        router.add_api_route(
            path + ending,
            endpoint,
            methods=[method],
            name=f"{endpoint.__name__}_{suffix}",
            summary=f"{summary} of the {suffix} version",
            response_model=answer,
            openapi_extra=described | more,
        )
    return f"{path}/infer", model_infer


DIRECT_ROUTES = [
    _add_model_routes("/v2/models/{name}", "live", name="iris"),
    _add_model_routes("/v2/models/{name}/versions/{version}", "given", name="iris", version="1"),
]
