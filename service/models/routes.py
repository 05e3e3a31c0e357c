"""Read, promote, export, import and delete models."""

import io
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from linclf.model import npz
from linclf.model.explain import Importance, Weights, explain_weights, importance, input_schema
from service.context import App, Context
from service.models.documents import Document, weight_fields
from service.models.schemas import CostHistory, Promotion, Version, VersionSummary
from service.models.store import Placing
from service.names import VersionNumber
from service.options import Options, Versioned
from service.web import parameters
from service.web.bodies import JsonRoute
from service.web.files import process_file
from service.web.parameters import ModelName, NoOptions, Page, PagingQuery, VersionQuery
from service.web.responses import download, json_response
from service.web.uploads import receive_file

router = APIRouter(prefix="/models", tags=["models"], route_class=JsonRoute)

_BYTES = "application/octet-stream"


class ExportOptions(Versioned):
    format: Literal["npz", "onnx"] = "npz"


class ImportOptions(Options):
    promote: bool = True


@router.get("", summary="List the models", response_model=Page[VersionSummary])
def list_models(paging: PagingQuery, context: App) -> Any:
    """Each model's live version, or its newest if none is live."""
    return context.backend.models.page(paging.limit, paging.offset)


@router.get("/{name}", summary="A version's recipe, weights and metrics", response_model=Version)
async def get_model(name: ModelName, options: VersionQuery, context: App) -> Response:
    store = context.backend.models
    document = await run_in_threadpool(store.document, name, options.version)
    context.cache.expect(name, document)
    return json_response(await run_in_threadpool(store.with_weights, document))


@router.get("/{name}/versions", summary="List versions", response_model=Page[VersionSummary])
def list_versions(name: ModelName, paging: PagingQuery, context: App) -> Any:
    """Newest first."""
    return context.backend.models.versions_page(name, paging.limit, paging.offset)


@router.get("/{name}/cost-history", summary="The cost of each epoch", response_model=CostHistory)
async def get_cost_history(name: ModelName, options: VersionQuery, context: App) -> Response:
    served = await context.cache.get_current(name, options.version)
    model = served.model
    costs = {
        "cost": model.cost_name,
        "costs": model.costs,
        "validation_costs": model.validation_costs,
    }
    return json_response({"model": name, "version": served.version, **costs})


@router.get("/{name}/weights", summary="Weights by name, in standardised and original units")
async def get_weights(name: ModelName, options: VersionQuery, context: App) -> Weights:
    served = await context.cache.get_current(name, options.version)
    return await run_in_threadpool(explain_weights, served.model)


@router.get("/{name}/importance", summary="The features, by how far each moves the scores")
async def get_importance(name: ModelName, options: VersionQuery, context: App) -> Importance:
    served = await context.cache.get_current(name, options.version)
    return await run_in_threadpool(importance, served.model)


@router.get("/{name}/schema", summary="A JSON Schema for one input row, with an example")
async def get_input_schema(name: ModelName, options: VersionQuery, context: App) -> dict[str, Any]:
    served = await context.cache.get_current(name, options.version)
    return await run_in_threadpool(input_schema, served.model, name) | {"x-version": served.version}


@router.put("/{name}/live", summary="Promote a version, or roll back", response_model=Version)
async def set_live_version(
    name: ModelName,
    promotion: Annotated[Promotion, Body(examples=[{"version": 1}])],
    _: NoOptions,
    context: App,
) -> Response:
    store, version = context.backend.models, promotion.version

    def promote() -> Document:
        # Loading it first keeps a damaged version from going live.
        model = store.load(name, store.locate(name, version))
        return store.promote(name, version) | weight_fields(model)

    document = await run_in_threadpool(promote)
    context.cache.invalidate(name)
    return json_response(document)


@router.get(
    "/{name}/export",
    summary="The whole model as one file",
    response_class=Response,
    responses=parameters.gives(_BYTES),
)
async def export_model(
    name: ModelName, options: Annotated[ExportOptions, Query()], context: App
) -> Response:
    served = await context.cache.get_current(name, options.version)
    if options.format == "onnx":
        content = await context.helper.run("linclf.model.onnx_export:to_onnx", served.model)
    else:
        content = await run_in_threadpool(npz.to_bytes, served.model)
    file_name = f"{name}-v{served.version}.{options.format}"
    return download(io.BytesIO(content), file_name, _BYTES, X_Model_Version=str(served.version))


@router.post(
    "/{name}/import",
    summary="Add an exported .npz as a new version",
    status_code=201,
    response_model=Version,
    openapi_extra=parameters.takes_file(),
)
async def import_model(
    name: ModelName, request: Request, options: Annotated[ImportOptions, Query()], context: App
) -> Response:
    async with receive_file(request, context.settings.max_model_bytes, "model_too_large") as upload:

        def publish() -> Any:
            model = npz.read(upload.file, context.settings)
            placing = Placing("import", options.promote)
            return context.backend.models.publish(name, model, placing) | weight_fields(model)

        document = await process_file(context.budget, upload.file, publish)
    context.cache.invalidate(name)
    return json_response(document, 201)


@router.delete("/{name}/versions/{version}", summary="Delete a version", status_code=204)
async def delete_version(
    name: ModelName,
    version: Annotated[VersionNumber, Path(openapi_examples=parameters.example(2))],
    _: NoOptions,
    context: App,
) -> None:
    """The live version cannot be deleted."""
    await _delete(context, name, version)


@router.delete("/{name}", summary="Delete a model and all its versions", status_code=204)
async def delete_model(name: ModelName, _: NoOptions, context: App) -> None:
    await _delete(context, name, None)


async def _delete(context: Context, name: str, version: int | None) -> None:
    backend = context.backend
    await run_in_threadpool(backend.reserve.spend_on, partial(backend.models.delete, name, version))
    context.cache.invalidate(name)
