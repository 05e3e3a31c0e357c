"""Upload, read, correct, draw and delete datasets."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from linclf.errors import InputError
from linclf.naming import checked_name, name_from_file
from linclf.tables.formats.containers import is_gzip, is_plain_text, starts_with
from linclf.tables.profile import Profile, ReadOptions, column_ref
from service.context import App, Context
from service.datasets.schemas import Dataset, DatasetSummary, Reading
from service.datasets.store import describe
from service.embedded import want_worker
from service.names import Name
from service.web import parameters
from service.web.bodies import JsonRoute
from service.web.files import process_file
from service.web.parameters import DatasetName, NoOptions, Page, PagingQuery, Picture
from service.web.responses import download
from service.web.uploads import Upload, receive_file

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=JsonRoute)

_SCATTER_POINTS = 3_000
_EXAMPLE_CSV = "hours,plan,stayed\n1.5,basic,no\n2.0,basic,no\n7.5,pro,yes\n9.0,basic,yes\n"
_UNCHANGED: dict[int | str, Any] = {200: {"model": Dataset, "description": "The name existed"}}

OwnName = Annotated[Name, Path(openapi_examples=parameters.example("my-table"))]


class UploadOptions(ReadOptions):
    name: Name | None = Field(default=None, description="Instead of the form's `name`")


class ScatterOptions(Picture):
    x: str | None = Field(default=None, description="A name or position. Unset: a number column")
    y: str | None = None
    color: str | None = Field(default=None, description="Unset: the last column with few values")


@router.post(
    "",
    summary="Upload a table",
    status_code=201,
    responses=_UNCHANGED,
    openapi_extra=parameters.takes_file(name={"type": "string", "default": ""}),
)
async def upload_dataset(
    request: Request, response: Response, options: Annotated[UploadOptions, Query()], context: App
) -> Dataset:
    """The name comes from the file's unless you give one. A name with other bytes is a 409."""
    limit = context.settings.max_upload_bytes
    async with receive_file(request, limit, "upload_too_large", ("name",)) as upload:
        given = upload.fields.get("name") or options.name
        name = checked_name(given) if given else name_from_file(upload.file_name)
        return await _save(
            context, response, name, upload, _given(request, options), may_replace=False
        )


@router.put(
    "/{name}",
    summary="Create or replace a table from the raw body",
    status_code=201,
    responses=_UNCHANGED,
    openapi_extra=parameters.takes_file(_EXAMPLE_CSV),
)
async def put_dataset(
    name: OwnName,
    request: Request,
    response: Response,
    options: Annotated[ReadOptions, Query()],
    context: App,
) -> Dataset:
    async with receive_file(
        request, context.settings.max_upload_bytes, "upload_too_large"
    ) as upload:
        return await _save(
            context, response, name, upload, _given(request, options), may_replace=True
        )


def _given(request: Request, options: ReadOptions) -> dict[str, Any]:
    """FastAPI fills in the defaults, so only the query says which overrides were sent."""
    return options.model_dump(include=ReadOptions.model_fields.keys() & request.query_params.keys())


async def _save(
    context: Context,
    response: Response,
    name: str,
    upload: Upload,
    given: dict[str, Any],
    may_replace: bool,
) -> Dataset:
    # A table is uploaded to be trained on, and the worker takes some seconds to start.
    want_worker()
    save = partial(
        context.backend.datasets.save,
        name,
        upload.file,
        given,
        upload.charset,
        may_replace=may_replace,
    )
    dataset, is_new = await process_file(context.budget, upload.file, save)
    response.status_code = 201 if is_new else 200
    return dataset


@router.get("", summary="List the datasets", response_model=Page[DatasetSummary])
def list_datasets(paging: PagingQuery, context: App) -> Any:
    return context.backend.datasets.page(paging.limit, paging.offset)


@router.get("/{name}", summary="A dataset's format, columns and first rows")
def get_dataset(name: DatasetName, _: NoOptions, context: App) -> Dataset:
    return describe(context.backend.datasets.get(name))


@router.put("/{name}/options", summary="Read the stored file again with other overrides")
async def reread_dataset(
    name: OwnName,
    options: Annotated[ReadOptions, Body(examples=[{"header": True, "missing": ["-999"]}])],
    _: NoOptions,
    context: App,
) -> Dataset:
    return await process_file(
        context.budget, None, partial(context.backend.datasets.reread, name, options)
    )


@router.get("/{name}/progress", summary="How far a large file has been read")
def get_reading_progress(name: DatasetName, _: NoOptions, context: App) -> Reading:
    """Ask while the upload's own request is still waiting."""
    return Reading(progress=context.backend.datasets.progress(name))


@router.get(
    "/{name}/file",
    summary="Download the file as it was uploaded",
    response_class=Response,
    responses=parameters.gives("application/octet-stream"),
)
def download_dataset(name: DatasetName, _: NoOptions, context: App) -> Response:
    store = context.backend.datasets
    row = store.get(name)
    file, kind = store.open_file(row["original_file"]), describe(row).format.type
    is_zip = starts_with(file, b"PK") and not is_plain_text(file) and kind not in ("xlsx", "ods")
    suffix = "zip" if is_zip else f"{kind}.gz" if is_gzip(file) else kind
    return download(file, f"{name}.{suffix}", "application/octet-stream")


@router.get(
    "/{name}/plots/scatter",
    summary="Two columns, coloured by a third",
    response_class=Response,
    responses=parameters.GIVES_PICTURE,
)
async def plot_scatter(
    name: DatasetName, options: Annotated[ScatterOptions, Query()], context: App
) -> Response:
    def sample() -> tuple[Any, ...]:
        store = context.backend.datasets
        table = store.open_table(store.get(name)["table_file"])
        columns = _scatter_columns(table.profile, options)
        return table.sampled([*{c for c in columns if c}], _SCATTER_POINTS), name, *columns

    arguments = await run_in_threadpool(sample)
    return await context.helper.draw("scatter:draw_scatter", options.format, *arguments)


def _scatter_columns(profile: Profile, options: ScatterOptions) -> tuple[str, str, str | None]:
    names = [column.name for column in profile.columns]

    def named(given: str | None) -> str | None:
        return None if given is None else profile.find(column_ref(given, names))[0].name

    x, y, color = named(options.x), named(options.y), named(options.color)
    usable = sorted(
        profile.columns,
        key=lambda c: (bool(c.left_out_because), c.kind != "number", c.distinct <= 12),
    )
    few = [c.name for c in profile.columns if 1 < c.distinct <= 12 and c.name not in (x, y)]
    color = color or (few[-1] if few and len(usable) > 2 else None)
    free = [column.name for column in usable if column.name not in (x, y, color)]
    if len(free) < [x, y].count(None):
        raise InputError("too_few_columns", "A scatter plot needs two columns. Name `x` and `y`.")
    return x or free.pop(0), y or free.pop(0), color


@router.delete("/{name}", summary="Delete a dataset", status_code=204)
def delete_dataset(name: OwnName, _: NoOptions, context: App) -> None:
    """Its models go on predicting."""
    context.backend.reserve.spend_on(partial(context.backend.datasets.delete, name))
