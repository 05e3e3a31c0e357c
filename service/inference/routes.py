"""Predictions for JSON rows and for files."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import parse_qs

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError

from linclf.monitoring.drift import judge, table_sampler
from linclf.naming import checked_name
from service.context import App, Context, context_of
from service.inference.predict import answer
from service.inference.rows import may_be_matrix, read_rows
from service.inference.schemas import Prediction, PredictOptions, Rows, ScoringOptions
from service.models.cache import Served
from service.training.examples import FLOWER, examples
from service.web import parameters
from service.web.bodies import memory_for_body, read_body
from service.web.errors import invalid_request
from service.web.files import process_file
from service.web.openapi import path_parameter, query_parameters, schema_of
from service.web.responses import download
from service.web.uploads import receive_file, scratch_file

router = APIRouter(tags=["prediction"])

_PREDICT = "/models/{name}/predict"
_ROWS = examples(
    by_name=("By name, in any order", {"rows": [FLOWER]}),
    by_position=("By position", {"rows": [[*FLOWER.values()], [6.4, 3.2, 4.5, 1.5]]}),
    two_by_position=(
        "By position, after training on the tutorials' two features",
        {"rows": [[5.1, 1.4], [6.4, 4.5]]},
    ),
)
_EXAMPLE_CSV = f"id,{','.join(FLOWER)}\na,5.1,3.5,1.4,0.2\nb,6.4,3.2,4.5,1.5\n"
_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.file",
}
_WARNINGS_HEADER_BYTES = 3_000
# A few milliseconds of work, which a thread would only make longer. Plain numbers read faster.
_SMALL_BODY, _SMALL_NUMBERS = 400 << 10, 1500 << 10
# The work holds the interpreter, so more threads than this would only queue for it.
_threads = CapacityLimiter(2)
_AT_ONCE = nullcontext()

known_name = lru_cache(1024)(checked_name)


@lru_cache(256)
def predict_options(query: bytes) -> PredictOptions:
    given = parse_qs(query.decode("latin-1"), keep_blank_values=True)
    try:
        return PredictOptions.model_validate(
            {name: values if name == "include" else values[-1] for name, values in given.items()}
        )
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def is_small(served: Served, size: int, is_numbers: bool, has_scores: bool) -> bool:
    """Whether a body of this size, and its answer, are quick enough for the event loop."""
    features, neurons = len(served.model.features), len(served.model.scorer.bias)
    work = neurons * (8 if has_scores else 1) + served.model.encoder.row_cells - features
    growth = 1 + work // (2 * features + 8)
    return size * growth < (_SMALL_NUMBERS if is_numbers else _SMALL_BODY)


async def respond(
    request: Request,
    context: Context,
    is_quick: Callable[[bytes], bool],
    work: Callable[[bytes], Response],
) -> Response:
    """Reads the body and answers it: on the event loop if that is quick, else in a thread."""
    limit = context.settings.max_json_bytes
    wanted = memory_for_body(request, limit)
    async with context.budget.reserved(wanted) if wanted else _AT_ONCE:
        body = await read_body(request, limit)
        return (
            work(body) if is_quick(body) else await to_thread.run_sync(work, body, limiter=_threads)
        )


@router.post(
    _PREDICT,
    summary="Predict rows",
    response_model=Prediction,
    openapi_extra={
        "parameters": [path_parameter("name", "iris"), *query_parameters(PredictOptions)],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": schema_of(Rows), "examples": _ROWS}},
        },
    },
)
async def predict(request: Request) -> Response:
    """Values are in original units. Extra keys are ignored; null is filled in as in training."""
    context, scope = context_of(request), request.scope
    settings, options = context.settings, predict_options(scope["query_string"])
    served = await context.cache.get(known_name(scope["path_params"]["name"]), options.version)

    def work(body: bytes) -> Response:
        values = read_rows(served.model.reader, body, settings.max_json_depth)
        return answer(served, values, options, context.observe)

    def is_quick(body: bytes) -> bool:
        size = len(body) * (
            8 * len(served.model.classes) if "contributions" in options.include else 1
        )
        is_numbers = size > _SMALL_BODY and may_be_matrix(served.model.reader, body)
        return is_small(served, size, is_numbers, bool(options.include))

    return await respond(request, context, is_quick, work)


DIRECT_ROUTES = [(_PREDICT, predict)]


@router.post(
    "/models/{name}/predict-csv",
    summary="Predict a file",
    response_class=Response,
    responses=parameters.gives(*_MEDIA_TYPES.values()),
    openapi_extra=parameters.takes_file(_EXAMPLE_CSV),
)
async def predict_csv(
    name: parameters.ModelName,
    request: Request,
    options: Annotated[ScoringOptions, Query()],
    context: App,
) -> Response:
    """Returns the file's rows in order, in its own separator, with a `prediction` column.

    Parquet and Arrow come back as such, and a workbook or JSON as CSV.
    The headers `X-Model-Version` and `X-Warnings` (a JSON list) say the rest.
    """
    served, limits = await context.cache.get(name, options.version), context.budget.limits
    async with receive_file(request, limits.max_upload_bytes, "upload_too_large") as upload:
        # Finished on disk before it is sent, so that a bad last line is still a clean error.
        out = scratch_file()

        def score() -> Any:
            from linclf.model.file_scoring import score_file

            reading, deciding = options.reading.with_charset(upload.charset), options.deciding
            model, sampler = served.model, table_sampler(served.model)
            scored = score_file(
                model, upload.file, out, reading, limits=limits, observe=sampler.add, **deciding
            )
            if model.reference:
                context.recorder.note_counts(served, (counts := sampler.counts()).vector)
                scored.warnings[:0] = judge(model, counts).warnings
            return scored

        scored = await process_file(context.budget, upload.file, score, len(served.model.classes))
    context.metrics.count_rows(name, scored.rows, scored.notices)
    warnings = [*served.warnings, *scored.warnings[:20]]
    while len(json.dumps(warnings)) > _WARNINGS_HEADER_BYTES:
        warnings.pop()
    return download(
        out,
        f"{name}-predictions.{scored.type}",
        _MEDIA_TYPES[scored.type],
        X_Model_Version=str(served.version),
        X_Warnings=json.dumps(warnings),
    )
